//! A top-k is the head of a stable sort.

use std::fmt::Debug;

use anyhow::{Context, Result};
use bytemuck::Pod;
use gpusort::internals::tuning::Family;
use gpusort::{Error, FloatOrder, Gpu};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use super::check::{holds, noise, with_ties};
use super::errors::fails;
use super::spans::any_size;
use super::{Case, Needs, Rig, cases};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Shapes: top_k_of_hard_rows, top_k_at_each_threshold;
        Backend: bad_top_k, top_k_in_a_graph, top_k_of_short_segments, bad_ragged_top_k,
            ragged_top_k_in_a_graph, top_k_with_values;
    };
    all.extend(for_each_key!(K in i8, half::f16, f32, u64, i128 => {
        Case { name: format!("random_top_k_{}", K::NAME), needs: Needs::Shapes, run: random::<K> }
    }));
    all
}

/// The head of each row's stable sort: keys, and indices.
pub fn expected<K: TestKey>(
    keys: &[K],
    width: usize,
    k: usize,
    smallest: bool,
    order: FloatOrder,
) -> (Vec<K>, Vec<u32>) {
    let head = |row: &[K]| {
        let mut pairs: Vec<_> = row.iter().copied().zip(0..).collect();
        pairs.sort_by(
            |(a, _), (b, _)| if smallest { a.compare_in(b, order) } else { b.compare_in(a, order) },
        );
        pairs.into_iter().take(k)
    };
    keys.chunks(width).flat_map(head).unzip()
}

pub fn check<K: TestKey>(
    gpu: &Gpu,
    keys: &[K],
    width: usize,
    k: usize,
    smallest: bool,
) -> Result<()> {
    check_in(gpu, keys, width, k, smallest, FloatOrder::Total)
}

pub fn check_in<K: TestKey>(
    gpu: &Gpu,
    keys: &[K],
    width: usize,
    k: usize,
    smallest: bool,
    order: FloatOrder,
) -> Result<()> {
    let buffer = gpu.upload(&[&[K::zeroed()], keys].concat())?;
    let view = buffer.slice(1..)?;
    let mut top = gpu.top_k(&view, k).float_order(order);
    top = if width == keys.len() { top } else { top.rows(width) };
    let found = if smallest { top.smallest() } else { top }.run()?;
    let (best, indices) = expected(keys, width, k, smallest, order);
    let described = || {
        format!(
            "{} {} keys, width {width}, k {k}, smallest {smallest}, {order:?}",
            keys.len(),
            K::NAME
        )
    };
    holds(&found.1, &indices).and(holds(&found.0, &best)).with_context(described)
}

/// Draws some rows of keys, and returns them with their width.
pub fn draw_rows<K: TestKey>(rig: &Rig, rng: &mut SmallRng) -> (Vec<K>, usize) {
    let most = rig.setup.max_len;
    let width = any_size(rng, most).max(any_size(rng, most)).max(1);
    let len = any_size(rng, most / width).max(1) * width;
    let keys =
        Distribution::all().choose(rng).unwrap().generate::<K>(len, rng.random_range(0..1000));
    (with_ties(keys, [0, 1, 60][rng.random_range(0..3)], 1), width)
}

pub fn draw_top_k<K: TestKey>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let (keys, width) = draw_rows::<K>(rig, rng);
    let order = if rng.random() { FloatOrder::Numeric } else { FloatOrder::Total };
    check_in(&rig.gpu, &keys, width, any_size(rng, width), rng.random(), order)
}

fn random<K: TestKey>(rig: &Rig) -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(K::BITS.into());
    (0..rig.setup.draws).try_for_each(|_| draw_top_k::<K>(rig, rng).and(draw_ragged::<K>(rig, rng)))
}

