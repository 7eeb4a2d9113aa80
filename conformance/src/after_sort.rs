//! Merges, distinct keys, reductions by key, upper bounds, scans of floats and of spans, and preloading.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use gpusort::internals::{is_loaded, shared_memory, shipped_tuning, tuning};
use gpusort::{Aggregate, Algorithm, Error, FloatOrder, Gpu, Index, Number, RawSlice};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::{Rng, RngExt, SeedableRng};

use super::check::{Parts, holds, noise, same, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: after_merges, after_merges_of_unsorted_keys, after_upper_bounds,
            after_searches_of_rows, after_uniques, after_reductions_by_key, after_scans_of_spans,
            after_float_sums_repeat, after_special_floats, after_numeric_order, after_bad_arguments, after_in_a_graph;
        Emulator: after_preload;
    }
}

/// Runs `check` on each of the `fixed` lengths and on some random ones, with a random distribution.
fn for_draws(
    rig: &Rig,
    fixed: &[usize],
    check: impl Fn(&mut SmallRng, usize, Distribution) -> Result<()>,
) -> Result<()> {
    let distributions = Vec::from_iter(Distribution::all());
    for seed in 0..fixed.len() + rig.setup.draws as usize / 6 {
        let rng = &mut SmallRng::seed_from_u64(seed as u64);
        let drawn = rng.random_range(0..rig.setup.max_len.clamp(20_000, 600_000));
        let len = fixed.get(seed).copied().unwrap_or(drawn);
        let distribution = distributions[rng.random_range(0..distributions.len())];
        check(rng, len, distribution).with_context(|| format!("{len} of {distribution:?}"))?;
    }
    Ok(())
}

/// Merges the keys before `middle` with the others, after sorting both parts.
pub fn check_merge<K: TestKey, V: Pod>(
    gpu: &Gpu,
    mut keys: Vec<K>,
    middle: usize,
    descending: bool,
) -> Result<()> {
    let compare = |a: &K, b: &K| if descending { b.compare(a) } else { a.compare(b) };
    keys[..middle].sort_by(compare);
    keys[middle..].sort_by(compare);
    let values = noise::<V>(keys.len(), 1);
    let mut pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
    pairs.sort_by(|a, b| compare(&a.0, &b.0));
    let expected: (Vec<K>, Vec<V>) = pairs.into_iter().unzip();

    let (a, b) = (gpu.upload(&keys[..middle])?, gpu.upload(&keys[middle..])?);
    let merge = || if descending { gpu.merge(&a, &b).descending() } else { gpu.merge(&a, &b) };
    holds(&merge().run()?, &expected.0)?;
    let values = gpu.upload(&values)?;
    let found = merge().values(&values.slice(..middle)?, &values.slice(middle..)?).run()?;
    holds(&found.0, &expected.0).and(holds(&found.1, &expected.1)).context(K::NAME)
}

fn after_merges(rig @ Rig { gpu, .. }: &Rig) -> Result<()> {
    for_draws(rig, &[0, 1, 2, 33, 3328, 4864, 4865], |rng, len, keys| {
        let middle = [0, len, len / 2, rng.random_range(0..=len)][rng.random_range(0..6).min(3)];
        let (seed, descending) = (rng.next_u64(), rng.random());
        check_merge::<i8, u32>(gpu, keys.generate(len, seed), middle, descending)?;
        check_merge::<half::f16, [u8; 3]>(gpu, keys.generate(len, seed), len / 2, !descending)?;
        check_merge::<f32, [u64; 2]>(gpu, keys.generate(len, seed), middle, !descending)?;
        check_merge::<u64, u16>(gpu, keys.generate(len, seed), len - middle, descending)?;
        check_merge::<i128, ()>(gpu, keys.generate(len, seed), middle, descending)
    })?;
    check_merge::<u32, [u128; 64]>(gpu, noise(300, 1), 100, false)?;
    // With more than 256 tiles, several blocks find the cuts.
    check_merge::<u128, u8>(gpu, noise(470_000, 1), 200_001, false)
}

