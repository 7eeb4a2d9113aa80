//! Floats in their numeric order, on every operation that orders or compares them.

use anyhow::{Context, Result, ensure};
use bytemuck::{Pod, Zeroable};
use gpusort::Algorithm::Adaptive;
use gpusort::FloatOrder::{Numeric, Total};
use gpusort::internals::{Tuning, tune};
use gpusort::{Error, Gpu, field};
use gpusort_inputs::{Distribution, TestKey, for_each_key};

use super::bit_range::BitRange;
use super::check::{Parts, Trial, holds, same, with_ties};
use super::errors::fails;
use super::host_sort::from_limit;
use super::results::ALGORITHMS;
use super::{Case, Needs, Rig, cases, top_k};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Backend: numeric_known_cases, numeric_tables, numeric_in_a_graph;
        Shapes: numeric_in_every_stable_kernel;
        Gpu: numeric_with_more_tiles_than_blocks;
    };
    let case = |name, key, run| Case { name: format!("{name}_{key}"), needs: Needs::Backend, run };
    let by_key = for_each_key!(K in half::f16, half::bf16, f32, f64 => [
        case("numeric_sorts", K::NAME, sorts::<K>),
        case("numeric_comparisons", K::NAME, comparisons::<K>),
    ]);
    all.extend(by_key.into_iter().flatten());
    all
}

/// The indices `0..len` in their stable order.
fn order_by(len: usize, compare: impl Fn(usize, usize) -> std::cmp::Ordering) -> Vec<u32> {
    let mut order: Vec<_> = (0..len as u32).collect();
    order.sort_by(|&a, &b| compare(a as usize, b as usize));
    order
}

fn gathered<T: Copy>(column: &[T], order: &[u32]) -> Vec<T> {
    order.iter().map(|&index| column[index as usize]).collect()
}

/// The same `Gpu`, on which even a short numeric sort checks its keys.
pub fn always_checking(gpu: &Gpu, tuning: &Tuning) -> Gpu {
    // SAFETY: this threshold only chooses between two plans.
    unsafe { tune(gpu, Box::leak(Box::new(Tuning { least_checked_keys: 0, ..*tuning }))) }
}

fn floats<K: TestKey>(len: usize, seed: u64) -> Vec<K> {
    with_ties(Distribution::Normal.generate(len, seed), 40, seed)
}

fn numeric_known_cases(Rig { gpu, .. }: &Rig) -> Result<()> {
    let nan = f32::from_bits(0xffc0_0000);
    for (keys, expected) in [([2.5, nan, -1.0], [2u32, 0, 1]), ([0.0, -0.0, 0.0], [0, 1, 2])] {
        let buffer = gpu.upload(&keys)?;
        for algorithm in ALGORITHMS {
            let argsort = gpu.argsort(&buffer).float_order(Numeric).algorithm(algorithm);
            holds(&argsort.run()?, &expected)?;
        }
        same(&gpu.argsort_host(&keys).float_order(Numeric).run()?, &expected)?;
    }
    let (first, second) = (gpu.upload(&[7, 7, 7])?, gpu.upload(&[4.0, nan, 3.0])?);
    let table = gpu.argsort_columns().float_order(Numeric).ascending(&first).ascending(&second);
    holds(&table.run()?, &[2u32, 0, 1])?;

    let twice = gpu.argsort(&second).float_order(Numeric).float_order(Total);
    fails!(twice.run::<u32>(), Error::ConflictingOptions { .. });
    // The bits of these integers would be NaNs and zeros.
    let mut integers = gpu.upload(&[-1, 0, i32::MIN, -2])?;
    gpu.sort(&mut integers).float_order(Numeric).run()?;
    holds(&integers, &[i32::MIN, -2, -1, 0])
}

