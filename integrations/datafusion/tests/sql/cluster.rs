//! A scheduler and two executors, as processes on the loopback interface.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::pin::pin;
use std::process::{Child, Command};
use std::time::Duration;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::arrow::datatypes::DataType;
use datafusion::execution::SessionStateBuilder;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::prelude::{ParquetReadOptions, SessionConfig, SessionContext};
use fastrand::Rng;
use gpusort_datafusion::{GpuSort, WithGpuSort};
use tokio::time::{sleep, timeout};

use crate::table::{self, same_rows};
use crate::{Device, Outcome};

const FILES: usize = 6;

/// Whatever takes longer than this has hung.
const PATIENCE: Duration = Duration::from_secs(240);

/// A process that is killed when this is dropped.
struct Process(Child);

impl Process {
    /// Starts one, and waits until it listens on `port`.
    async fn start(role: &str, port: u16, options: &[String]) -> Outcome<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        let mut process =
            Self(command.args([role, &format!("--port={port}")]).args(options).spawn()?);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(process.0.try_wait()?.is_none(), "the {role} has stopped");
            sleep(Duration::from_millis(20)).await;
        }
        Ok(process)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn free_ports() -> Outcome<[u16; 5]> {
    let listeners = [(); 5].map(|()| TcpListener::bind("127.0.0.1:0"));
    let mut ports = [0; 5];
    for (port, listener) in ports.iter_mut().zip(&listeners) {
        *port = listener.as_ref().map_err(ToString::to_string)?.local_addr()?.port();
    }
    Ok(ports)
}

fn write_table(folder: &Path, rows: usize) -> Outcome {
    // Ballista 55 fails to merge sorted partitions that have dictionaries, with or without a GPU.
    let batches = table::batches(rows, 2, &DataType::Utf8)?;
    for (number, batches) in batches.chunks(batches.len() / FILES).enumerate() {
        let file = File::create(folder.join(format!("{number}.parquet")))?;
        let mut writer = ArrowWriter::try_new(file, batches[0].schema(), None)?;
        batches.iter().try_for_each(|batch| writer.write(batch))?;
        writer.close()?;
    }
    Ok(())
}

/// Whether an executor has written a shuffle file under `folder`.
fn has_files(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| entry.path().is_file() || has_files(&entry.path()))
}

pub async fn distributed_order_by(device: Device) -> Outcome {
    timeout(PATIENCE, check_cluster(device)).await?
}

async fn check_cluster(device: Device) -> Outcome {
    let (data, work) = (tempfile::tempdir()?, [tempfile::tempdir()?, tempfile::tempdir()?]);
    write_table(data.path(), device.rows())?;
    let [port, executor_ports @ ..] = free_ports()?;
    let _scheduler = Process::start("scheduler", port, &["--executor-timeout=10".into()]).await?;
    let mut executors = Vec::new();
    for (ports, work) in executor_ports.chunks(2).zip(&work) {
        let options = [
            format!("--grpc-port={}", ports[1]),
            format!("--scheduler-port={port}"),
            format!("--work-dir={}", work.path().display()),
            if device == Device::Emulator { "--emulated" } else { "--gpu=0" }.into(),
            "--cores=2".into(),
            "--min-rows=0".into(),
        ];
        executors.push(Process::start("executor", ports[0], &options).await?);
    }

    let config = SessionConfig::new_with_ballista().with_target_partitions(FILES);
    let state = SessionStateBuilder::new_with_default_features().with_config(config).build();
    let remote =
        SessionContext::remote_with_state(&format!("df://127.0.0.1:{port}"), state).await?;
    let stock = SessionContext::new();
    // Parquet scans get a filter from DataFusion's top-k, which tables in memory do not.
    let rule = GpuSort::from(device.open()?).with_min_rows(0);
    let local = SessionStateBuilder::new_with_default_features().with_gpu_sort(rule).build();
    let local = SessionContext::new_with_state(local);
    for session in [&remote, &local, &stock] {
        session
            .register_parquet("t", data.path().to_string_lossy(), ParquetReadOptions::default())
            .await?;
    }

    let (rng, all) = (&mut Rng::with_seed(3), "SELECT * FROM t ORDER BY text DESC, id");
    let window = "SELECT id, rank() OVER (PARTITION BY small ORDER BY word) FROM t ORDER BY id";
    let fixed = [all.into(), format!("{all} LIMIT 40"), window.into()];
    for sql in (0..4).map(|_| table::query(rng, device.rows())).chain(fixed) {
        let expected = stock.sql(&sql).await?.collect().await?;
        for session in [&remote, &local] {
            same_rows(&session.sql(&sql).await?.collect().await?, &expected, &sql)?;
        }
    }
    let report = remote.sql(&format!("EXPLAIN ANALYZE {all}")).await?.collect().await?;
    let report = table::rows(&report)?.concat().concat();
    assert!(report.contains(&format!("gpu_sorts={FILES}")), "{report}");

    // The second executor dies once it has begun to write its share of the sorted partitions.
    let victim = work[1].path();
    let earlier = Vec::from_iter(victim.read_dir()?.flatten().map(|job| job.path()));
    let is_writing = || {
        let mut jobs = victim.read_dir().into_iter().flatten().flatten().map(|job| job.path());
        jobs.any(|job| !earlier.contains(&job) && has_files(&job))
    };
    let mut query = pin!(remote.sql(all).await?.collect());
    let mut outcome = None;
    while outcome.is_none() && !is_writing() {
        outcome = timeout(Duration::from_millis(1), &mut query).await.ok();
    }
    executors.pop();
    let outcome = match outcome {
        Some(outcome) => outcome,
        None => query.await,
    };
    match outcome {
        Ok(found) => same_rows(&found, &stock.sql(all).await?.collect().await?, all)?,
        Err(error) => eprintln!("the query that lost an executor failed: {error}"),
    }
    // The executor that is left can run it alone.
    same_rows(
        &remote.sql(all).await?.collect().await?,
        &stock.sql(all).await?.collect().await?,
        all,
    )
}
