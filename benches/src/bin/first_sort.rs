//! Times the first sort of one workload in a process, which is when the driver compiles its kernels.

use std::time::Instant;

use anyhow::Result;
use clap::Parser;
use gpusort::{Algorithm, Gpu};
use gpusort_benches::bench::Bench;
use gpusort_benches::cell::Cell;

/// Times the first sort of a workload. Set CUDA_CACHE_DISABLE=1 to see it with a cold driver cache.
#[derive(Parser)]
struct Options {
    /// Such as `keys_u32`, `pairs_u64_u32` or `argsort_f32`.
    workload: String,
    /// The number of keys.
    n: usize,
}

fn main() -> Result<()> {
    let Options { workload, n } = Options::parse();
    let (gpu, cell) = (Gpu::new(0)?, Cell::parse(&workload, n, "uniform")?);
    let mut bench = Bench::new(&gpu, std::slice::from_ref(&cell))?;
    bench.load(&cell, 1)?;
    let start = Instant::now();
    bench.time_once(&cell, &gpu, Algorithm::default())?;
    println!("{workload},{n},{:.3} s", start.elapsed().as_secs_f64());
    Ok(())
}