/// The emulator checks every access.
fn after_merges_of_unsorted_keys(rig @ Rig { gpu, .. }: &Rig) -> Result<()> {
    for_draws(rig, &[9, 30_000], |rng, len, _| {
        let (keys, middle) = (noise::<u64>(len, rng.next_u64()), rng.random_range(0..=len));
        let (a, b) = (gpu.upload(&keys[..middle])?, gpu.upload(&keys[middle..])?);
        let ((merged, values), all) = (gpu.merge(&a, &b).values(&a, &b).run()?, sorted(&keys));
        let merged = merged.to_vec()?;
        ensure!(merged.iter().all(|key| all.binary_search(key).is_ok()));
        holds(&values, &merged)
    })
}

fn check_upper_bounds<K: TestKey>(gpu: &Gpu, keys: &[K]) -> Result<()> {
    let ends = [0, u128::MAX].map(K::of_rank);
    let values = [&keys[..keys.len().min(300)], &noise(100, 2), &ends].concat();
    let (mut keys, needles) = (sorted(keys), gpu.upload(&values)?);
    let bound = |value| keys.partition_point(|key| key.compare(value).is_le()) as u32;
    let found = gpu.upper_bound(&gpu.upload(&keys)?, &needles).run()?;
    holds(&found, &Vec::from_iter(values.iter().map(bound)))?;

    keys.reverse();
    let bound = |value| keys.partition_point(|key| key.compare(value).is_ge()) as u64;
    let found = gpu.upper_bound(&gpu.upload(&keys)?, &needles).descending().run()?;
    holds(&found, &Vec::from_iter(values.iter().map(bound))).context(K::NAME)
}

fn after_upper_bounds(rig: &Rig) -> Result<()> {
    for_draws(rig, &[0, 1], |_, len, keys| {
        let _: [(); 5] = for_each_key!(K in u8, i16, f32, f64, u128 => {
            check_upper_bounds::<K>(&rig.gpu, &keys.generate(len, 1))?
        });
        Ok(())
    })
}

fn after_searches_of_rows(Rig { gpu, .. }: &Rig) -> Result<()> {
    for (rows, width, each) in
        [(0, 0, 0), (0, 9, 0), (1, 9, 5), (3, 4, 0), (700, 1, 1), (9, 70, 301)]
    {
        let (mut keys, values) = (noise::<i8>(rows * width, 1), noise::<i8>(rows * each, 2));
        keys.chunks_mut(width.max(1)).for_each(<[i8]>::sort);
        let bounds = |len: usize, is_before: fn(&i8, &i8) -> bool| {
            let row = |i| &keys[i / each * width..][..len];
            let bound = |(i, value)| row(i).partition_point(|key| is_before(key, value)) as u32;
            Vec::from_iter(values.iter().enumerate().map(bound))
        };
        let (keys, values) = (gpu.upload(&keys)?, gpu.upload(&values)?);
        holds(&gpu.lower_bound(&keys, &values).rows(width).run()?, &bounds(width, i8::lt))?;
        let half = gpu.upload(&[width as u32 / 2])?;
        let found = gpu.upper_bound(&keys, &values).rows(width).len_from(&half).run()?;
        holds(&found, &bounds(width / 2, i8::le))?;
    }
    Ok(())
}

pub fn check_unique<K: TestKey, I: Index + TestKey>(gpu: &Gpu, keys: &[K]) -> Result<()> {
    let (in_order, integer) = (sorted(keys), |number: usize| I::of_bits(number as u128));
    let runs = in_order.chunk_by(|a, b| a.bits() == b.bits());
    let (distinct, mut counts): (Vec<K>, Vec<I>) =
        runs.map(|run| (run[0], integer(run.len()))).unzip();
    counts.resize(keys.len(), integer(0));
    let index = |key| integer(distinct.partition_point(|other| other.compare(key).is_lt()));

    let input = gpu.upload(keys)?;
    let mut found = (gpu.zeros::<I>(keys.len())?, gpu.upload(&noise::<I>(keys.len(), 1))?);
    holds(&gpu.unique(&input).run()?, &distinct)?;
    holds(&gpu.unique(&input).counts(&mut found.0).inverse(&mut found.1).run()?, &distinct)?;
    holds(&found.0, &counts).context("counts")?;
    holds(&found.1, &Vec::from_iter(keys.iter().map(index))).context("inverse")?;
    holds(&input, keys)
}

