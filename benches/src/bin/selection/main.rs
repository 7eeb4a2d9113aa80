//! Times top-k and selection by rank beside their peers, checks the results, and prints CSV.

mod cases;

use std::cmp::Ordering;

use anyhow::{Context, Result, ensure};
use clap::Parser;
use gpusort::{Buffer, FloatOrder, Gpu};
use gpusort_benches::peers::{PeerOptions, TopKPeers, Torch};
use gpusort_benches::timing::Method;
use gpusort_benches::{Card, Report};
use gpusort_inputs::{Distribution, TestKey};
use half::bf16;
use rayon::prelude::*;

use self::cases::{Case, Rows, Wanted};

/// Times top-k and selection by rank beside their peers, checks the results, and prints CSV.
#[derive(Parser)]
struct Options {
    /// `targets`, `language_models`, `hard_rows`, `quantiles`, or cases such as
    /// `top50_rows32000_bf16,256000,masked`.
    #[arg(default_value = "targets")]
    sets: Vec<String>,
    /// Time gpusort alone. The sets `hard_rows` and `quantiles` have no peers, and need this.
    #[arg(long)]
    alone: bool,
    /// Compare floats in their numeric order.
    #[arg(long)]
    numeric: bool,
    /// Only build the peers. With `--peer-arch`, this needs no GPU.
    #[arg(long, conflicts_with = "alone")]
    build_peers: bool,
    #[command(flatten)]
    card: Card,
    #[command(flatten)]
    peers: PeerOptions,
}

/// Normal keys, of which each case takes as many as it needs.
struct Input<K> {
    host: Vec<K>,
    device: Buffer<K>,
}

impl<K: TestKey> Input<K> {
    fn new(gpu: &Gpu, host: Vec<K>) -> Result<Self> {
        Ok(Self { device: gpu.upload(&host)?, host })
    }

    fn for_cases<'a>(gpu: &Gpu, cases: impl Iterator<Item = &'a Case>) -> Result<Self> {
        Self::new(
            gpu,
            Distribution::Normal.generate(cases.map(|case| case.n).fold(0, usize::max), 1),
        )
    }
}

