//! Times every kind of call beside its floor, by the wall clock, checks it, and prints CSV.

mod after;
mod allocating;
mod primitives;
mod sorts;
mod streams;
mod tensors;
mod timer;

use anyhow::Result;
use clap::{Parser, ValueEnum};
use gpusort_benches::Card;
use timer::{Input, Timer};

/// Times every kind of call beside its floor, by the wall clock, checks it, and prints CSV.
#[derive(Parser)]
struct Options {
    /// The numbers of elements: multiples of 1,024.
    #[arg(default_values_t = [1 << 10, 1 << 20, 1 << 26])]
    sizes: Vec<usize>,
    /// Times only this group of calls. Repeat it for several.
    #[arg(long, value_enum)]
    only: Vec<Group>,
    #[command(flatten)]
    card: Card,
}

#[derive(Clone, Copy, ValueEnum)]
enum Group {
    Sorts,
    Tensors,
    Primitives,
    After,
    Allocating,
    Streams,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = &options.card.open()?;
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    let timer = Timer::new(gpu)?;
    println!("operation,n,ms,floor_ms");
    let groups = if options.only.is_empty() { Group::value_variants() } else { &options.only };
    for n in options.sizes {
        let (timer, input) = (Timer { n, ..timer }, Input::new(n));
        for group in groups {
            let time = match group {
                Group::Sorts => sorts::time,
                Group::Tensors => tensors::time,
                Group::Primitives => primitives::time,
                Group::After => after::time,
                Group::Allocating => allocating::time,
                Group::Streams => streams::time,
            };
            time(&timer, &input)?;
        }
    }
    Ok(())
}
