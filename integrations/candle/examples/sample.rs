//! Top-k and then top-p sampling, from logits as wide as the vocabulary of Llama 3. Everything but the
//! sampled tokens stays on the device.

use candle_core::{D, DType, Device, Result, Tensor, bail};
use gpusort_candle::SortExt;

const BATCH: usize = 8;
const VOCABULARY: usize = 128_256;
const K: usize = 50;
const P: f64 = 0.9;

/// Draws one token for each row of `logits`.
fn sample(logits: &Tensor) -> Result<Tensor> {
    let (best, tokens) = logits.top_k(K, D::Minus1)?;
    let best = best.to_dtype(DType::F32)?;
    let weights = best.broadcast_sub(&best.narrow(1, 0, 1)?)?.exp()?;
    let probabilities = weights.broadcast_div(&weights.sum_keepdim(1)?)?;

    // A token is kept if the likelier ones have not yet reached P together.
    let is_kept = (probabilities.cumsum(1)? - &probabilities)?.lt(P)?;
    // The greatest of weight / Exponential(1) is a draw in proportion to the weights.
    let noise = Tensor::rand(f32::EPSILON, 1.0 - f32::EPSILON, best.shape(), best.device())?
        .log()?
        .neg()?;
    let scores = is_kept.where_cond(&(weights / noise)?, &best.zeros_like()?)?;
    tokens.gather(&scores.argmax_keepdim(1)?, 1)?.squeeze(1)
}

fn main() -> Result<()> {
    let device = Device::cuda_if_available(0)?;
    let logits = Tensor::randn(0f32, 3.0, (BATCH, VOCABULARY), &device)?.to_dtype(DType::BF16)?;
    let tokens = sample(&logits)?.to_vec1::<u32>()?;

    for (row, &token) in logits.to_dtype(DType::F32)?.to_vec2::<f32>()?.iter().zip(&tokens) {
        if row.iter().filter(|&&logit| logit > row[token as usize]).count() >= K {
            bail!("token {token} is not among the likeliest {K}");
        }
    }
    println!("sampled {tokens:?} out of {VOCABULARY} tokens on {:?}", device.location());
    Ok(())
}
