//! A top-k is the head of a stable sort.

use anyhow::{Context, Result};
use gpusort::{Error, FloatOrder, Gpu};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};

use super::check::{holds, with_ties};
use super::errors::fails;
use super::spans::any_size;
use super::{Case, Needs, Rig, cases};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Shapes: top_k_of_hard_rows;
        Backend: bad_top_k, top_k_in_a_graph;
    };
    all.extend(for_each_key!(K in i8, half::f16, f32, u64, i128 => {
        Case { name: format!("random_top_k_{}", K::NAME), needs: Needs::Backend, run: random::<K> }
    }));
    all
}

/// The head of each row's stable sort: keys, and indices.
fn expected<K: TestKey>(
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

pub fn draw_top_k<K: TestKey>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let most = rig.setup.max_len;
    let width = any_size(rng, most).max(any_size(rng, most)).max(1);
    let len = any_size(rng, most / width).max(1) * width;
    let keys =
        Distribution::all().choose(rng).unwrap().generate::<K>(len, rng.random_range(0..1000));
    let keys = with_ties(keys, [0, 1, 60][rng.random_range(0..3)], 1);
    let order = if rng.random() { FloatOrder::Numeric } else { FloatOrder::Total };
    check_in(&rig.gpu, &keys, width, any_size(rng, width), rng.random(), order)
}

fn random<K: TestKey>(rig: &Rig) -> Result<()> {
    let rng = &mut SmallRng::seed_from_u64(K::BITS.into());
    (0..rig.setup.draws).try_for_each(|_| draw_top_k::<K>(rig, rng))
}

/// Rows that are mostly masked, all equal, crowded, or all the last key that there can be.
fn top_k_of_hard_rows(Rig { gpu, setup }: &Rig) -> Result<()> {
    let width = setup.max_len / 4 + 1;
    let rows: [fn(usize) -> f32; 4] = [
        |i| if i % 401 == 400 { i as f32 } else { f32::NEG_INFINITY },
        |_| 0.25,
        |i| f32::from_bits(0x3f80_0000 + (i * i % 5) as u32),
        |_| f32::from_bits(u32::MAX),
    ];
    let keys: Vec<_> = rows.iter().flat_map(|&row| (0..width).map(row)).collect();
    check(gpu, &keys[390..410], 1, 1, true)?;
    [1, 50, width].into_iter().try_for_each(|k| check(gpu, &keys, width, k, false))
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