/// Inputs with no zeros and NaNs, with a few and with nothing else, in every form of sort.
fn sorts<K: BitRange>(Rig { gpu, setup }: &Rig) -> Result<()> {
    let with_thresholds = |(least_checked_keys, least_uncopied_keys)| {
        let tuning = Tuning { least_checked_keys, least_uncopied_keys, ..*setup.tuning };
        // SAFETY: these thresholds only choose among three plans.
        unsafe { tune(gpu, Box::leak(Box::new(tuning))) }
    };
    let [stable, copied, uncopied] = [(u64::MAX, 0), (0, u64::MAX), (0, 0)].map(with_thresholds);
    let len = setup.max_len.clamp(9000, 200_000) / 3 * 3;
    let shapes = [Parts::Whole, Parts::Rows(len / 3), Parts::Segments(vec![7, 8, 90, len - 50])];
    for (tie_percent, parts) in [(0, 0), (1, 1), (100, 0), (0, 2), (30, 2)] {
        let trial = Trial {
            float_order: Numeric,
            tie_percent,
            descending: tie_percent % 20 != 0,
            parts: shapes[parts].clone(),
            ..Trial::of(len, Distribution::Normal)
        };
        trial.sort::<K, ()>(&stable).and(trial.sort::<K, ()>(&copied))?;
        trial.sorted::<K>(&copied, false).and(trial.sorted::<K>(&uncopied, false))?;
        trial.argsort::<K, u32>(gpu).and(trial.sorted::<K>(gpu, true))?;
        if tie_percent >= 30 {
            from_limit(len * 8, |limit| trial.on_host::<K, u32>(gpu, limit))?;
            Trial { len: 900, parts: Parts::Whole, ..trial }.on_host::<K, ()>(gpu, usize::MAX)?;
        }
    }
    Ok(())
}

/// Warps with padding, blocks with and without the whole key in a proxy, and both radix sorts.
fn numeric_in_every_stable_kernel(Rig { gpu, setup }: &Rig) -> Result<()> {
    let long = setup.max_len.min(600_000) / 2;
    let shapes = [(10, 10), (60, 3), (300, 50), (4000, 1000), (long, long)];
    for (number, (len, width)) in shapes.into_iter().enumerate() {
        for (descending, tie_percent) in [(false, 100), (true, 30)] {
            let is_whole = len == width;
            let trial = Trial {
                float_order: Numeric,
                tie_percent,
                descending,
                parts: if is_whole { Parts::Whole } else { Parts::Rows(width) },
                algorithm: if number == 0 { ALGORITHMS[usize::from(descending)] } else { Adaptive },
                ..Trial::of(len, Distribution::Normal)
            };
            trial.sorted::<half::bf16>(gpu, true).and(trial.sorted::<f32>(gpu, true))?;
            trial.sort::<f64, u64>(gpu)?;
        }
    }
    Ok(())
}

/// Each block that lists and restores zeros and NaNs takes several tiles.
fn numeric_with_more_tiles_than_blocks(Rig { gpu, setup }: &Rig) -> Result<()> {
    let trial = Trial::of(setup.max_len * 5 / 2, Distribution::Sorted);
    Trial { float_order: Numeric, tie_percent: 1, ..trial }.sort::<f64, ()>(gpu)
}