/// Our time for a case and those of its peers, in milliseconds, and the bytes of our scratch.
struct Times {
    ours: f64,
    peers: Vec<(&'static str, f64)>,
    scratch_bytes: usize,
}

struct Bench {
    gpu: Gpu,
    order: FloatOrder,
    peers: Option<(TopKPeers, Torch)>,
}

impl Bench {
    fn time<K: TestKey>(&mut self, case: &Case, normal: &Input<K>) -> Result<Times> {
        let (&Case { n, width, wanted, .. }, gpu) = (case, &self.gpu);
        let shaped = (case.rows != Rows::Normal).then(|| {
            let mut keys = normal.host[..n].to_vec();
            case.rows.shape(&mut keys, width);
            Input::new(gpu, keys)
        });
        let shaped = shaped.transpose()?;
        let input = shaped.as_ref().unwrap_or(normal);
        let (host, keys) = (&input.host[..n], input.device.slice(..n)?);

        let ranks = match wanted {
            Wanted::Top(k) => Vec::from_iter(0..k),
            Wanted::Quantiles(count) => {
                Vec::from_iter((1..=count).map(|i| i * (width - 1) / (count + 1)))
            }
        };
        let len = n / width * ranks.len();
        let (mut found, mut indices) = (gpu.zeros(len)?, gpu.zeros::<u32>(len)?);
        let top = |k| gpu.top_k(&keys, k).rows(width).float_order(self.order);
        let nths = || gpu.nths(&keys, &ranks).rows(width).float_order(self.order);
        // PyTorch, the peer for medians, can only be timed from an idle GPU.
        let (method, scratch_bytes) = match wanted {
            Wanted::Top(k) => (Method::Queued, top(k).scratch_bytes()?),
            Wanted::Quantiles(_) => (Method::Idle, nths().scratch_bytes()?),
        };
        let ours = method.median(
            gpu,
            9,
            |_| Ok(()),
            |_| match wanted {
                Wanted::Top(k) => top(k).run_into(&mut found, &mut indices),
                Wanted::Quantiles(_) => nths().run_into(&mut found, &mut indices),
            },
        )?;

        let (found, indices) = (found.to_vec()?, indices.to_vec()?);
        let rows = (
            host.par_chunks(width),
            found.par_chunks(ranks.len()),
            indices.par_chunks(ranks.len()),
        );
        let is_right = |(row, found, indices)| {
            self::is_right(row, wanted, self.order, &ranks, (found, indices))
        };
        ensure!(rows.into_par_iter().all(is_right), "the result is wrong");
        let peers = match (&mut self.peers, wanted) {
            (None, _) => Vec::new(),
            (Some((peers, _)), Wanted::Top(k)) => peers.time(gpu, &keys, (width, k), &found)?,
            (Some((_, torch)), Wanted::Quantiles(count)) => {
                ensure!(count == 1 && case.is_f32, "there is no peer: pass `--alone`");
                let [keys, medians] = [host, &found].map(bytemuck::cast_slice);
                vec![("torch_median", torch.time_median(keys, width, medians)?)]
            }
        };
        Ok(Times { ours, peers, scratch_bytes })
    }
}

/// Whether each key that was found is at its index, and has its rank. This takes linear time, because
/// a top-k that is in order is right if its last key is.
fn is_right<K: TestKey>(
    row: &[K],
    wanted: Wanted,
    order: FloatOrder,
    ranks: &[usize],
    (found, indices): (&[K], &[u32]),
) -> bool {
    let is_top = matches!(wanted, Wanted::Top(_));
    let precedes = |a: usize, b: usize| {
        let by_key = row[a].compare_in(&row[b], order);
        (if is_top { by_key.reverse() } else { by_key }).then(a.cmp(&b)) == Ordering::Less
    };
    let index = |column: usize| indices[column] as usize;
    let has_its_key = |column: usize| {
        row.get(index(column)).is_some_and(|key| key.bits() == found[column].bits())
    };
    let has_its_rank = |column: usize| {
        let before = (0..row.len()).into_par_iter().with_min_len(1 << 16);
        before.filter(|&other| precedes(other, index(column))).count() == ranks[column]
    };
    let last = ranks.len() - 1;
    (0..=last).all(has_its_key)
        && match is_top {
            true => (0..last).all(|i| precedes(index(i), index(i + 1))) && has_its_rank(last),
            false => (0..=last).all(has_its_rank),
        }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let sets = options.sets.iter().map(|set| cases::cases(set)).collect::<Result<Vec<_>>>()?;
    let library = (!options.alone).then(|| options.peers.top_k_library()).transpose()?;
    if options.build_peers {
        library.inspect(|path| println!("{}", path.display()));
        return Ok(());
    }
    let gpu = options.card.open()?;
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    let of_type = |is_f32| sets.iter().flatten().filter(move |case| case.is_f32 == is_f32);
    let inputs = (
        Input::<f32>::for_cases(&gpu, of_type(true))?,
        Input::<bf16>::for_cases(&gpu, of_type(false))?,
    );
    let peers = library.map(|path| TopKPeers::open(&path)).transpose()?;
    let order = if options.numeric { FloatOrder::Numeric } else { FloatOrder::Total };
    let mut bench = Bench { gpu, order, peers: peers.map(|peers| (peers, Torch::default())) };

    let mut report = Report::default();
    if options.alone {
        println!("workload,n,distribution,ms,scratch_bytes");
    }
    for set in &sets {
        let mut against_sorted = Vec::new();
        for case in set {
            let Case { workload, n, rows, .. } = case;
            let times =
                if case.is_f32 { bench.time(case, &inputs.0) } else { bench.time(case, &inputs.1) };
            let Times { ours, mut peers, scratch_bytes } =
                times.with_context(|| format!("timing {workload},{n},{rows}"))?;
            if options.alone {
                println!("{workload},{n},{rows},{ours:.4},{scratch_bytes}");
                continue;
            }
            let sorted = peers.extract_if(.., |peer| peer.0 == TopKPeers::SORTED);
            against_sorted.extend(sorted.map(|(_, ms)| (case, ours, ms)));
            report.add_fastest((workload, *n, rows), ours, &peers)?;
        }
        // The peers that may return any order have one summary, and sorted CUB has another.
        report.summarise();
        for (Case { workload, n, rows, .. }, ours, ms) in against_sorted {
            report.add((workload, *n, rows), TopKPeers::SORTED, ours, ms)?;
        }
        report.summarise();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn notices_a_wrong_rank_and_a_wrong_tie() {
        let top = |found: [f32; 2], indices: [u32; 2]| {
            is_right(
                &[2.0, 5.0, 2.0],
                Wanted::Top(2),
                FloatOrder::Total,
                &[0, 1],
                (&found, &indices),
            )
        };
        assert!(top([5.0, 2.0], [1, 0]) && !top([5.0, 2.0], [1, 2]) && !top([2.0, 2.0], [0, 2]));
    }
}
