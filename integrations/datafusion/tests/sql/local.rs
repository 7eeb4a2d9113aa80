//! Queries in one process.

use std::sync::Arc;
use std::sync::mpsc::channel;
use std::time::Duration;

use datafusion::arrow::datatypes::DataType;
use datafusion::common::DataFusionError;
use datafusion::datasource::MemTable;
use datafusion::execution::SessionStateBuilder;
use datafusion::execution::disk_manager::{DiskManagerBuilder, DiskManagerMode};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::physical_plan::metrics::MetricsSet;
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::prelude::{SessionConfig, SessionContext};
use fastrand::Rng;
use futures::StreamExt;
use gpusort_datafusion::{GpuSort, Sorter, WithGpuSort};

use crate::table::{self, same_rows};
use crate::{Device, Outcome};

/// A session's settings. The table is the same in all.
#[derive(Clone, Copy)]
struct Setup {
    device: Device,
    partitions: usize,
    min_rows: usize,
    host_bytes: usize,
    device_bytes: usize,
    disk: bool,
}

/// One session that sorts on the device, and one of stock DataFusion with no limits.
struct Sessions {
    ours: SessionContext,
    stock: SessionContext,
}

impl Setup {
    fn of(device: Device) -> Self {
        Self {
            device,
            partitions: 3,
            min_rows: 0,
            host_bytes: usize::MAX,
            device_bytes: usize::MAX,
            disk: true,
        }
    }

    fn start(self) -> Outcome<Sessions> {
        let config =
            SessionConfig::new().with_target_partitions(self.partitions).with_batch_size(100);
        let disk =
            if self.disk { DiskManagerMode::OsTmpDirectory } else { DiskManagerMode::Disabled };
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_limit(self.host_bytes, 1.0)
            .with_disk_manager_builder(DiskManagerBuilder::default().with_mode(disk));
        let sorter = Sorter::new(self.device.open()?).with_device_memory_limit(self.device_bytes);
        let ours = SessionStateBuilder::new_with_default_features()
            .with_config(config.clone().with_sort_spill_reservation_bytes(50_000))
            .with_runtime_env(runtime.build_arc()?)
            .with_gpu_sort(GpuSort::new(sorter).with_min_rows(self.min_rows));
        let sessions = Sessions {
            ours: SessionContext::new_with_state(ours.build()),
            stock: SessionContext::new_with_config(config),
        };

        let dictionary = DataType::Dictionary(Box::new(DataType::Int32), Box::new(DataType::Utf8));
        let batches = table::batches(self.device.rows(), 1, &dictionary)?;
        let partitions = batches.chunks(batches.len().div_ceil(self.partitions)).map(<[_]>::to_vec);
        let table = Arc::new(MemTable::try_new(batches[0].schema(), partitions.collect())?);
        sessions.ours.register_table("t", table.clone())?;
        sessions.stock.register_table("t", table)?;
        Ok(sessions)
    }
}

impl Sessions {
    async fn plan(&self, sql: &str) -> Outcome<Arc<dyn ExecutionPlan>> {
        Ok(self.ours.sql(sql).await?.create_physical_plan().await?)
    }

    /// Checks a query that must sort on the device, and returns the metrics of that operator.
    async fn check(&self, sql: &str) -> Outcome<Metrics> {
        let plan = self.plan(sql).await?;
        let found = collect(plan.clone(), self.ours.task_ctx())
            .await
            .map_err(|error| format!("{sql}: {error}"))?;
        same_rows(&found, &self.stock.sql(sql).await?.collect().await?, sql)?;
        let metrics = gpu_sort(&plan).and_then(|sort| sort.metrics());
        drop(plan);
        self.settle().await;
        Ok(Metrics(metrics.ok_or_else(|| format!("{sql} did not use the device"))?))
    }

    fn reserved(&self) -> usize {
        self.ours.runtime_env().memory_pool.reserved()
    }

