//! Times every kind of call beside its floor, by the wall clock, checks it, and prints CSV.

mod after;
mod allocating;
mod primitives;
mod sorts;
mod streams;
mod timer;

use anyhow::Result;
use clap::Parser;
use gpusort_benches::Card;
use timer::{Input, Timer};

/// Times every kind of call beside its floor, by the wall clock, checks it, and prints CSV.
#[derive(Parser)]
struct Options {
    /// The numbers of elements: multiples of 1,024.
    #[arg(default_values_t = [1 << 10, 1 << 20, 1 << 26])]
    sizes: Vec<usize>,
    /// Times only merges, distinct keys, reductions by key and scans, at the sizes of their targets.
    #[arg(long, conflicts_with = "sizes")]
    after_targets: bool,
    #[command(flatten)]
    card: Card,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = &options.card.open()?;
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    let timer = Timer::new(gpu)?;
    println!("operation,n,ms,floor_ms");
    if options.after_targets {
        return after::time_targets(&timer);
    }
    for n in options.sizes {
        let (timer, input) = (Timer { n, ..timer }, Input::new(n));
        for time in [sorts::time, primitives::time, after::time, allocating::time, streams::time] {
            time(&timer, &input)?;
        }
    }
    Ok(())
}
