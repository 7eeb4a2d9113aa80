//! Top-k and then top-p sampling, over a batch of probabilities. The GPU finds the `K` likeliest tokens
//! of each row, and the fewest of those that reach `P` together. The host only draws among them.

use anyhow::{Result, ensure};
use gpusort_examples::Machine;
use gpusort_inputs::Distribution;

const K: usize = 50;
const P: f32 = 0.9;

/// The softmax of some logits, after a grammar has ruled most tokens out.
fn probabilities(vocabulary: usize, seed: u64) -> Vec<f32> {
    let logits = Distribution::Normal.generate::<f32>(vocabulary, seed);
    let weight = |(i, logit): (usize, &f32)| if i % 7 < 5 { 0.0 } else { (5.0 * logit).exp() };
    let weights = Vec::from_iter(logits.iter().enumerate().map(weight));
    let total: f32 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// Checks the tokens that were kept for one row. Sums may round differently on the CPU.
fn verify(probabilities: &[f32], kept: &[u32]) -> bool {
    let mut all: Vec<(f32, u32)> = probabilities.iter().copied().zip(0..).collect();
    all.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mass = |len: usize| all[..len].iter().map(|pair| pair.0).sum::<f32>();
    kept.iter().zip(&all).all(|(&token, pair)| token == pair.1)
        && mass(kept.len() - 1) < P + 1e-5
        && (mass(kept.len()) > P - 1e-5 || kept.len() == K)
}

fn main() -> Result<()> {
    let machine = Machine::open(0)?;
    let (gpu, batch, vocabulary) =
        (&machine.gpu, machine.size(64, 3), machine.size(128_256, 9_000));
    let rows = Vec::from_iter((0..batch as u64).map(|row| probabilities(vocabulary, row)));
    let draws = Distribution::Uniform.generate::<u16>(batch, 2);

    let (best, tokens) =
        gpu.top_k(&gpu.upload(&rows.concat())?, K).rows(vocabulary).run::<u32>()?;
    let sums = gpu.inclusive_scan(&best).rows(K).run()?;
    let below_p = gpu.lower_bound(&sums, &gpu.upload(&vec![P; batch])?).rows(K).run::<u32>()?;
    let (sums, tokens, below_p) = (sums.to_vec()?, tokens.to_vec()?, below_p.to_vec()?);

    let mut sampled = Vec::new();
    for (row, (sums, tokens)) in sums.chunks(K).zip(tokens.chunks(K)).enumerate() {
        let last = (below_p[row] as usize).min(K - 1);
        ensure!(verify(&rows[row], &tokens[..=last]), "row {row} differs from the CPU's");
        let draw = f32::from(draws[row]) / 65_536.0 * sums[last];
        sampled.push(tokens[sums[..last].partition_point(|&sum| sum <= draw)]);
    }
    println!(
        "{batch} tokens out of {vocabulary} each were sampled on {}, and verified; the first is {}",
        gpu.name(),
        sampled[0]
    );
    Ok(())
}
