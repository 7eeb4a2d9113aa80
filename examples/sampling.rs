//! Top-k and then top-p sampling, over a batch of logits. Only `K` logits of each row leave the GPU.

use anyhow::{Result, ensure};
use gpusort_examples::Machine;
use gpusort_inputs::Distribution;

const K: usize = 50;
const P: f32 = 0.9;

/// Picks among the fewest of `best` logits whose probabilities reach [`P`], by a `draw` below one.
fn pick(best: &[f32], draw: f32) -> usize {
    let sums = Vec::from_iter(best.iter().scan(0.0, |sum, logit| {
        *sum += (logit - best[0]).exp();
        Some(*sum)
    }));
    let last = sums.partition_point(|&sum| sum < P * sums[K - 1]);
    sums[..last].partition_point(|&sum| sum <= draw * sums[last])
}

fn main() -> Result<()> {
    let machine = Machine::open(0)?;
    let (gpu, batch, vocabulary) =
        (&machine.gpu, machine.size(64, 3), machine.size(128_256, 9_000));
    let mut logits = Distribution::Normal.generate::<f32>(batch * vocabulary, 1);
    // A grammar has ruled most tokens out.
    logits
        .iter_mut()
        .enumerate()
        .for_each(|(i, logit)| *logit = if i % 7 < 5 { -f32::INFINITY } else { 3.0 * *logit });
    let draws = Distribution::Uniform.generate::<u16>(batch, 2);

    let (best, tokens) = gpu.top_k(&gpu.upload(&logits)?, K).rows(vocabulary).run::<u32>()?;
    let (best, tokens) = (best.to_vec()?, tokens.to_vec()?);

    for (row, logits) in logits.chunks(vocabulary).enumerate() {
        let draw = f32::from(draws[row]) / 65_536.0;
        let token = tokens[row * K + pick(&best[row * K..][..K], draw)];

        let mut all: Vec<(f32, u32)> = logits.iter().copied().zip(0..).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        let head = Vec::from_iter(all[..K].iter().map(|&(logit, _)| logit));
        ensure!(token == all[pick(&head, draw)].1, "row {row} differs from the CPU's");
    }
    println!(
        "{batch} tokens out of {vocabulary} each were sampled on {}, and verified",
        gpu.name()
    );
    Ok(())
}
