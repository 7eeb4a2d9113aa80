//! Sorting on the GPUs of a [Ballista](https://datafusion.apache.org/ballista/) cluster.
//!
//! Each executor replaces the sorts in the stages that it receives. So the scheduler and the clients are
//! Ballista's own, plans need no codec, and executors without a GPU can share the cluster. A rule on the
//! scheduler would not do: Ballista's adaptive planner, its default, runs only its own optimizer rules.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ballista_core::JobId;
use ballista_executor::execution_engine::{
    DefaultExecutionEngine, ExecutionEngine, QueryStageExecutor,
};
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;
use datafusion::common::tree_node::{TransformedResult, TreeNode};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::prelude::SessionConfig;
use gpusort_arrow::{Gpu, Sorter};

use crate::rule::GpuSort;

/// How often an executor reports to the scheduler, and the scheduler looks for silent executors.
const HEARTBEAT_SECONDS: u64 = 2;

/// Makes the executor that `config` describes sort by `rule`. Any engine that it has already still runs
/// the stages. Otherwise Ballista's does, but without its pool of shuffle connections, which is private.
pub fn with_gpu_sort(
    mut config: ExecutorProcessConfig,
    rule: impl Into<GpuSort>,
) -> ExecutorProcessConfig {
    let inner = config
        .override_execution_engine
        .take()
        .unwrap_or_else(|| Arc::new(DefaultExecutionEngine::new()));
    config.override_execution_engine = Some(Arc::new(GpuEngine { rule: rule.into(), inner }));
    config
}

struct GpuEngine {
    rule: GpuSort,
    inner: Arc<dyn ExecutionEngine>,
}

impl ExecutionEngine for GpuEngine {
    fn create_query_stage_exec(
        &self,
        job: JobId,
        stage: usize,
        task: usize,
        partitions: Vec<usize>,
        plan: Arc<dyn ExecutionPlan>,
        work_dir: &str,
        config: &SessionConfig,
    ) -> datafusion::common::Result<Arc<dyn QueryStageExecutor>> {
        // The plan keeps its shape, by which Ballista numbers the partitions and matches up the metrics.
        let plan = plan.transform_down(|node| self.rule.replace_sort(node)).data()?;
        self.inner.create_query_stage_exec(job, stage, task, partitions, plan, work_dir, config)
    }
}

/// Starts one process of a Ballista cluster that sorts on GPUs. It has no authentication or encryption.
#[derive(clap::Parser, Debug)]
#[command(name = "gpusort-ballista")]
pub enum Command {
    /// Start Ballista's scheduler.
    Scheduler(SchedulerOptions),
    /// Start an executor that sorts on one GPU.
    Executor(ExecutorOptions),
}

/// Where a process listens.
#[derive(clap::Args, Debug)]
struct Host {
    /// The address to listen on.
    #[arg(long, default_value = "127.0.0.1")]
    bind_host: IpAddr,
    /// The name by which other machines reach this one. The default is the address that it listens on.
    #[arg(long)]
    external_host: Option<String>,
}

impl Host {
    fn external(&self) -> String {
        self.external_host.clone().unwrap_or_else(|| self.bind_host.to_string())
    }
}

/// The options of [`Command::Scheduler`].
#[derive(clap::Args, Debug)]
pub struct SchedulerOptions {
    #[command(flatten)]
    host: Host,
    /// The port for clients and executors.
    #[arg(long, default_value_t = 50050)]
    port: u16,
    /// The seconds without a heartbeat after which an executor's work goes to others.
    #[arg(long, default_value_t = 180, value_parser = clap::value_parser!(u64).range(3 * HEARTBEAT_SECONDS..))]
    executor_timeout: u64,
}