/// Rows or segments, perhaps with a length and a `k` for each, into buffers whose other slots must
/// stay as they are.
pub fn draw_ragged<K: TestKey>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let (gpu, most) = (&rig.gpu, rig.setup.max_len);
    let width = any_size(rng, most).max(any_size(rng, most)).max(1);
    let (rows, has_segments) =
        (any_size(rng, (most / width).min(300)).max(1), rng.random_bool(0.5));
    let keys = Distribution::all().choose(rng).unwrap().generate::<K>(rows * width, 1);
    let keys = with_ties(keys, [0, 60][rng.random_range(0..2)], 1);
    let mut offsets = Vec::from_iter((0..=rows).map(|row| (row * width) as i64));
    if has_segments {
        offsets.fill_with(|| any_size(rng, keys.len()) as i64);
        offsets.sort_unstable();
    }
    let k = any_size(rng, width + usize::from(has_segments));
    let mut each_row = |most: usize| {
        let is_given = rng.random_bool(0.5);
        is_given.then(|| Vec::from_iter((0..rows).map(|_| rng.random_range(0..=most + 2) as i32)))
    };
    let (lens, ks) = (each_row(width), each_row(k));
    let order = if rng.random() { FloatOrder::Numeric } else { FloatOrder::Total };

    let filler = K::of_bits(0x55);
    let mut want = (vec![filler; rows * k], vec![-1; rows * k], vec![0; rows]);
    for (row, ends) in offsets.windows(2).enumerate() {
        let limit = |list: &Option<Vec<i32>>| list.as_ref().map_or(usize::MAX, |n| n[row] as usize);
        let keys = &keys[ends[0] as usize..ends[1] as usize];
        let keys = &keys[..keys.len().min(limit(&lens))];
        let (best, indices) = expected(keys, keys.len().max(1), k.min(limit(&ks)), false, order);
        want.0[row * k..][..best.len()].copy_from_slice(&best);
        (row * k..).zip(indices).for_each(|(slot, index)| want.1[slot] = index as i32);
        want.2[row] = best.len() as u64;
    }

    let upload = |list: &Option<Vec<i32>>| list.as_ref().map(|list| gpu.upload(list)).transpose();
    let (keys, offsets, lens, ks) =
        (gpu.upload(&keys)?, gpu.upload(&offsets)?, upload(&lens)?, upload(&ks)?);
    let (mut best, mut indices) =
        (gpu.upload(&vec![filler; rows * k])?, gpu.upload(&vec![-1; rows * k])?);
    let mut counts = gpu.upload(&vec![u64::MAX; rows])?;
    let mut top = gpu.top_k(&keys, k).float_order(order).counts(&mut counts);
    top = if has_segments { top.segments(&offsets) } else { top.rows(width) };
    top = lens.iter().fold(top, |top, lens| top.lens_from(lens));
    ks.iter().fold(top, |top, ks| top.k_from(ks)).run_into(&mut best, &mut indices)?;
    let results = holds(&counts, &want.2).and(holds(&indices, &want.1)).and(holds(&best, &want.0));
    results.with_context(|| {
        format!("{rows} ragged rows of {width} {}, k {k}, {has_segments}", K::NAME)
    })
}

/// Widths and values of `k` on both sides of what a warp and a block can hold.
fn top_k_at_each_threshold(Rig { gpu, setup }: &Rig) -> Result<()> {
    let kernels = setup.tuning.selection.iter().find(|family| family.widths().key == 4).unwrap();
    let (warp, block) = (kernels.warp_capacity() as usize, kernels.in_block.tile as usize);
    let keys = with_ties(Distribution::Normal.generate::<f32>(2 * block + 9, 1), 30, 1);
    let shapes =
        [(warp, 32), (warp, 33), (warp + 1, 32), (block, block / 2), (block + 1, block / 2)];
    let long = [(keys.len(), block / 2 + 1), (block, block / 2 + 1)];
    shapes
        .into_iter()
        .chain(long)
        .try_for_each(|(width, k)| check(gpu, &keys[..width], width, k, true))
}