fn after_uniques(rig @ Rig { gpu, .. }: &Rig) -> Result<()> {
    for_draws(rig, &[0, 1, 2, 33, 8193], |rng, len, keys| match rng.random_range(0..3) {
        0 => check_unique::<f32, i64>(gpu, &keys.generate(len, 1)),
        1 => check_unique::<i64, i32>(gpu, &keys.generate(len, 1)),
        _ => check_unique::<half::bf16, u32>(gpu, &keys.generate(len, 1)),
    })?;
    check_unique::<i8, u64>(gpu, &noise(9000, 1))?;
    check_unique::<u128, u32>(gpu, &Distribution::Zipf.generate(5000, 1))
}

/// A number whose sums do not depend on the order of their terms.
pub trait Exact: Number + TestKey {
    /// Any integers, or floats that are small whole numbers.
    fn terms(len: usize, seed: u64) -> Vec<Self>;
    fn plus(self, other: Self) -> Self;
}

macro_rules! exact {
    ($($integer:ty),*; $($float:ty),*) => {
        $(impl Exact for $integer {
            fn terms(len: usize, seed: u64) -> Vec<Self> {
                noise(len, seed)
            }

            fn plus(self, other: Self) -> Self {
                self.wrapping_add(other)
            }
        })*
        $(impl Exact for $float {
            fn terms(len: usize, seed: u64) -> Vec<Self> {
                noise::<u8>(len, seed).iter().map(|byte| Self::from(byte % 8) - 3.0).collect()
            }

            fn plus(self, other: Self) -> Self {
                self + other
            }
        })*
    };
}
exact!(u32, i32, u64, i64; f32, f64);

/// Ascending offsets from zero to `len`, which are at most `longest` apart and may repeat.
fn offsets(rng: &mut SmallRng, len: usize, longest: usize) -> Vec<usize> {
    let next = |&at: &usize| (at < len).then(|| len.min(at + rng.random_range(0..=longest)));
    std::iter::successors(Some(0), next).collect()
}

/// Keys in runs of up to `longest`. Neighbouring runs may differ in only their top or bottom bit.
fn runs<K: TestKey>(rng: &mut SmallRng, len: usize, longest: usize) -> Vec<K> {
    let key = |run: usize| K::of_bits([0, 1, 1 | 1 << (K::BITS - 1)][run % 3]);
    let offsets = offsets(rng, len, longest);
    let runs = offsets.windows(2).enumerate();
    runs.flat_map(|(run, ends)| std::iter::repeat_n(key(run), ends[1] - ends[0])).collect()
}

pub fn check_reduce_by_key<K: TestKey, V: Exact>(
    gpu: &Gpu,
    keys: &[K],
    aggregate: Aggregate,
) -> Result<()> {
    let len = keys.len();
    let values = if aggregate == Aggregate::Sum { V::terms(len, 1) } else { noise::<V>(len, 1) };
    let combine = |a: V, b: V| match aggregate {
        Aggregate::Sum => a.plus(b),
        Aggregate::Least => std::cmp::min_by(a, b, V::compare),
        _ => std::cmp::max_by(a, b, V::compare),
    };
    let pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
    let reduce =
        |run: &[(K, V)]| (run[0].0, run[1..].iter().fold(run[0].1, |a, b| combine(a, b.1)));
    let expected: (Vec<K>, Vec<V>) =
        pairs.chunk_by(|a, b| a.0.bits() == b.0.bits()).map(reduce).unzip();
    let found = gpu.reduce_by_key(&gpu.upload(keys)?, &gpu.upload(&values)?, aggregate).run()?;
    holds(&found.0, &expected.0)
        .and(holds(&found.1, &expected.1))
        .with_context(|| format!("{aggregate:?} of {} by {}", V::NAME, K::NAME))
}