/// The options of [`Command::Executor`].
#[derive(clap::Args, Debug)]
pub struct ExecutorOptions {
    #[command(flatten)]
    host: Host,
    /// The port that serves results to other executors and to clients.
    #[arg(long, default_value_t = 50051)]
    port: u16,
    /// The port that takes tasks from the scheduler.
    #[arg(long, default_value_t = 50052)]
    grpc_port: u16,
    /// The scheduler's machine.
    #[arg(long, default_value = "127.0.0.1")]
    scheduler_host: String,
    /// The scheduler's port.
    #[arg(long, default_value_t = 50050)]
    scheduler_port: u16,
    /// The CPU cores to use. The default is all, so divide them among a machine's executors.
    #[arg(long)]
    cores: Option<std::num::NonZeroUsize>,
    /// The bytes of host memory for all tasks. The default is Ballista's share of the machine's.
    #[arg(long)]
    memory_pool_size: Option<u64>,
    /// The folder for shuffle files. The default is a temporary one.
    #[arg(long)]
    work_dir: Option<String>,
    /// The number of the GPU.
    #[arg(long, default_value_t = 0)]
    gpu: usize,
    /// Run the kernels on the CPU, slowly.
    #[cfg(feature = "emulator")]
    #[arg(long, conflicts_with = "gpu")]
    emulated: bool,
    /// The most bytes of device memory for one sort. The default is all that is free.
    #[arg(long)]
    device_memory_limit: Option<usize>,
    /// Leave a sort to DataFusion if it is expected to return fewer rows than this.
    #[arg(long, default_value_t = GpuSort::MIN_ROWS)]
    min_rows: usize,
}

impl Command {
    /// Runs the process until it is stopped. `RUST_LOG` may name a level to log, such as `info`.
    pub fn run(self) -> Result<(), Box<dyn Error>> {
        if log::set_logger(&StandardError).is_ok() {
            let level = std::env::var("RUST_LOG").ok().and_then(|level| level.parse().ok());
            log::set_max_level(level.unwrap_or(log::LevelFilter::Warn));
        }
        // Ballista's own scheduler has stacks of this size, as planning recurses deeply.
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .enable_all()
            .thread_stack_size(32 << 20)
            .build()?;
        match self {
            Self::Scheduler(options) => runtime.block_on(options.run()),
            Self::Executor(options) => runtime.block_on(options.run()),
        }
    }
}

/// Prints Ballista's log.
struct StandardError;

impl log::Log for StandardError {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &log::Record) {
        eprintln!("{} {}: {}", record.level(), record.target(), record.args());
    }

    fn flush(&self) {}
}

impl SchedulerOptions {
    async fn run(self) -> Result<(), Box<dyn Error>> {
        let config = SchedulerConfig {
            bind_host: self.host.bind_host.to_string(),
            external_host: self.host.external(),
            bind_port: self.port,
            executor_timeout_seconds: self.executor_timeout,
            expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
            ..SchedulerConfig::default()
        };
        let (cluster, address) = (
            BallistaCluster::new_from_config(&config).await?,
            SocketAddr::new(self.host.bind_host, self.port),
        );
        Ok(start_server(cluster, address, Arc::new(config)).await?)
    }
}

impl ExecutorOptions {
    fn open(&self) -> gpusort_arrow::gpusort::Result<Gpu> {
        #[cfg(feature = "emulator")]
        if self.emulated {
            return Ok(Gpu::emulated());
        }
        Gpu::new(self.gpu)
    }

    async fn run(self) -> Result<(), Box<dyn Error>> {
        let sorter = Sorter::new(self.open()?)
            .with_device_memory_limit(self.device_memory_limit.unwrap_or(usize::MAX));
        let defaults = ExecutorProcessConfig::default();
        let config = ExecutorProcessConfig {
            bind_host: self.host.bind_host.to_string(),
            external_host: Some(self.host.external()),
            port: self.port,
            grpc_port: self.grpc_port,
            scheduler_host: self.scheduler_host,
            scheduler_port: self.scheduler_port,
            scheduler_connect_timeout_seconds: 60,
            executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
            vcores: self.cores.map_or(defaults.vcores, usize::from),
            memory_pool_size: self.memory_pool_size,
            work_dir: self.work_dir,
            ..defaults
        };
        let config = with_gpu_sort(config, GpuSort::new(sorter).with_min_rows(self.min_rows));
        Ok(start_executor_process(Arc::new(config)).await?)
    }
}