fn top_k_of_short_segments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, offsets) = (gpu.upload(&[1, 2, 7, 3, 9, 3, 5])?, gpu.upload(&[0u32, 0, 2, 7])?);
    let mut counts = gpu.upload(&[9u32; 3])?;
    let (best, indices) =
        gpu.top_k(&keys, 3).segments(&offsets).counts(&mut counts).run::<u32>()?;
    holds(&counts, &[0, 2, 3])?;
    holds(&best, &[0, 0, 0, 2, 1, 0, 9, 7, 5])?;
    holds(&indices, &[0, 0, 0, 1, 0, 0, 2, 0, 4])?;
    gpu.top_k(&keys, 0).segments(&offsets).counts(&mut counts).run::<u32>()?;
    holds(&counts, &[0; 3])?;
    // No keys at all, and a `k` that no block can hold.
    let (none, offsets) = (keys.slice(..0)?, gpu.zeros::<u32>(2)?);
    [1, 40, 9000].into_iter().try_for_each(|k| {
        holds(&gpu.top_k(&none, k).segments(&offsets).run::<u32>()?.0, &vec![0; k])
    })
}

fn bad_ragged_top_k(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, three) = (gpu.upload(&[4, 3, 2, 1])?, gpu.zeros::<u32>(3)?);
    let top = |k| gpu.top_k(&keys, k);
    fails!(top(1).rows(2).lens_from(&three).run::<u32>(), Error::LengthMismatch { .. });
    fails!(top(1).rows(2).k_from(&three).run::<u32>(), Error::LengthMismatch { .. });
    fails!(top(1).counts(&mut gpu.zeros::<u32>(2)?).run::<u32>(), Error::LengthMismatch { .. });
    fails!(top(1).segments(&three.slice(..0)?).run::<u32>(), Error::LengthMismatch { .. });
    fails!(top(1).rows(2).segments(&three).run::<u32>(), Error::ConflictingOptions { .. });
    fails!(top(usize::MAX).segments(&three).run::<u32>(), Error::TooLong { .. });
    fails!(top(1).run_with_values(&three), Error::LengthMismatch { .. });

    let (mut best, mut indices) = (gpu.upload(&[7; 2])?, gpu.zeros::<u32>(2)?);
    for offsets in [[0, 2, 1], [0, 2, 5], [0, 2, -1]] {
        top(1).segments(&gpu.upload(&offsets)?).run_into(&mut best, &mut indices)?;
        fails!(gpu.wait(), Error::BadOffsets);
        holds(&best, &[4, 7])?;
    }
    let negative = gpu.upload(&[1i64, -1])?;
    for ragged in [top(1).rows(2).lens_from(&negative), top(1).rows(2).k_from(&negative)] {
        ragged.run_into(&mut best, &mut indices)?;
        fails!(gpu.wait(), Error::IndexOutOfRange);
        holds(&best, &[4, 7])?;
    }
    Ok(())
}

fn ragged_top_k_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (width, k) = (setup.max_len / 2, 7);
    let keys = Distribution::Normal.generate::<f32>(2 * width, 1);
    let buffers =
        (gpu.upload(&keys)?, gpu.zeros::<u32>(2)?, gpu.zeros(2 * k)?, gpu.zeros::<u32>(2 * k)?);
    let mut graph = gpu.capture(buffers, |gpu, (keys, lens, best, indices)| {
        gpu.top_k(keys, k).rows(width).lens_from(lens).run_into(best, indices)
    })?;
    for lens in [[width, 10], [100, width - 1]] {
        graph.buffers().1.write(&lens.map(|len| len as u32))?;
        graph.replay()?;
        let of_row = |row: usize| {
            expected(&keys[row * width..][..lens[row]], width, k, false, FloatOrder::Total).1
        };
        holds(&graph.buffers().3, &[of_row(0), of_row(1)].concat())?;
    }
    Ok(())
}

