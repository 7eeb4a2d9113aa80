//! Times gpusort beside its peers in one run, checks that they agree, and prints CSV.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use gpusort::Algorithm;
use gpusort_benches::bench::Bench;
use gpusort_benches::cell::{Cell, Form, Input, Spans};
use gpusort_benches::peers::{Cub, CubSource, PeerOptions, Torch};
use gpusort_benches::timing::{Method, SHORT_MS};
use gpusort_benches::verify::verify;
use gpusort_benches::{Card, Report, sets};
use gpusort_inputs::Text;

/// Times gpusort beside its peers in one run, checks that they agree, and prints CSV.
#[derive(Parser)]
struct Options {
    /// `targets` or one of their groups, `real`, `real_extra`, `skewed_rows`, `sweep`, `types`,
    /// `sizes`, `struct_sizes`, `row_shapes`, `top_shapes`, or cells such as `keys_u32,1000000,zipf`.
    #[arg(default_value = "targets")]
    sets: Vec<String>,
    /// Leave out cells with more keys than this.
    #[arg(long, default_value_t = 1 << 30)]
    max_n: usize,
    /// Leave out cells with fewer keys than this.
    #[arg(long, default_value_t = 0)]
    min_n: usize,
    /// Take only cells whose `workload,n,distribution` contains this text. Repeat it for alternatives.
    #[arg(long)]
    only: Vec<String>,
    /// A folder with 64 MiB of source code, for the `text` input.
    #[arg(long)]
    text: Option<PathBuf>,
    /// Time gpusort alone, and check its results on the CPU.
    #[arg(long)]
    alone: bool,
    /// In every set, time calls of under 50 microseconds in a queue of ten.
    #[arg(long)]
    queue: bool,
    /// Compare every set with the toolkit's CUB, as the targets always are, and not with the newest.
    #[arg(long)]
    toolkit_cub: bool,
    /// Only build the peers that the sets need. With `--peer-arch`, this needs no GPU.
    #[arg(long, conflicts_with = "alone")]
    build_peers: bool,
    /// For rows, take the faster of CUB and `torch.sort`.
    #[arg(long)]
    torch: bool,
    #[arg(long, default_value = "adaptive", value_parser = algorithm)]
    algorithm: Algorithm,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[command(flatten)]
    card: Card,
    #[command(flatten)]
    peers: PeerOptions,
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

impl Options {
    /// The cells of each set, and last those that are named one by one.
    fn groups(&self) -> Result<Vec<Vec<Cell>>> {
        let (mut groups, mut named) = (Vec::new(), Vec::new());
        for set in &self.sets {
            let mut cells = sets::cells(set)?;
            cells.retain(|cell| self.accepts(cell));
            cells.iter_mut().for_each(|cell| cell.queues_if_short |= self.queue);
            if set.contains(',') { named.extend(cells) } else { groups.push(cells) }
        }
        groups.push(named);
        Ok(groups)
    }

    fn accepts(&self, cell: &Cell) -> bool {
        (self.min_n..=self.max_n).contains(&cell.n)
            && cell.bytes().iter().sum::<usize>() <= MAX_BYTES
            && (self.only.is_empty()
                || self.only.iter().any(|part| cell.to_string().contains(part)))
    }

    fn cub_for(&self, cell: &Cell) -> CubSource {
        if cell.is_target || self.toolkit_cub { CubSource::Toolkit } else { CubSource::Cccl }
    }
}

struct Comparison<'a> {
    options: &'a Options,
    gpu: gpusort::Gpu,
    bench: Bench,
    cubs: BTreeMap<CubSource, Cub>,
    torch: Torch,
}

impl Comparison<'_> {
    /// Our time, and that of each peer, all by one method.
    fn time(&mut self, cell: &Cell) -> Result<(f64, Vec<(&'static str, f64)>)> {
        self.bench.load(cell, self.options.seed)?;
        let is_short = |ms: f64| cell.may_be_queued() && ms < SHORT_MS;
        let ms = self.time_ours(cell, Method::Idle)?;
        if !is_short(ms) {
            let peers = self.time_peers(cell, Method::Idle)?;
            if !peers.iter().any(|&(_, ms)| is_short(ms)) {
                return Ok((ms, peers));
            }
        }
        Ok((self.time_ours(cell, Method::Queued)?, self.time_peers(cell, Method::Queued)?))
    }

    fn time_ours(&self, cell: &Cell, method: Method) -> Result<f64> {
        self.bench.time_ours(cell, &self.gpu, self.options.algorithm, method)
    }

    /// Also checks our last result.
    fn time_peers(&mut self, cell: &Cell, method: Method) -> Result<Vec<(&'static str, f64)>> {
        let Self { options, bench, cubs, torch, .. } = self;
        if options.alone {
            return verify(bench, cell).map(|()| Vec::new());
        }
        if let Form::TopK { .. } = cell.form {
            return Ok(vec![("torch_topk", torch.time(bench, cell)?)]);
        }
        let has_torch = options.torch && matches!(cell.spans, Spans::Rows(_));
        let torch_ms = has_torch.then(|| torch.time(bench, cell)).transpose()?;
        let mut times = cubs[&options.cub_for(cell)].time(
            bench,
            cell,
            method,
            torch_ms.unwrap_or(f64::INFINITY),
        )?;
        times.extend(torch_ms.map(|ms| ("torch_sort", ms)));
        Ok(times)
    }
}

fn main() -> Result<()> {
    let options = &Options::parse();
    let groups = options.groups()?;
    let cells = groups.concat();
    ensure!(!cells.is_empty(), "no cell is left: see --only, --min-n and --max-n");
    let sources = cells.iter().filter(|_| !options.alone).map(|cell| options.cub_for(cell));
    let libraries = sources.map(|source| Ok((source, options.peers.library(source)?)));
    let libraries: BTreeMap<_, _> = libraries.collect::<Result<_>>()?;
    if options.build_peers {
        libraries.values().for_each(|path| println!("{}", path.display()));
        return Ok(());
    }
    let read_text = || -> Result<Text> {
        Ok(Text::read(options.text.as_ref().context("the text input needs `--text DIR`")?)?)
    };
    let text = cells.iter().any(|cell| cell.input == Input::Text).then(read_text).transpose()?;

    let gpu = options.card.open()?;
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    let cubs = libraries.iter().map(|(&source, path)| Ok((source, Cub::open(path)?)));
    let (cubs, mut bench) = (cubs.collect::<Result<_>>()?, Bench::new(&gpu, &cells)?);
    bench.text = text;
    let mut comparison = Comparison { options, gpu, bench, cubs, torch: Torch::default() };

    let mut report = Report::default();
    if options.alone {
        println!("workload,n,distribution,ms");
    }
    for group in &groups {
        for cell in group {
            match comparison.time(cell).with_context(|| format!("timing {cell}"))? {
                (ms, _) if options.alone => println!("{cell},{ms:.4}"),
                (ms, peers) => {
                    report.add_fastest((&cell.workload, cell.n, cell.input), ms, &peers)?
                }
            }
        }
        report.summarise();
    }
    if let Some(largest) = cells.iter().max_by_key(|cell| cell.bytes()[0]) {
        let rate = 2.0 * largest.bytes()[0] as f64 / comparison.bench.time_copy(largest)? / 1e6;
        eprintln!("a device copy moves {rate:.0} GB/s, reads and writes together");
    }
    Ok(())
}
