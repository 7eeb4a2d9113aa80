//! Times gpusort beside its peers in one run, checks that they agree, and prints CSV.

use anyhow::{Result, bail};
use clap::Parser;
use gpusort::Algorithm;
use gpusort_benches::bench::Bench;
use gpusort_benches::cell::Form;
use gpusort_benches::cub::Peer;
use gpusort_benches::sets::cells;
use gpusort_benches::torch::Torch;
use gpusort_benches::{Card, Report};

/// Times gpusort beside its peers in one run, checks that they agree, and prints CSV.
#[derive(Parser)]
struct Options {
    /// `targets` or one of their groups, `types`, `sizes`, `struct_sizes`, `sweep`, `row_shapes`,
    /// `top_shapes`, or cells such as `keys_u32,1000000,zipf`.
    #[arg(default_value = "targets")]
    sets: Vec<String>,
    /// Leave out cells with more keys than this.
    #[arg(long, default_value_t = 1 << 30)]
    max_n: usize,
    /// Leave out cells with fewer keys than this.
    #[arg(long, default_value_t = 0)]
    min_n: usize,
    #[arg(long, default_value = "adaptive", value_parser = algorithm)]
    algorithm: Algorithm,
    /// For rows, take the faster of CUB and `torch.sort`.
    #[arg(long)]
    torch: bool,
    #[command(flatten)]
    card: Card,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    peer: Peer,
}

/// Five copies of the keys and the values must fit in an 80 GB card.
const MAX_BYTES: usize = 13 << 30;

fn algorithm(name: &str) -> Result<Algorithm> {
    Ok(match name {
        "adaptive" => Algorithm::Adaptive,
        "eight-bit" => Algorithm::EightBit,
        "two-bit" => Algorithm::TwoBit,
        _ => bail!("the algorithms are adaptive, eight-bit and two-bit"),
    })
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut cells = options.sets.iter().map(|set| cells(set)).collect::<Result<Vec<_>>>()?.concat();
    cells.retain(|cell| {
        (options.min_n..=options.max_n).contains(&cell.n)
            && cell.bytes().iter().sum::<usize>() <= MAX_BYTES
    });
    let gpu = options.card.open()?;
    let (cub, mut bench) = (options.peer.open()?, Bench::new(&gpu, &cells)?);
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());

    let (mut report, mut torch) = (Report::default(), Torch::default());
    for cell in &cells {
        bench.load(cell, options.seed)?;
        let ms = bench.time_ours(cell, &gpu, options.algorithm)?;
        let (peer, peer_ms) = match cell.form {
            Form::TopK { .. } => ("torch_topk", torch.time(&bench, cell)?),
            Form::Rows(_) if options.torch => {
                let torch_ms = torch.time(&bench, cell)?;
                let theirs = cub.time(&mut bench, cell, torch_ms)?;
                if theirs.1 < torch_ms { theirs } else { ("torch_sort", torch_ms) }
            }
            _ => cub.time(&mut bench, cell, f64::INFINITY)?,
        };
        report.add((&cell.workload, cell.n, cell.distribution), peer, ms, peer_ms)?;
    }

    if let Some(largest) = cells.iter().max_by_key(|cell| cell.bytes()[0]) {
        let rate = 2.0 * largest.bytes()[0] as f64 / bench.time_copy(largest)? / 1e6;
        eprintln!("a device copy moves {rate:.0} GB/s, reads and writes together");
    }
    report.summarise();
    Ok(())
}
