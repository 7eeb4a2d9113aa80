//! Times the adaptive sort under each candidate shape that fits this card, and prints the best.

use anyhow::Result;
use clap::Parser;
use gpusort::internals::tuning::{Adaptive, CANDIDATES, Family, SHIPPED, Widths};
use gpusort::internals::{Tuning, tune};
use gpusort::{Algorithm, Error};
use gpusort_benches::Card;
use gpusort_benches::bench::Bench;
use gpusort_benches::cell::Cell;
use gpusort_benches::timing::Method;

/// Times the adaptive sort under each candidate shape that fits this card, and prints the best.
#[derive(Parser)]
struct Options {
    #[arg(default_values = ["keys_u32", "keys_u64", "pairs_u32_u32", "pairs_u64_u32"])]
    workloads: Vec<String>,
    #[arg(short, long, default_value_t = 1 << 26)]
    n: usize,
    #[arg(short, long, default_value = "uniform")]
    distribution: String,
    #[command(flatten)]
    card: Card,
}

/// A family's split and bucket shapes, as they are written in the tables.
fn shapes(family: &Adaptive) -> String {
    let dims = [&family.split_top, &family.finish].map(|kernel| {
        format!(
            "Dims<{}, {}, {}>",
            kernel.threads / 32,
            kernel.tile / kernel.threads,
            kernel.registers
        )
    });
    dims.join(", ")
}

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = options.card.open()?;
    println!("{}, {} {} keys", gpu.name(), options.n, options.distribution);

    for workload in &options.workloads {
        let cell = Cell::parse(workload, options.n, &options.distribution)?;
        let mut bench = Bench::new(&gpu, std::slice::from_ref(&cell))?;
        bench.load(&cell, 1)?;
        let [key, value] = cell.bytes().map(|bytes| bytes / cell.n);
        let mut best = (
            bench.time_ours(&cell, &gpu, Algorithm::Adaptive, Method::Idle)?,
            "as shipped".to_string(),
        );
        println!("{workload:14} {:8.3} ms  {}", best.0, best.1);

        for family in CANDIDATES
            .adaptive
            .iter()
            .filter(|family| family.widths().cover(Widths { key, value, packed: false }))
        {
            let tuning = Box::leak(Box::new(Tuning {
                adaptive: std::slice::from_ref(family),
                short_adaptive: &[],
                ..SHIPPED
            }));
            // SAFETY: this is the shipped tuning, with one family of `CANDIDATES` or of its own.
            let tuned = unsafe { tune(&gpu, tuning) };
            let ms = match bench.time_ours(&cell, &tuned, Algorithm::Adaptive, Method::Idle) {
                Err(error)
                    if matches!(error.downcast_ref(), Some(Error::UnsupportedDevice { .. })) =>
                {
                    continue;
                }
                timed => timed?,
            };
            println!("{workload:14} {ms:8.3} ms  {}", shapes(family));
            if ms < best.0 {
                best = (ms, shapes(family));
            }
        }
        println!("{workload:14} {:8.3} ms  best: {}\n", best.0, best.1);
    }
    Ok(())
}