/// Values of each word size and of none, through the warp, the block and the sort.
fn top_k_with_values(Rig { gpu, setup }: &Rig) -> Result<()> {
    fn with<V: Pod + PartialEq + Debug>(gpu: &Gpu, width: usize, k: usize) -> Result<()> {
        let (keys, values) =
            (Distribution::Zipf.generate::<u16>(3 * width, 1), noise::<V>(3 * width, 2));
        let (on_device, values_on_device) = (gpu.upload(&keys)?, gpu.upload(&values)?);
        let found = gpu.top_k(&on_device, k).rows(width).run_with_values(&values_on_device)?;
        let (best, indices) = expected(&keys, width, k, false, FloatOrder::Total);
        let value = |(slot, index): (usize, u32)| values[slot / k * width + index as usize];
        holds(&found.0, &best)?;
        holds(&found.1, &Vec::from_iter(indices.into_iter().enumerate().map(value)))
    }
    let long = setup.max_len / 3;
    with::<[u8; 3]>(gpu, 50, 4).and(with::<u16>(gpu, long, 9))?;
    with::<[u32; 3]>(gpu, long, long).and(with::<u128>(gpu, long, long / 5))?;
    let (keys, units) = (gpu.upload(&[1, 2])?, gpu.upload(&[(); 2])?);
    holds(&gpu.top_k(&keys, 1).run_with_values(&units)?.0, &[2])
}

/// Rows with a few values, with an outlier, mostly masked, all equal, crowded, or all the last key that there can be.
fn top_k_of_hard_rows(Rig { gpu, setup }: &Rig) -> Result<()> {
    let width = setup.max_len / 4 + 1;
    let rows: [fn(usize) -> f32; 6] = [
        |i| (i * i % 11) as f32,
        |i| if i == 9 { f32::MAX } else { f32::from_bits((i * i % 101) as u32) },
        |i| if i % 401 == 400 { i as f32 } else { f32::NEG_INFINITY },
        |_| 0.25,
        |i| f32::from_bits(0x3f80_0000 + (i * i % 5) as u32),
        |_| f32::from_bits(u32::MAX),
    ];
    let keys: Vec<_> = rows.iter().flat_map(|&row| (0..width).map(row)).collect();
    check(gpu, &keys[390..410], 1, 1, true)?;
    [1, 50, (width / 6).min(2048), width]
        .into_iter()
        .try_for_each(|k| check(gpu, &keys, width, k, false))
}

fn bad_top_k(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, mut best, mut indices) =
        (gpu.upload(&[4, 3, 2, 1])?, gpu.upload(&[7; 3])?, gpu.zeros::<u64>(2)?);
    fails!(gpu.top_k(&keys, 5).run::<u32>(), Error::TooFewKeys { k: 5, width: 4 });
    fails!(gpu.top_k(&keys, usize::MAX).rows(2).run::<u32>(), Error::TooFewKeys { width: 2, .. });
    fails!(gpu.top_k(&keys, 0).rows(0).run::<u32>(), Error::BadWidth { .. });
    fails!(gpu.top_k(&keys, 1).rows(3).run::<u32>(), Error::BadWidth { .. });
    for k in [2, 3] {
        fails!(gpu.top_k(&keys, k).run_into(&mut best, &mut indices), Error::LengthMismatch { .. });
    }
    holds(&gpu.top_k(&keys.slice(..0)?, 0).run::<u32>()?.0, &[])?;
    holds(&best, &[7; 3])
}

fn top_k_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (width, k) = (setup.max_len / 3, 5);
    let buffers = (gpu.zeros::<f32>(3 * width)?, gpu.zeros(3 * k)?, gpu.zeros::<u64>(3 * k)?);
    let mut graph = gpu.capture(buffers, |gpu, (keys, best, indices)| {
        gpu.top_k(keys, k).rows(width).run_into(best, indices)
    })?;
    for distribution in [Distribution::Normal, Distribution::Distinct256] {
        let keys = distribution.generate(3 * width, 1);
        graph.buffers().0.write(&keys)?;
        graph.replay()?;
        let (best, indices) = expected(&keys, width, k, false, FloatOrder::Total);
        holds(&graph.buffers().1, &best)?;
        holds(&graph.buffers().2, &Vec::from_iter(indices.into_iter().map(u64::from)))?;
    }
    Ok(())
}
