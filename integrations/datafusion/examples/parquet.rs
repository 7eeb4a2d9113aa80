//! Runs SQL over Parquet files, and sorts on a GPU.

use clap::Parser;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{ParquetReadOptions, SessionContext};
use gpusort_datafusion::{Gpu, WithGpuSort};

/// Runs a query over Parquet files, which it knows as the table `t`.
#[derive(Parser)]
struct Options {
    /// A Parquet file, or a folder of them.
    path: String,
    /// The query, such as "EXPLAIN ANALYZE SELECT * FROM t ORDER BY 1".
    sql: String,
    /// Run the kernels on the CPU, slowly.
    #[arg(long)]
    emulated: bool,
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = Options::parse();
    let gpu = if options.emulated { Gpu::emulated() } else { Gpu::new(0)? };
    let state = SessionStateBuilder::new_with_default_features().with_gpu_sort(gpu).build();
    let context = SessionContext::new_with_state(state);
    context.register_parquet("t", &options.path, ParquetReadOptions::default()).await?;
    Ok(context.sql(&options.sql).await?.show().await?)
}
