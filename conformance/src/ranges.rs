//! Segments that are given as starts and ends.

use std::ops::Range;

use anyhow::{Context, Result};
use gpusort::{Error, FloatOrder};
use gpusort_inputs::{Distribution, TestKey};
use rand::rngs::SmallRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use super::check::{holds, noise, with_ties};
use super::errors::fails;
use super::spans::any_size;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: ranges_at_random;
        Backend: ranges_with_padding, ranges_that_are_refused;
    }
}

pub fn ranges_with_padding(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.upload(b"ihgfedcba")?;
    let (starts, ends) = (gpu.upload(&[0, 6])?, gpu.upload(&[2, 9])?);
    gpu.sort(&mut keys).segment_ranges(&starts.slice(..0)?, &ends.slice(..0)?).run()?;
    gpu.sort(&mut keys).segment_ranges(&starts, &ends).run()?;
    holds(&keys, b"higfedabc")
}

fn ranges_that_are_refused(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.upload(b"ihgfedcba")?;
    // Beside 2..6: overlapping, within, around, the same, reversed, too far, and negative.
    let others =
        [(5, 8), (3, 4), (0, 9), (2, 6), (8, 7), (7, 10), (10, 10), (-1, 1), (7, 1 << 32 | 8)];
    for (start, end) in others {
        let (starts, ends) = (gpu.upload(&[start, 2i64])?, gpu.upload(&[end, 6])?);
        gpu.sort(&mut keys).segment_ranges(&starts, &ends).run()?;
        fails!(gpu.wait(), Error::BadOffsets);
    }
    let (one, two) = (gpu.upload(&[0])?, gpu.upload(&[2, 9])?);
    fails!(gpu.sort(&mut keys).segment_ranges(&one, &two).run(), Error::LengthMismatch { .. });
    let both = gpu.sort(&mut keys).segments(&two).segment_ranges(&two, &two);
    fails!(both.run(), Error::ConflictingOptions { .. });
    holds(&keys, b"ihgfedcba")
}

/// Ranges of any lengths in any order, some touching, with empty ones inside others.
fn draw_ranges(rng: &mut SmallRng, len: usize) -> Vec<Range<usize>> {
    let (longest, mut ranges, mut end) = (any_size(rng, len).max(len / 300).max(2), Vec::new(), 0);
    while end < len {
        let start = len.min(end + any_size(rng, longest) * rng.random_range(0..2));
        end = len.min(start + any_size(rng, longest));
        ranges.extend([start..end, start.midpoint(end)..start.midpoint(end)]);
    }
    ranges.shuffle(rng);
    ranges
}

fn ranges_at_random(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (rng, len) = (&mut SmallRng::seed_from_u64(1), setup.max_len.min(400_000));
    for seed in 0..setup.draws.div_ceil(4) {
        let float_order = [FloatOrder::Total, FloatOrder::Numeric][seed as usize % 2];
        let input = with_ties(Distribution::Normal.generate::<f32>(len, seed), 10, seed);
        let (payload, ranges) = (noise::<[u32; 3]>(len, seed), draw_ranges(rng, len));
        let (mut moved, mut carried) = (input.clone(), payload.clone());
        let (mut copied, mut order) = (vec![0.0; len], vec![0; len]);
        for range in &ranges {
            let mut sources = Vec::from_iter(range.clone());
            sources.sort_by(|&a, &b| input[a].compare_in(&input[b], float_order));
            for (to, from) in range.clone().zip(sources) {
                (moved[to], carried[to]) = (input[from], payload[from]);
                (copied[to], order[to]) = (input[from], (from - range.start) as u32);
            }
        }

        let (starts, ends): (Vec<_>, Vec<_>) =
            ranges.iter().map(|range| (range.start as u32, range.end as u32)).unzip();
        let (starts, ends) = (gpu.upload(&starts)?, gpu.upload(&ends)?);
        let (mut keys, mut values) = (gpu.upload(&input)?, gpu.upload(&payload)?);
        let sort = gpu.sorted(&keys).segment_ranges(&starts, &ends).float_order(float_order);
        let (sorted, indices) = sort.with_indices().run()?;
        let sort = gpu.sort(&mut keys).values(&mut values).segment_ranges(&starts, &ends);
        sort.float_order(float_order).run()?;
        let checks = holds(&sorted, &copied).and(holds(&indices, &order));
        let checks = checks.and(holds(&keys, &moved)).and(holds(&values, &carried));
        checks.with_context(|| format!("seed {seed}, {} ranges", ranges.len()))?;
    }
    Ok(())
}
