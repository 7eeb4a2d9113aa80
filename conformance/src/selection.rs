//! The key of a rank is the one that a stable sort puts there.

use anyhow::{Context, Result, ensure};
use gpusort::internals::{Tuning, tune};
use gpusort::{Error, FloatOrder, Gpu, RawSlice};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use super::check::holds;
use super::errors::fails;
use super::top_k::{self, draw_rows, expected};
use super::{Case, Needs, Rig, cases};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Shapes: ranks_when_samples_mislead, ranks_propagate_nans;
        Backend: ranks_of_quantiles, bad_ranks, ranks_in_a_graph, ranks_along_an_axis,
            ranks_of_a_long_row;
    };
    all.extend(for_each_key!(K in u8, half::bf16, i32, f64, u128 => {
        Case { name: format!("random_ranks_{}", K::NAME), needs: Needs::Shapes, run: random::<K> }
    }));
    all
}

/// The keys at `ranks` of each row's stable sort, and their indices.
fn at_ranks<K: TestKey>(
    keys: &[K],
    width: usize,
    ranks: &[usize],
    ascending: bool,
    order: FloatOrder,
) -> (Vec<K>, Vec<u32>) {
    let (sorted, indices) = expected(keys, width, width, ascending, order);
    let starts = (0..keys.len()).step_by(width);
    let slots = starts.flat_map(|start| ranks.iter().map(move |rank| start + rank));
    slots.map(|slot| (sorted[slot], indices[slot])).unzip()
}

/// Checks a selection in unaligned rows that have `padding` keys between them.
pub fn check<K: TestKey>(
    gpu: &Gpu,
    keys: &[K],
    (width, padding): (usize, usize),
    ranks: &[usize],
    ascending: bool,
    order: FloatOrder,
) -> Result<()> {
    let padded = keys.chunks(width).flat_map(|row| [&vec![K::zeroed(); padding], row].concat());
    let buffer = gpu.upload(&Vec::from_iter(padded))?;
    let view = buffer.slice(padding..)?;
    let nths = gpu.nths(&view, ranks).rows(width).pitch(width + padding).float_order(order);
    let found = if ascending { nths } else { nths.descending() }.run()?;
    let (want, indices) = at_ranks(keys, width, ranks, ascending, order);
    holds(&found.1, &indices).and(holds(&found.0, &want)).with_context(|| {
        format!("{} {} keys, width {width}, {ranks:?}, {ascending}, {order:?}", keys.len(), K::NAME)
    })
}

pub fn draw_ranks<K: TestKey>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let (keys, width) = draw_rows::<K>(rig, rng);
    // Ranks at the ends, ranks side by side, and sometimes more than one launch can list.
    let mut ranks = vec![rng.random_range(0..width)];
    for _ in 0..[0, 1, 4, 40][rng.random_range(0..4)] {
        let near = (ranks[0] + rng.random_range(0..40)).min(width - 1);
        ranks.push([0, width - 1, near, rng.random_range(0..width)][rng.random_range(0..4)]);
    }
    let order = if rng.random() { FloatOrder::Numeric } else { FloatOrder::Total };
    check(&rig.gpu, &keys, (width, rng.random_range(0..4)), &ranks, rng.random(), order)
}

fn random<K: TestKey>(rig: &Rig) -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(K::BITS.into());
    (0..rig.setup.draws).try_for_each(|_| draw_ranks::<K>(rig, rng))
}

/// Without margins most bands miss their window, in one block and in the filters.
fn ranks_when_samples_mislead(Rig { gpu, setup }: &Rig) -> Result<()> {
    let width = (setup.max_len / 2).min(200_000);
    for longest_read_in_block in [0, u64::from(u32::MAX)] {
        let tuning = Tuning { band_deviations: 0.0, longest_read_in_block, ..*setup.tuning };
        // SAFETY: the thresholds of a selection are safe at any value.
        let gpu = &unsafe { tune(gpu, Box::leak(Box::new(tuning))) };
        for distribution in [Distribution::Normal, Distribution::Zipf] {
            let keys = distribution.generate::<f32>(2 * width, 1);
            let ranks = [width / 7, width / 2, width - width / 3];
            check(gpu, &keys, (width, 1), &ranks, true, FloatOrder::Total)?;
            top_k::check(gpu, &keys, width, (width / 12).min(3000), false)?;
        }
    }
    Ok(())
}

/// A row so long that a filter draws its sample, which must make the lists shorter.
fn ranks_of_a_long_row(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = if setup.driver.is_some() { 6_000_001 } else { 400_001 };
    let (keys, ranks) = (Distribution::Zipf.generate::<u16>(len, 1), [len / 2, len - 1]);
    let on_device = gpu.upload(&keys)?;
    let tuning = Box::leak(Box::new(Tuning { most_band_samples: 0, ..*setup.tuning }));
    // SAFETY: the thresholds of a selection are safe at any value.
    let coarse = unsafe { tune(gpu, tuning) }.nths(&on_device, &ranks).scratch_bytes()?;
    ensure!(gpu.nths(&on_device, &ranks).scratch_bytes()? < coarse);
    check(gpu, &keys, (len, 0), &ranks, true, FloatOrder::Total)
}