fn comparisons<K: TestKey>(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len.min(400_000);
    let input = floats::<K>(len, 1);
    let compare = |a: &K, b: &K| a.compare_in(b, Numeric);
    let in_order = gathered(&input, &order_by(len, |a, b| compare(&input[a], &input[b])));
    let (keys, sorted) = (gpu.upload(&input)?, gpu.upload(&in_order)?);

    ensure!(gpu.is_sorted(&sorted).float_order(Numeric).run()? && !gpu.is_sorted(&sorted).run()?);
    let mut breaks = gpu.zeros(1)?;
    gpu.is_sorted(&keys).float_order(Numeric).descending().run_into(&mut breaks)?;
    let ascents = input.windows(2).filter(|pair| compare(&pair[0], &pair[1]).is_lt());
    holds(&breaks, &[ascents.count() as u64]).context("is_sorted")?;

    for value in [-0.0, 0.0, -f64::NAN, f64::INFINITY].map(K::of_real) {
        let equal = input.iter().filter(|key| compare(key, &value).is_eq()).count();
        ensure!(gpu.count(&keys, value).float_order(Numeric).run()? == equal as u64, "{value:?}");
    }

    let bound = |value| in_order.partition_point(|key| compare(key, value).is_lt()) as u32;
    let bounds = gpu.lower_bound(&sorted, &keys).float_order(Numeric).run()?;
    holds(&bounds, &Vec::from_iter(input.iter().map(bound))).context("lower_bound")?;

    let runs = in_order.chunk_by(|a, b| compare(a, b).is_eq());
    let (firsts, lengths): (Vec<_>, Vec<_>) = runs.map(|run| (run[0], run.len() as u32)).unzip();
    let found = gpu.run_length_encode(&sorted).float_order(Numeric).run()?;
    holds(&found.0, &firsts).and(holds(&found.1, &lengths)).context("run_length_encode")?;

    // The best keys are NaNs in the one direction, and zeros in the other.
    let magnitudes = Distribution::Normal.generate::<K>(len / 3 * 3, 2);
    let magnitudes = magnitudes.iter().map(|key| K::of_bits(key.bits() % (1 << (K::BITS - 1))));
    let magnitudes = with_ties(magnitudes.collect(), 3, 2);
    for (k, smallest) in [(7, false), (7, true), (len / 4, false)] {
        top_k::check_in(gpu, &magnitudes, len / 3, k, smallest, Numeric)?;
    }
    Ok(())
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Reading {
    level: f32,
    weight: f32,
    id: u32,
}

fn numeric_tables(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len.min(400_000) / 2;
    let (a, b) = (floats::<half::bf16>(len, 1), floats::<f64>(len, 2));
    let order =
        order_by(len, |x, y| a[x].compare_in(&a[y], Numeric).then(b[y].compare_in(&b[x], Numeric)));
    let (mut first, mut second) = (gpu.upload(&a)?, gpu.upload(&b)?);
    gpu.sort_columns().ascending(&mut first).float_order(Numeric).descending(&mut second).run()?;
    holds(&first, &gathered(&a, &order)).and(holds(&second, &gathered(&b, &order)))?;

    let pairs = floats::<f32>(len, 3).into_iter().zip(floats::<f32>(len, 4));
    let input: Vec<_> =
        pairs.zip(0..).map(|((level, weight), id)| Reading { level, weight, id }).collect();
    let by_level = |x: usize, y: usize| input[x].level.compare_in(&input[y].level, Numeric);
    let by_weight = |x: usize, y: usize| input[x].weight.compare_in(&input[y].weight, Numeric);
    let mut records = gpu.upload(&input)?;
    let both = [field!(Reading, level), field!(Reading, weight).descending()];
    let found = gpu.argsort_by_fields(&records, both).float_order(Numeric).run()?;
    holds(&found, &order_by(len, |x, y| by_level(x, y).then(by_weight(y, x))))?;
    gpu.sort_by_fields(&mut records, [field!(Reading, weight)]).float_order(Numeric).run()?;
    holds(&records, &gathered(&input, &order_by(len, by_weight)))
}

/// Whether there are zeros and NaNs to restore is decided on each replay.
fn numeric_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len.min(400_000) / 2;
    let sort = |gpu: &Gpu, keys: &mut _| gpu.sort::<f32>(keys).float_order(Numeric).run();
    let mut graph = always_checking(gpu, setup.tuning).capture(gpu.zeros::<f32>(len)?, sort)?;
    for input in [floats(len, 1), Distribution::Normal.generate(len, 2), floats(len, 3)] {
        graph.buffers().write(&input)?;
        graph.replay()?;
        let order = order_by(len, |a, b| input[a].compare_in(&input[b], Numeric));
        holds(graph.buffers(), &gathered(&input, &order))?;
    }
    Ok(())
}