fn after_reductions_by_key(rig @ Rig { gpu, .. }: &Rig) -> Result<()> {
    use Aggregate::{Greatest, Least, Sum};
    for_draws(rig, &[0, 1, 33, 3328, 4863, 4864, 4865], |rng, len, _| {
        let longest = [1, 30, 900, 30_000][rng.random_range(0..4)];
        check_reduce_by_key::<u32, f32>(gpu, &runs(rng, len, longest), Sum)?;
        check_reduce_by_key::<u8, f64>(gpu, &runs(rng, len, longest), Sum)?;
        check_reduce_by_key::<u128, i64>(gpu, &runs(rng, len, 9), Sum)?;
        check_reduce_by_key::<i16, f32>(gpu, &runs(rng, len, longest), Greatest)?;
        check_reduce_by_key::<f64, i32>(gpu, &runs(rng, len, 5000), Least)?;
        check_reduce_by_key::<f32, u64>(gpu, &runs(rng, len, longest), Greatest)
    })?;
    // One run of more than 32 tiles, so that a look-back may need several windows.
    check_reduce_by_key::<u8, u64>(gpu, &vec![7; rig.setup.max_len.max(250_000)], Sum)
}

pub fn check_scan<T: Exact>(gpu: &Gpu, len: usize, parts: &Parts, inclusive: bool) -> Result<()> {
    let (spans, offsets): (Vec<Range<usize>>, &[usize]) = match parts {
        Parts::Whole => (std::iter::once(0..len).collect(), &[]),
        Parts::Rows(width) => ((0..len).step_by(*width).map(|at| at..at + width).collect(), &[]),
        Parts::Segments(offsets) => (offsets.windows(2).map(|at| at[0]..at[1]).collect(), offsets),
    };
    let (terms, initial, mut expected) = (T::terms(len, 1), T::terms(1, 2)[0], noise::<T>(len, 3));
    let mut sums = gpu.upload(&expected)?;
    for span in spans {
        span.fold(initial, |sum, i| {
            expected[i] = if inclusive { sum.plus(terms[i]) } else { sum };
            sum.plus(terms[i])
        });
    }
    let terms = gpu.upload(&terms)?;
    let offsets = gpu.upload(&Vec::from_iter(offsets.iter().map(|&offset| offset as u32)))?;
    let scan = if inclusive { gpu.inclusive_scan(&terms) } else { gpu.exclusive_scan(&terms) };
    let scan = match parts {
        Parts::Whole => scan,
        Parts::Rows(width) => scan.rows(*width),
        Parts::Segments(_) => scan.segments(&offsets),
    };
    scan.starting_at(initial).run_into(&mut sums)?;
    holds(&sums, &expected).with_context(|| format!("{len} of {}, {parts:?}", T::NAME))
}

fn after_scans_of_spans(rig @ Rig { gpu, .. }: &Rig) -> Result<()> {
    for_draws(rig, &[0, 1, 33, 3840, 7936, 7937], |rng, len, _| {
        let longest = [2, 40, 900, 12_000][rng.random_range(0..4)];
        let (mut offsets, width) = (offsets(rng, len, longest), rng.random_range(1..=longest));
        if offsets.len() > 2 && rng.random() {
            offsets = offsets[1..offsets.len() - 1].to_vec();
        }
        let (rows, segments) = (Parts::Rows(width), Parts::Segments(offsets));
        for (len, parts) in
            [(len, Parts::Whole), (len.next_multiple_of(width), rows), (len, segments)]
        {
            check_scan::<f32>(gpu, len, &parts, rng.random())?;
            check_scan::<f64>(gpu, len, &parts, rng.random())?;
            match rng.random() {
                true => check_scan::<u32>(gpu, len, &parts, rng.random())?,
                false => check_scan::<i64>(gpu, len, &parts, rng.random())?,
            }
        }
        Ok(())
    })?;
    check_scan::<f32>(gpu, 9, &Parts::Segments(vec![4]), true)?;
    check_scan::<f64>(gpu, rig.setup.max_len.max(280_000), &Parts::Whole, true)
}

