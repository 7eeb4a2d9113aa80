//! Merges, distinct keys, reductions by key and scans of floats, into the caller's buffers.

use anyhow::Result;
use gpusort::Aggregate;
use gpusort_inputs::Distribution;
use rayon::prelude::*;

use crate::timer::{Input, Timer, check};

pub fn time(timer: &Timer, input: &Input) -> Result<()> {
    merge(timer)?;
    merge_pairs(timer, input)?;
    unique(timer)?;
    reduce_by_key(timer)?;
    float_scans(timer, 1024)
}

fn merge(timer @ &Timer { gpu, n, .. }: &Timer) -> Result<()> {
    let mut keys = Distribution::Uniform.generate::<u64>(n, 1);
    keys.chunks_mut(n / 2).for_each(|half| half.par_sort_unstable());
    let (a, b) = (&gpu.upload(&keys[..n / 2])?, &gpu.upload(&keys[n / 2..])?);
    keys.par_sort();
    timer.row(("merge_u64", 16 * n), &mut gpu.zeros(n)?, &keys, |out| gpu.merge(a, b).run_into(out))
}

/// Each value is a copy of its key.
fn merge_pairs(timer @ &Timer { gpu, n, .. }: &Timer, input: &Input) -> Result<()> {
    let mut keys = input.random.clone();
    keys.chunks_mut(n / 2).for_each(|half| half.par_sort_unstable());
    let (keys, values, merged) = (gpu.upload(&keys)?, gpu.upload(&keys)?, &mut gpu.zeros(n)?);
    timer.row(("merge_u32_u32", 16 * n), &mut gpu.zeros(n)?, &input.sorted, |out| {
        gpu.merge(&keys.slice(..n / 2)?, &keys.slice(n / 2..)?)
            .values(&values.slice(..n / 2)?, &values.slice(n / 2..)?)
            .run_into(merged, out)
    })
}

/// Keys of 24 bits.
fn unique(timer @ &Timer { gpu, n, .. }: &Timer) -> Result<()> {
    let random = Distribution::Uniform.generate::<u32>(n, 1);
    let input = Vec::from_iter(random.iter().map(|&bits| i64::from(bits >> 8)));
    let mut distinct = input.clone();
    distinct.par_sort_unstable();
    distinct.dedup();
    let (keys, out, count) = (&gpu.upload(&input)?, &mut gpu.zeros(n)?, &mut gpu.zeros::<u64>(1)?);
    let (counts, inverse) = (&mut gpu.zeros::<u64>(n)?, &mut gpu.zeros::<u64>(n)?);
    timer.row(("unique_i64", 8 * n + 8 * distinct.len()), out, &distinct, |out| {
        gpu.unique(keys).run_into(out, count)
    })?;
    let name = "unique_inverse_counts_i64";
    timer.row((name, 16 * n + 16 * distinct.len()), out, &distinct, |out| {
        gpu.unique(keys).counts(counts).inverse(inverse).run_into(out, count)
    })?;
    check(name, &gpu.gather(out, inverse).run()?, &input)
}

/// Runs of 16.
fn reduce_by_key(timer @ &Timer { gpu, n, .. }: &Timer) -> Result<()> {
    let (keys, values) = (Vec::from_iter((0..n as u32).map(|i| i / 16)), whole_floats(n));
    let totals = Vec::from_iter(values.chunks(16).map(|run| run.iter().sum::<f32>()));
    let (keys, values) = (&gpu.upload(&keys)?, &gpu.upload(&values)?);
    let (run_keys, count) = (&mut gpu.zeros(n)?, &mut gpu.zeros::<u32>(1)?);
    timer.row(("reduce_by_key_u32_f32", 8 * n + n / 2), &mut gpu.zeros(n)?, &totals, |out| {
        gpu.reduce_by_key(keys, values, Aggregate::Sum).run_into(run_keys, out, count)
    })
}

fn float_scans(timer @ &Timer { gpu, n, .. }: &Timer, width: usize) -> Result<()> {
    let terms = whole_floats(n);
    let sums = |width| {
        let mut sums = terms.clone();
        sums.chunks_mut(width).for_each(|row| (1..row.len()).for_each(|i| row[i] += row[i - 1]));
        sums
    };
    let (whole, by_row) = (sums(n), sums(width));
    let (terms, out) = (&gpu.upload(&terms)?, &mut gpu.zeros(n)?);
    let offsets = &gpu.upload(&Vec::from_iter((0..=n as u32).step_by(width)))?;
    timer.row(("scan_f32", 8 * n), out, &whole, |out| gpu.inclusive_scan(terms).run_into(out))?;
    timer.row((&format!("scan_rows{width}_f32"), 8 * n), out, &by_row, |out| {
        gpu.inclusive_scan(terms).rows(width).run_into(out)
    })?;
    timer.row((&format!("scan_segments{width}_f32"), 8 * n), out, &by_row, |out| {
        gpu.inclusive_scan(terms).segments(offsets).run_into(out)
    })
}

/// Small odd numbers around zero, whose sums are exact in any order.
fn whole_floats(n: usize) -> Vec<f32> {
    let bytes = Distribution::Uniform.generate::<u8>(n, 1);
    bytes.iter().map(|byte| f32::from(byte % 8 * 2) - 7.0).collect()
}