/// A row with no NaN, rows with one at each end, and a row with many, through each kernel.
fn ranks_propagate_nans(Rig { gpu, setup }: &Rig) -> Result<()> {
    fn with<K: TestKey>(gpu: &Gpu, width: usize, count: usize) -> Result<()> {
        let mut keys = Distribution::Normal.generate::<K>(4 * width, 1);
        let ranks = Vec::from_iter((1..=count).map(|i| i * width / (count + 1)));
        let (mut want, mut indices) =
            at_ranks(&keys[..width], width, &ranks, false, FloatOrder::Numeric);
        for (row, first) in [(1, 0), (2, width - 1), (3, width / 2)] {
            for index in (first..width).step_by(if row == 3 { 3 } else { width }) {
                keys[row * width + index] = K::of_bits(u128::MAX - index as u128 % 5);
            }
            want.extend(vec![keys[row * width + first]; count]);
            indices.extend(vec![first as u32; count]);
        }
        let keys = gpu.upload(&keys)?;
        let found = gpu.nths(&keys, &ranks).rows(width).descending().propagate_nans().run()?;
        holds(&found.1, &indices).and(holds(&found.0, &want)).context(format!("width {width}"))
    }
    for (width, count) in [(1, 1), (51, 2), (51, 33), (1501, 1), (setup.max_len / 4 - 1, 1)] {
        with::<half::bf16>(gpu, width, count).and(with::<f32>(gpu, width, count))?;
    }
    with::<f64>(gpu, 1501, 2)?;
    let nans_last = gpu.upload(&[f32::NAN, 1.0, -f32::NAN])?;
    holds(&gpu.nths(&nans_last, &[0; 33]).propagate_nans().run()?.1, &[0u32; 33])?;
    holds(&gpu.median(&gpu.upload(&[-1, 5, i32::MAX])?).propagate_nans().run_keys()?, &[5])
}

fn ranks_of_quantiles(Rig { gpu, .. }: &Rig) -> Result<()> {
    let keys = gpu.upload(&[40, 10, 30, 20, /* next row */ 5, 5, 5, 5])?;
    let (medians, indices) = gpu.median(&keys).rows(4).run::<i64>()?;
    holds(&medians, &[20, 5]).and(holds(&indices, &[3, 1]))?;
    holds(&gpu.quantiles(&keys, &[1.0, 0.0, 0.72, 0.7]).run_keys()?, &[40, 5, 20, 10])?;
    holds(&gpu.nth(&keys, 1).descending().run_keys()?, &[30])?;
    holds(&gpu.quantiles(&keys, &[]).run_keys()?, &[])?;
    holds(&keys, &[40, 10, 30, 20, 5, 5, 5, 5])
}

fn bad_ranks(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, mut found) = (gpu.upload(&[4f32, 3.0, 2.0, 1.0])?, gpu.upload(&[7.0; 3])?);
    fails!(gpu.nth(&keys, 4).run_keys(), Error::RankOutOfRange { rank: 4, width: 4 });
    fails!(gpu.nths(&keys, &[0, 2]).rows(2).run_keys(), Error::RankOutOfRange { rank: 2, .. });
    fails!(gpu.median(&keys.slice(..0)?).run_keys(), Error::RankOutOfRange { width: 0, .. });
    fails!(gpu.median(&keys).rows(3).run::<u32>(), Error::BadWidth { .. });
    for bad in [-0.1, 1.1, f64::NAN] {
        fails!(gpu.quantiles(&keys, &[0.5, bad]).run_keys(), Error::BadQuantile { position: 1 });
    }
    let total = gpu.median(&keys).float_order(FloatOrder::Total);
    fails!(total.propagate_nans().run_keys(), Error::ConflictingOptions { .. });
    fails!(gpu.median(&keys).rows(2).run_keys_into(&mut found), Error::LengthMismatch { .. });
    // SAFETY: nothing is run.
    let long = unsafe { RawSlice::<u8>::new(1 << 40, 1 << 32) };
    fails!(gpu.median(&long).scratch_bytes(), Error::TooLong { .. });
    gpu.median(&long).rows(1 << 31).scratch_bytes()?;
    holds(&found, &[7.0; 3])
}

fn ranks_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (len, ranks) = (setup.max_len, [setup.max_len / 2, 3]);
    let buffers = (gpu.zeros::<f32>(len)?, gpu.zeros(2)?, gpu.zeros::<u32>(2)?);
    let mut graph = gpu.capture(buffers, |gpu, (keys, found, indices)| {
        gpu.nths(keys, &ranks).run_into(found, indices)
    })?;
    for distribution in [Distribution::Normal, Distribution::MostlyZero] {
        let keys = distribution.generate(len, 1);
        graph.buffers().0.write(&keys)?;
        graph.replay()?;
        holds(&graph.buffers().2, &at_ranks(&keys, len, &ranks, true, FloatOrder::Total).1)?;
    }
    Ok(())
}

fn ranks_along_an_axis(Rig { gpu, .. }: &Rig) -> Result<()> {
    let keys = gpu.upload(&[1, 9, 4, 5, 8, 4, 3, 7, 6, 2, 0, 4, 5, 1, 0])?;
    let (best, indices) = gpu.top_k(&keys, 2).axis(&[5, 1, 3], 0).run::<i64>()?;
    holds(&best, &[5, 9, 6, 5, 8, 4]).and(holds(&indices, &[1, 0, 2, 4, 1, 0]))?;
    let letters = gpu.upload(b"abcdefghijklmno")?;
    holds(&gpu.top_k(&keys, 1).axis(&[5, 3], 0).run_with_values(&letters)?.1, b"dbi")?;
    holds(&gpu.median(&keys).axis(&[5, 3], 0).run_keys()?, &[3, 7, 4])?;
    holds(&gpu.median(&keys).axis(&[5, 3], 1).run_keys()?, &[4, 5, 6, 2, 1])?;
    let lens = gpu.zeros::<u32>(3)?;
    let ragged = gpu.top_k(&keys, 1).axis(&[5, 3], 0).lens_from(&lens);
    fails!(ragged.run::<u32>(), Error::ConflictingOptions { .. });
    Ok(())
}