/// These sums round, and the blocks run in another order each time.
fn after_float_sums_repeat(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = (4 * setup.max_len).max(100_000);
    let terms = Vec::from_iter(noise::<u32>(len, 1).iter().map(|&bits| bits as f32 / 3e9));
    let (buffer, keys) = (gpu.upload(&terms)?, gpu.zeros::<u8>(len)?);
    let sums = || -> Result<Vec<f32>> {
        let total = gpu.reduce_by_key(&keys, &buffer, Aggregate::Sum).run()?.1;
        Ok([gpu.inclusive_scan(&buffer).run()?.to_vec()?, total.to_vec()?].concat())
    };
    let (first, mut exact) = (sums()?, 0.0);
    for (&sum, &term) in first.iter().zip(terms.iter().chain(&[0.0])) {
        exact += f64::from(term);
        ensure!((f64::from(sum) - exact).abs() <= 1e-4 * exact, "{sum}, not {exact}");
    }
    (0..setup.draws / 6).try_for_each(|_| same(&sums()?, &first))
}

/// An infinity or a NaN reaches no other row or run, and no earlier sum.
fn after_special_floats(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (width, mut terms) = (9000, vec![1.0f32; 27_000]);
    (terms[5], terms[width + 5]) = (f32::INFINITY, f32::NAN);
    let (keys, terms) =
        (Vec::from_iter((0..27_000).map(|i| (i / width) as u8)), gpu.upload(&terms)?);
    let sums = gpu.exclusive_scan(&terms).rows(width).run()?.to_vec()?;
    ensure!(sums[5] == 5.0 && sums[6..width].iter().all(|&sum| sum == f32::INFINITY));
    ensure!(sums[width + 5] == 5.0 && sums[width + 6..2 * width].iter().all(|sum| sum.is_nan()));
    ensure!(sums[2 * width..].iter().zip(0u16..).all(|(&sum, i)| sum == f32::from(i)));
    let totals =
        gpu.reduce_by_key(&gpu.upload(&keys)?, &terms, Aggregate::Sum).run()?.1.to_vec()?;
    ensure!(totals[0] == f32::INFINITY && totals[1].is_nan() && totals[2] == 9000.0);
    Ok(())
}

/// Zeros of both signs tie, as do NaNs, and keys keep their bits.
fn after_numeric_order(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (numeric, len) = (FloatOrder::Numeric, 12_000);
    let ranked = [(0u32, -1.0f32), (1, -0.0), (1, 0.0), (2, 2.0), (3, -f32::NAN), (3, f32::NAN)];
    let input =
        Vec::from_iter(noise::<u8>(len, 1).iter().map(|&byte| ranked[usize::from(byte) % 6]));
    let keys = |pairs: &[(u32, f32)]| Vec::from_iter(pairs.iter().map(|pair| pair.1));
    let in_order = |pairs: &[(u32, f32)]| {
        let mut pairs = pairs.to_vec();
        pairs.sort_by_key(|pair| pair.0);
        pairs
    };
    let all = in_order(&input);
    let a = gpu.upload(&keys(&in_order(&input[..5000])))?;
    let b = gpu.upload(&keys(&in_order(&input[5000..])))?;
    let merged = gpu.merge(&a, &b).float_order(numeric).run()?;
    holds(&merged, &keys(&all)).context("merge")?;

    let runs = all.chunk_by(|a, b| a.0 == b.0);
    let (firsts, lengths): (Vec<f32>, Vec<u32>) =
        runs.map(|run| (run[0].1, run.len() as u32)).unzip();
    let (unsorted, mut inverse) = (gpu.upload(&keys(&input))?, gpu.zeros::<u32>(len)?);
    holds(&gpu.unique(&unsorted).float_order(numeric).inverse(&mut inverse).run()?, &firsts)?;
    holds(&inverse, &Vec::from_iter(input.iter().map(|pair| pair.0))).context("inverse")?;
    let ones = gpu.upload(&vec![1u32; len])?;
    let found = gpu.reduce_by_key(&merged, &ones, Aggregate::Sum).float_order(numeric).run()?;
    holds(&found.0, &firsts).and(holds(&found.1, &lengths)).context("reduce_by_key")?;

    let (one_run, values) = (gpu.zeros::<u8>(3)?, gpu.upload(&[1.0, -f64::NAN, 2.0])?);
    let reduce =
        |aggregate| gpu.reduce_by_key(&one_run, &values, aggregate).float_order(numeric).run();
    ensure!(reduce(Aggregate::Greatest)?.1.to_vec()?[0].is_nan());
    holds(&reduce(Aggregate::Least)?.1, &[1.0])
}

