//! Times gpusort beside CUB in one run, checks that they agree, and prints CSV.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Parser;
use gpusort::Algorithm;
use gpusort_benches::cub::Cub;
use gpusort_benches::workload::{Bench, Cell};
use gpusort_benches::{Card, Row, geometric_mean, targets};
use gpusort_demo::{Distribution, TestKey, for_each_key};

/// Times gpusort beside CUB in one run, checks that they agree, and prints CSV.
#[derive(Parser)]
struct Options {
    /// `targets`, `types`, `sizes`, `sweep`, or cells such as `keys_u32,1000000,zipf`.
    #[arg(default_value = "targets")]
    sets: Vec<String>,
    /// Leave out cells with more keys than this.
    #[arg(long, default_value_t = 1 << 30)]
    max_n: usize,
    #[arg(long, default_value = "adaptive", value_parser = algorithm)]
    algorithm: Algorithm,
    #[command(flatten)]
    card: Card,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// The compiled peer. It is built with `nvcc` if it is missing.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/libcub_peer.so"))]
    peer: PathBuf,
}

const SWEEP_WORKLOADS: [&str; 8] = [
    "keys_u16",
    "keys_u32",
    "keys_f32",
    "keys_u64",
    "keys_u128",
    "pairs_u32_u32",
    "pairs_u64_u32",
    "argsort_f32",
];

const SWEEP_SIZES: [usize; 10] = [
    100,
    1_237,
    11_003,
    83_221,
    611_953,
    2_750_159,
    9_576_891,
    49_979_687,
    373_587_883,
    (1 << 30) - 35,
];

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

fn cells(set: &str) -> Result<Vec<Cell>> {
    let grid = |workloads: &[&str], sizes: &[usize], distributions: &[Distribution]| {
        let pairs = workloads
            .iter()
            .flat_map(|workload| distributions.iter().map(move |kind| (workload, kind)));
        pairs
            .flat_map(|(workload, kind)| {
                sizes.iter().map(move |&n| Cell::parse(workload, n, &kind.to_string()))
            })
            .collect()
    };
    match set.split(',').collect::<Vec<_>>()[..] {
        ["targets"] => {
            let mut targets: Vec<_> =
                targets().into_iter().map(|row| (row.workload, row.n, row.distribution)).collect();
            targets.sort_by_key(|(workload, n, _)| (std::cmp::Reverse(*n), workload.clone()));
            targets.dedup();
            targets
                .iter()
                .map(|(workload, n, distribution)| Cell::parse(workload, *n, distribution))
                .collect()
        }
        ["types"] => {
            let names = for_each_key!(K => format!("keys_{}", K::NAME));
            let workloads: Vec<_> =
                names.iter().map(String::as_str).filter(|name| !name.ends_with("size")).collect();
            grid(&workloads, &[1 << 24, 1 << 28], &[Distribution::Uniform])
        }
        ["sizes"] => {
            let sizes: Vec<_> = (10..=30).map(|log| 1 << log).collect();
            grid(&["keys_u32", "keys_u64", "pairs_u32_u32"], &sizes, &[Distribution::Uniform])
        }
        ["sweep"] => {
            let kinds: Vec<_> =
                Distribution::all().filter(|&kind| kind != Distribution::Splat).collect();
            grid(&SWEEP_WORKLOADS, &SWEEP_SIZES, &kinds)
        }
        [workload, n, distribution] => Ok(vec![Cell::parse(workload, n.parse()?, distribution)?]),
        _ => bail!("`{set}` is neither a set nor `workload,n,distribution`"),
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut cells = options.sets.iter().map(|set| cells(set)).collect::<Result<Vec<_>>>()?.concat();
    cells.retain(|cell| cell.n <= options.max_n && cell.bytes().iter().sum::<usize>() <= MAX_BYTES);
    let gpu = options.card.open()?;
    let (cub, mut bench) = (Cub::open(&options.peer)?, Bench::new(&gpu, &cells)?);
    eprintln!("{}, through {:?}", gpu.name(), gpusort::Driver::default());

    let (mut output, mut rows) = (csv::Writer::from_writer(std::io::stdout()), Vec::new());
    for cell in &cells {
        bench.load(cell, options.seed)?;
        let ms = bench.time_ours(cell, &gpu, options.algorithm)?;
        let peer_ms = bench.time_peer(cell, &cub)?;
        let [ms, peer_ms, ratio] = [(ms, 1e4), (peer_ms, 1e4), (peer_ms / ms, 1e3)]
            .map(|(x, scale)| (x * scale).round() / scale);
        let (workload, distribution) = (cell.workload.clone(), cell.distribution.to_string());
        rows.push(Row {
            workload,
            n: cell.n,
            distribution,
            peer: "cub_radix".into(),
            ms,
            peer_ms,
            ratio,
        });
        output.serialize(&rows[rows.len() - 1])?;
        output.flush()?;
    }

    if let Some(largest) = cells.iter().max_by_key(|cell| cell.bytes()[0]) {
        let rate = 2.0 * largest.bytes()[0] as f64 / bench.time_copy(largest)? / 1e6;
        eprintln!("a device copy moves {rate:.0} GB/s, reads and writes together");
    }
    summarise(&rows);
    Ok(())
}

fn summarise(rows: &[Row]) {
    let slower = rows.iter().filter(|row| row.ratio < 1.0).count();
    let mean = geometric_mean(rows.iter().map(|row| row.ratio));
    eprintln!("{} cells: geometric mean {mean:.2}, {slower} slower than the peer", rows.len());
    for target in targets() {
        if let Some(row) = rows.iter().find(|row| target.is_for(row) && row.ratio < target.ratio) {
            let Row { workload, n, distribution, ratio, .. } = row;
            eprintln!(
                "missed in {}: {workload},{n},{distribution} is {ratio} of {}",
                target.group, target.ratio
            );
        }
    }
}