    /// Waits until all memory is back in the pool, which tasks that are still running may delay.
    async fn settle(&self) {
        for _ in 0..6000 {
            if self.reserved() == 0 {
                return;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
        panic!("{} bytes stay reserved", self.reserved());
    }
}

struct Metrics(MetricsSet);

impl Metrics {
    fn sorts(&self) -> usize {
        self.0.sum_by_name("gpu_sorts").map_or(0, |sorts| sorts.as_usize())
    }

    fn spills(&self) -> usize {
        self.0.spill_count().unwrap_or(0)
    }
}

fn gpu_sort(plan: &Arc<dyn ExecutionPlan>) -> Option<&Arc<dyn ExecutionPlan>> {
    if plan.name() == "GpuSortExec" {
        Some(plan)
    } else {
        plan.children().into_iter().find_map(gpu_sort)
    }
}

const ALL_BY_TEXT: &str = "SELECT * FROM t ORDER BY text DESC, id";

/// Checks [`ALL_BY_TEXT`] and some random queries, and returns the metrics of the former.
async fn check_queries(setup: Setup, seed: u64, count: usize) -> Outcome<Metrics> {
    let (sessions, rng) = (setup.start()?, &mut Rng::with_seed(seed));
    for _ in 0..count {
        sessions.check(&table::query(rng, setup.device.rows())).await?;
    }
    let metrics = sessions.check(ALL_BY_TEXT).await?;
    assert_eq!(metrics.0.output_rows(), Some(setup.device.rows()));
    Ok(metrics)
}

pub async fn random_queries(device: Device) -> Outcome {
    for partitions in [1, 4] {
        let metrics =
            check_queries(Setup { partitions, ..Setup::of(device) }, partitions as u64, 10).await?;
        assert_eq!((metrics.sorts(), metrics.spills()), (1, 0));
    }
    Ok(())
}

pub async fn tight_host_memory(device: Device) -> Outcome {
    let metrics = check_queries(Setup { host_bytes: 400_000, ..Setup::of(device) }, 5, 6).await?;
    assert!(metrics.spills() > 1);
    Ok(())
}

pub async fn tight_device_memory(device: Device) -> Outcome {
    let setup = Setup { device_bytes: 150_000, ..Setup::of(device) };
    let metrics = check_queries(setup, 6, 4).await?;
    assert!(metrics.sorts() > 1 && metrics.spills() == 0);
    let metrics = check_queries(Setup { host_bytes: 700_000, ..setup }, 7, 3).await?;
    assert!(metrics.spills() > 1);
    Ok(())
}

/// Like DataFusion's top-k, a sort with a small fetch needs no disk.
pub async fn fetch_in_little_memory(device: Device) -> Outcome {
    let sessions = Setup { host_bytes: 300_000, disk: false, ..Setup::of(device) }.start()?;
    assert!(sessions.check(&format!("{ALL_BY_TEXT} LIMIT 50")).await?.sorts() > 1);
    Ok(())
}

pub async fn too_little_memory(device: Device) -> Outcome {
    let setup = Setup::of(device);
    for (setup, message) in [
        (Setup { host_bytes: 55_000, ..setup }, "one batch is too large"),
        (Setup { host_bytes: 300_000, disk: false, ..setup }, "DiskManager is disabled"),
        (Setup { device_bytes: 1000, ..setup }, "the GPU has too little memory"),
    ] {
        let sessions = setup.start()?;
        let error = sessions.ours.sql(ALL_BY_TEXT).await?.collect().await.unwrap_err();
        assert!(matches!(error.find_root(), DataFusionError::ResourcesExhausted(_)), "{error}");
        assert!(error.to_string().contains(message), "{error}");
        sessions.settle().await;
    }
    Ok(())
}

/// These rely on the operator's partitioning, and on the order within each partition.
pub async fn sorts_inside_queries(device: Device) -> Outcome {
    let sessions = Setup::of(device).start()?;
    for session in [&sessions.ours, &sessions.stock] {
        session.sql("SET datafusion.optimizer.prefer_hash_join = false").await?;
    }
    for sql in [
        "SELECT id, rank() OVER (PARTITION BY small ORDER BY text) FROM t ORDER BY id",
        "SELECT a.id, b.id FROM t a JOIN t b ON a.big = b.big ORDER BY 1, 2",
        "SELECT word, count(*) AS n FROM t GROUP BY word ORDER BY n DESC, word",
        "SELECT count(*), sum(id) FROM (SELECT id FROM t ORDER BY day, id LIMIT 500)",
        "SELECT id FROM t WHERE id * id < 0 ORDER BY text",
    ] {
        sessions.check(sql).await?;
    }
    Ok(())
}

pub async fn which_sorts_are_replaced(device: Device) -> Outcome {
    let rows = device.rows();
    for (min_rows, sql, is_replaced) in [
        (rows, "SELECT id FROM t ORDER BY day".into(), true),
        (rows + 1, "SELECT id FROM t ORDER BY day".into(), false),
        (rows / 2, format!("SELECT id FROM t ORDER BY day LIMIT {}", rows / 2), true),
        (rows / 2, "SELECT id FROM t ORDER BY day LIMIT 10".into(), false),
        (0, "SELECT id FROM t ORDER BY day, tags".into(), false),
    ] {
        let sessions = Setup { min_rows, ..Setup::of(device) }.start()?;
        let plan = displayable(sessions.plan(&sql).await?.as_ref()).indent(true).to_string();
        assert_eq!(plan.contains("GpuSortExec"), is_replaced, "{plan}");
        assert_eq!(plan.contains("SortPreservingMergeExec"), !is_replaced, "{plan}");
    }
    let sessions = Setup::of(device).start()?;
    let report =
        sessions.ours.sql(&format!("EXPLAIN ANALYZE {ALL_BY_TEXT}")).await?.collect().await?;
    let report = table::rows(&report)?.concat().concat();
    assert!(
        report.contains("GpuSortExec: expr=[text@8 DESC") && report.contains("gpu_sorts=1"),
        "{report}"
    );
    Ok(())
}

pub async fn cancelling_frees_memory(device: Device) -> Outcome {
    for host_bytes in [usize::MAX, 400_000] {
        let sessions = Setup { host_bytes, ..Setup::of(device) }.start()?;
        // Once while the input is read or sorted, and once after the first batch.
        for waits_for_batch in [false, true] {
            let mut stream = sessions.ours.sql(ALL_BY_TEXT).await?.execute_stream().await?;
            while sessions.reserved() == 0 {
                assert!(futures::poll!(stream.next()).is_pending());
                tokio::task::yield_now().await;
            }
            if waits_for_batch {
                assert_eq!(
                    stream.next().await.transpose()?.map(|batch| batch.num_rows()),
                    Some(100)
                );
            }
            drop(stream);
            sessions.settle().await;
            assert_eq!(sessions.ours.runtime_env().disk_manager.used_disk_space(), 0);
        }
        sessions.check(ALL_BY_TEXT).await?;
    }
    Ok(())
}

/// While every thread for blocking calls is held, the query must neither sort nor hold up the runtime.
pub async fn runtime_stays_free(device: Device) -> Outcome {
    let sessions = Setup::of(device).start()?;
    let plan = sessions.plan(ALL_BY_TEXT).await?;
    let query = async move {
        let (release, released) = channel::<()>();
        let holder = tokio::task::spawn_blocking(move || _ = released.recv());
        let query = tokio::spawn(collect(plan.clone(), sessions.ours.task_ctx()));
        for _ in 0..10_000 {
            tokio::task::yield_now().await;
        }
        let metrics =
            || Metrics(gpu_sort(&plan).and_then(|sort| sort.metrics()).unwrap_or_default());
        assert!(sessions.reserved() > 0 && metrics().sorts() == 0 && !query.is_finished());
        drop(release);
        holder.await?;
        query.await??;
        assert_eq!(metrics().sorts(), 1);
        Ok(())
    };
    let run = || {
        tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads(1)
            .build()?
            .block_on(query)
    };
    tokio::task::spawn_blocking(run).await?
}