fn after_bad_arguments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (four, mut three) = (gpu.upload(&[0u32, 1, 2, 9])?, gpu.upload(&[7u32; 3])?);
    let (mut out, mut one) = (gpu.upload(&[7u32; 4])?, gpu.upload(&[7u32])?);
    fails!(gpu.merge(&four, &one).run_into(&mut out), Error::LengthMismatch { expected: 5, .. });
    fails!(gpu.merge(&four, &one).values(&one, &four).run(), Error::LengthMismatch { .. });
    let huge = gpu.zeros::<[u8; 65_537]>(1)?;
    fails!(gpu.merge(&one, &one).values(&huge, &huge).run(), Error::UnsupportedElement { .. });
    fails!(gpu.unique(&four).counts(&mut three).run(), Error::LengthMismatch { .. });
    fails!(gpu.unique(&four).inverse(&mut three).run(), Error::LengthMismatch { .. });
    fails!(gpu.unique(&four).run_into(&mut three, &mut one), Error::LengthMismatch { .. });
    fails!(gpu.reduce_by_key(&four, &three, Aggregate::Sum).run(), Error::LengthMismatch { .. });
    fails!(
        gpu.reduce_by_key(&four, &four, Aggregate::Sum).run_into(&mut out, &mut three, &mut one),
        Error::LengthMismatch { .. }
    );
    fails!(gpu.upper_bound(&four, &four).rows(3).run::<u32>(), Error::BadWidth { .. });
    fails!(gpu.upper_bound(&four, &three).rows(2).run::<u32>(), Error::LengthMismatch { .. });
    let scan = || gpu.inclusive_scan(&four);
    fails!(scan().rows(3).run_into(&mut out), Error::BadWidth { .. });
    fails!(scan().rows(0).run_into(&mut out), Error::BadWidth { .. });
    fails!(scan().rows(2).segments(&one).run_into(&mut out), Error::ConflictingOptions { .. });
    fails!(scan().segments(&gpu.zeros::<u32>(0)?).run(), Error::LengthMismatch { .. });
    // SAFETY: this is refused.
    let too_many = unsafe { RawSlice::<f32>::new(1 << 40, 1 << 32) };
    fails!(gpu.inclusive_scan(&too_many).rows(2).run(), Error::TooLong { .. });

    for offsets in [&[0u64, 3, 2][..], &[0, 2, 5], &[5], &[0, 1 << 32]] {
        scan().segments(&gpu.upload(offsets)?).run_into(&mut out)?;
        fails!(gpu.wait(), Error::BadOffsets);
    }
    scan().segments(&gpu.upload(&[-1i32, 2])?).run_into(&mut out)?;
    fails!(gpu.wait(), Error::BadOffsets);
    holds(&out, &[7; 4]).and(holds(&three, &[7; 3])).and(holds(&one, &[7]))
}

