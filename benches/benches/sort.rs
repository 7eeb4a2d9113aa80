//! The device's time for each algorithm and the main workloads.

use anyhow::Result;
use criterion::{BenchmarkId, Criterion, Throughput};
use gpusort::{Algorithm, Gpu};
use gpusort_benches::bench::Bench;
use gpusort_benches::cell::Cell;

const WORKLOADS: [(&str, &str, Algorithm); 7] = [
    ("keys_u32", "uniform", Algorithm::Adaptive),
    ("keys_u32", "uniform", Algorithm::EightBit),
    ("keys_u32", "uniform", Algorithm::TwoBit),
    ("keys_u64", "uniform", Algorithm::Adaptive),
    ("keys_f32", "normal", Algorithm::Adaptive),
    ("pairs_u32_u32", "uniform", Algorithm::Adaptive),
    ("argsort_f32", "normal", Algorithm::Adaptive),
];

fn main() -> Result<()> {
    let gpu = match Gpu::new(0) {
        Ok(gpu) => gpu,
        Err(error) => {
            eprintln!("nothing was measured: {error}");
            return Ok(());
        }
    };
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    for (workload, distribution, algorithm) in WORKLOADS {
        let mut group =
            criterion.benchmark_group(format!("{workload}/{distribution}/{algorithm:?}"));
        for n in [1 << 10, 1 << 20, 1 << 26] {
            let cell = Cell::parse(workload, n, distribution)?;
            let mut bench = Bench::new(&gpu, std::slice::from_ref(&cell))?;
            bench.load(&cell, 1)?;
            let time = || bench.time_once(&cell, &gpu, algorithm).expect("the sort runs");
            group.throughput(Throughput::Elements(n as u64));
            group.bench_function(BenchmarkId::from_parameter(n), |b| {
                b.iter_custom(|runs| (0..runs).map(|_| time()).sum())
            });
        }
    }
    criterion.final_summary();
    Ok(())
}
