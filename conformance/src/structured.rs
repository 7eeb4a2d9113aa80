//! Keys with a structure that the adaptive sort or the block sort looks for, and keys that only seem to
//! have one.

use anyhow::{Context, Result};
use clap::ValueEnum;
use gpusort_inputs::{Distribution, Realistic, TestKey, for_each_key};
use rand::RngExt;
use rand::rngs::SmallRng;

use super::bit_range::BitRange;
use super::check::{Trial, holds};
use super::results::rng_for;
use super::{Case, Needs, Rig};

pub fn cases() -> Vec<Case> {
    let case = |name, key, run| Case { name: format!("{name}_{key}"), needs: Needs::Shapes, run };
    let mut all = Vec::new();
    all.extend(for_each_key!(K in u32, f32, i64 => case("narrow", K::NAME, narrow::<K>)));
    all.extend(for_each_key!(K in u32, u64 => case("sorted_runs", K::NAME, sorted_runs::<K>)));
    all.extend(for_each_key!(K in u16, u64, u128 => case("live_bits", K::NAME, live_bits::<K>)));
    all.push(case("realistic", "u64", realistic::<u64>));
    all
}

/// Sorts `keys` alone, with values, and as an argsort.
fn check<K: BitRange>(Rig { gpu, .. }: &Rig, keys: &[K], descending: bool) -> Result<()> {
    let indices = Vec::from_iter(0..keys.len() as u32);
    let trial = Trial { descending, ..Trial::of(keys.len(), Distribution::Uniform) };
    let order = Vec::from_iter(trial.order(keys).into_iter().map(|index| index as u32));
    let expected = Vec::from_iter(order.iter().map(|&index| keys[index as usize]));
    macro_rules! directed {
        ($builder:expr) => {
            if descending { $builder.descending() } else { $builder }
        };
    }
    let (mut alone, mut paired) = (gpu.upload(keys)?, gpu.upload(keys)?);
    holds(&directed!(gpu.argsort(&alone)).run()?, &order).context("indices")?;
    directed!(gpu.sort(&mut alone)).run()?;
    holds(&alone, &expected).context("keys alone")?;
    let mut values = gpu.upload(&indices)?;
    directed!(gpu.sort(&mut paired).values(&mut values)).run()?;
    holds(&paired, &expected).and(holds(&values, &order)).context("keys with values")
}

/// The first `few` of `all` on a rig that is slow, and otherwise all of them.
fn affordable<'a, T>(rig: &Rig, all: &'a [T], few: usize) -> &'a [T] {
    if rig.setup.draws > 8 { all } else { &all[..few] }
}

/// A length that every rig's engine surveys: too long for one launch, and too short to be divided in parts.
fn surveyed_len(rig: &Rig) -> usize {
    rig.setup.max_len * 3 / 4
}

fn narrow<K: BitRange>(rig: &Rig) -> Result<()> {
    let (top, sign) = (K::BITS - 16, 1 << (K::BITS - 1));
    type Draw<'a> = &'a dyn Fn(&mut SmallRng) -> u128;
    let kinds: [(&str, Draw); 8] = [
        ("both signs, with constant low bits", &|rng| {
            (rng.random_range(0..2) * sign) | (rng.random_range(0x3e00..0x4080) << top) | 5
        }),
        ("near zero", &|rng| rng.random_range(0..3000)),
        ("near all ones", &|rng| !rng.random_range(0..3000u128)),
        ("around zero", &|rng| rng.random_range(0..600u128).wrapping_sub(300)),
        ("around the sign bit", &|rng| sign - 300 + rng.random_range(0..600)),
        ("too many pages", &|rng| rng.random_range(0..60_000) << 3),
        ("just too wide", &|rng| rng.random_range(0..2) * 65_536 + rng.random_range(0..9)),
        ("mostly one key", &|rng| {
            if rng.random_bool(0.01) { rng.random_range(0..999) } else { 77 }
        }),
    ];
    let (rng, len) = (&mut rng_for::<K>(), surveyed_len(rig));
    for (number, (name, draw)) in affordable(rig, &kinds, 1).iter().enumerate() {
        let mut keys = Vec::from_iter((0..len - number).map(|_| K::of_bits(draw(rng))));
        check(rig, &keys, number % 2 == 1).context(*name)?;
        // One key that the probe is unlikely to see differs in a low bit, or in a high one.
        for bit in affordable(rig, &[1, sign >> 1], 0).iter().filter(|_| number < 2) {
            let key = &mut keys[len - 9];
            *key = K::of_bits(key.bits() ^ bit);
            check(rig, &keys, false).with_context(|| format!("{name}, but for bit {bit:#x}"))?;
        }
    }
    // No keys at all fit any window.
    let (keys, none) = (vec![K::of_bits(3); len], rig.gpu.upload(&[0u32])?);
    let (input, mut output) = (rig.gpu.upload(&keys)?, rig.gpu.zeros::<K>(len)?);
    rig.gpu.sorted(&input).len_from(&none).run_into(&mut output)?;
    holds(&output, &vec![K::of_bits(0); len])
}

fn sorted_runs<K: BitRange>(rig: &Rig) -> Result<()> {
    let (rng, len) = (&mut rng_for::<K>(), surveyed_len(rig));
    // The number of runs, how many keys are then swapped, and the number of distinct keys.
    for &(runs, swaps, distinct) in
        affordable(rig, &[(3, 2, len), (1, 1, 90), (16, 0, len), (1, 40, len)], 1)
    {
        let step = (1 << K::BITS) / distinct as u128;
        let mut keys = Vec::from_iter(
            (0..len).map(|_| K::of_rank(rng.random_range(0..distinct as u128) * step)),
        );
        keys.chunks_mut(len.div_ceil(runs)).for_each(|run| run.sort_by(K::compare));
        (0..swaps).for_each(|_| keys.swap(rng.random_range(0..len), rng.random_range(0..len)));
        check(rig, &keys, false).with_context(|| format!("{runs} runs, {swaps} swaps"))?;
    }
    Ok(())
}

/// Clustered keys that fit one block, and that differ in any set of bits.
fn live_bits<K: BitRange>(rig: &Rig) -> Result<()> {
    let rng = &mut rng_for::<K>();
    for _ in 0..rig.setup.draws {
        let fields = (0..rng.random_range(1..5))
            .map(|_| ((1u128 << rng.random_range(1..24)) - 1) << rng.random_range(0..K::BITS));
        let live = Vec::from_iter(fields).into_iter().fold(0, |live, field| live | field);
        let (base, centres) = (rng.random::<u128>(), rng.random::<[u128; 3]>());
        let len = rng.random_range(130..=(rig.setup.max_len / 8).min(8000));
        let keys = Vec::from_iter((0..len).map(|_| {
            let noise = rng.random::<u128>() >> rng.random_range(128 - K::BITS..128);
            K::of_bits(base.wrapping_add((centres[rng.random_range(0..3)] ^ noise) & live))
        }));
        check(rig, &keys, rng.random()).with_context(|| format!("{len} keys, bits {live:#x}"))?;
    }
    Ok(())
}

fn realistic<K: BitRange>(rig: &Rig) -> Result<()> {
    affordable(rig, Realistic::value_variants(), 1).iter().try_for_each(|kind| {
        check(rig, &kind.generate::<K>(rig.setup.max_len, 1), false).context(*kind)
    })
}