/// A replay finds the scratch as the one before left it.
fn after_in_a_graph(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (a, b) = (gpu.upload(&[1u32, 3, 3])?, gpu.upload(&[1u32, 2])?);
    let offsets = gpu.upload(&[0u32, 2, 5])?;
    let five = || gpu.zeros::<u32>(5);
    let buffers = [five()?, five()?, five()?, five()?, five()?, gpu.zeros(1)?];
    let mut graph = gpu.capture(buffers, |gpu, [merged, keys, totals, sums, inverse, count]| {
        gpu.merge(&a, &b).run_into(merged)?;
        gpu.reduce_by_key(merged, merged, Aggregate::Sum).run_into(keys, totals, count)?;
        gpu.inclusive_scan(merged).segments(&offsets).run_into(sums)?;
        gpu.unique(sums).inverse(inverse).run_into(keys, count)
    })?;
    graph.replay().and_then(|()| graph.replay())?;
    let expected: [&[u32]; 6] = [
        &[1, 1, 2, 3, 3],
        &[1, 2, 5, 8, 0],
        &[2, 2, 6, 0, 0],
        &[1, 2, 2, 5, 8],
        &[0, 1, 1, 2, 3],
        &[4],
    ];
    graph.buffers().iter().zip(expected).try_for_each(|(found, expected)| holds(found, expected))
}

/// `reserve` loads the kernels of a call without running it, so the buffers need not exist.
fn check_preload<K: TestKey>() -> Result<()> {
    let gpu = &shipped_tuning(&Gpu::emulated());
    let kernels = tuning::for_device(shared_memory(gpu)).kernels();
    let loaded = || kernels.iter().filter(|k| is_loaded(gpu, k)).count();
    gpu.preload::<K>()?;
    let preloaded = loaded();
    ensure!(preloaded < kernels.len(), "kernels for other keys were loaded");
    for width in [1, 7, 50, 1000, 4000, 9000, 20_000, 151_936, 1 << 22] {
        for len in [width, 8 * width, 300 * width] {
            // SAFETY: nothing is run.
            let (mut keys, mut bytes, mut wide, offsets) = unsafe {
                let (keys, bytes) =
                    (RawSlice::<K>::new(1 << 40, len), RawSlice::<u8>::new(2 << 40, len));
                (
                    keys,
                    bytes,
                    RawSlice::<[u32; 5]>::new(3 << 40, len),
                    RawSlice::<u32>::new(4 << 40, 99),
                )
            };
            // SAFETY: as above.
            let scratch = &mut unsafe { RawSlice::<u8>::new(5 << 40, 1 << 39) };
            gpu.sort(&mut keys).scratch(scratch).reserve()?;
            gpu.sort(&mut keys).algorithm(Algorithm::TwoBit).scratch(scratch).reserve()?;
            gpu.sort(&mut keys).values(&mut bytes).rows(width).scratch(scratch).reserve()?;
            gpu.sort(&mut keys).values(&mut wide).segments(&offsets).scratch(scratch).reserve()?;
            gpu.argsort(&keys).rows(width).scratch(scratch).reserve::<u64>()?;
            gpu.top_k(&keys, width.min(40)).rows(width).scratch(scratch).reserve()?;
            gpu.top_k(&keys, len / 20 + 1).scratch(scratch).reserve()?;
            gpu.sort(&mut keys).float_order(FloatOrder::Numeric).scratch(scratch).reserve()?;
            gpu.unique(&keys).scratch(scratch).reserve()?;
            gpu.merge(&keys, &keys).scratch(scratch).reserve()?;
            ensure!(loaded() == preloaded, "{len} of {} in rows of {width}", K::NAME);
        }
    }
    Ok(())
}

fn after_preload(_: &Rig) -> Result<()> {
    let _: [(); 5] = for_each_key!(K in i8, half::bf16, f32, u64, u128 => check_preload::<K>()?);
    // The five widths together must leave no kernel out, or `preload` lacks a list of families.
    let gpu = &Gpu::emulated();
    let _: [(); 5] = for_each_key!(K in u8, u16, u32, u64, u128 => gpu.preload::<K>()?);
    for kernel in tuning::for_device(shared_memory(gpu)).kernels() {
        ensure!(is_loaded(gpu, kernel), "{} was not preloaded", kernel.module());
    }
    Ok(())
}
