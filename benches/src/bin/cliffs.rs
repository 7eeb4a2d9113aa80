//! Times segments of awkward shapes beside one whole sort by segment number and key.

use anyhow::{Result, ensure};
use clap::Parser;
use gpusort::{Buffer, Gpu, Key};
use gpusort_benches::bench::zipf_offsets;
use gpusort_benches::timing::median;
use gpusort_benches::{Card, Report};
use gpusort_inputs::Distribution;

/// Times sorts of segments beside one sort of the same pairs by segment and key, and prints CSV.
/// That sort gets its 64-bit keys ready-made, and only the bits that it needs.
#[derive(Parser)]
struct Options {
    #[command(flatten)]
    card: Card,
}

const LEN: usize = 1 << 25;

fn main() -> Result<()> {
    let (gpu, mut report) = (Options::parse().card.open()?, Report::default());
    let even = |n: usize, width: usize| {
        let offsets = (0..n as u32).step_by(width).chain([n as u32]);
        (format!("segments_of_{width}"), offsets.collect())
    };
    let widths = [2, 3, 33, 1025, 2200, 9000, 40_000, 3_000_000, LEN / 2];
    let shapes = [even(LEN / 2, 1)].into_iter().chain(widths.map(|width| even(LEN, width)));
    for (name, offsets) in shapes.chain([("segments_zipf".into(), zipf_offsets(LEN, 1))]) {
        let keys = Distribution::Uniform.generate::<u32>(offsets[offsets.len() - 1] as usize, 1);
        let mut wide = Vec::new();
        for (segment, span) in (0u64..).zip(offsets.windows(2)) {
            let keys = &keys[span[0] as usize..span[1] as usize];
            wide.extend(keys.iter().map(|&key| segment << 32 | u64::from(key)));
        }
        let bits = 0..32 + (offsets.len() - 1).next_power_of_two().ilog2();
        let offsets = gpu.upload(&offsets)?;
        let (ms, order) = time(&gpu, &keys, |keys, values| {
            gpu.sort(keys).values(values).segments(&offsets).run()
        })?;
        let (peer_ms, expected) = time(&gpu, &wide, |keys, values| {
            gpu.sort(keys).values(values).bits(bits.clone()).run()
        })?;
        ensure!(order == expected, "wrong result for {name}");
        report.add((&name, keys.len(), Distribution::Uniform), "one_sort", ms, peer_ms)?;
    }
    report.summarise();
    Ok(())
}

/// The median time of a sort of `keys` with their indices, and those indices after it.
fn time<K: Key>(
    gpu: &Gpu,
    keys: &[K],
    sort: impl Fn(&mut Buffer<K>, &mut Buffer<u32>) -> gpusort::Result<()>,
) -> Result<(f64, Vec<u32>)> {
    let input = (gpu.upload(keys)?, gpu.upload(&Vec::from_iter(0..keys.len() as u32))?);
    let (mut keys, mut values) = (gpu.zeros(keys.len())?, gpu.zeros(keys.len())?);
    let ms = median(9, || {
        gpu.copy(&input.0, &mut keys).and(gpu.copy(&input.1, &mut values)).and(gpu.wait())?;
        Ok(gpu.time(|| sort(&mut keys, &mut values))?.1)
    })?;
    Ok((ms, values.to_vec()?))
}
