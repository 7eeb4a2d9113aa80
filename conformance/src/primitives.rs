//! Scans, totals, scatters, selections and searches.

use anyhow::{Context, Result, ensure};
use bytemuck::Pod;
use gpusort::{Addend, Error, Flag, Gpu, RawSlice};
use gpusort_inputs::{Distribution, TestKey, for_each_key};

use super::check::{holds, noise, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: scans_and_sums, counts_and_order, scatters, selections, runs, lower_bounds,
            selection_feeds_a_sort, bad_primitive_arguments;
        Gpu: scans_beside_other_work;
    }
}

/// Around the tiles, and enough of those for a look-back of more than a warp.
fn lengths(rig: &Rig) -> [usize; 7] {
    [0, 1, 33, 4096, 8192, 8193, rig.setup.max_len.max(20_000)]
}

/// The wrapping sum before each term, and after the last.
fn sums<T: TestKey>(initial: T, terms: &[T]) -> Vec<T> {
    let mut sums = vec![initial];
    terms.iter().for_each(|term| sums.push(T::of_bits(sums[sums.len() - 1].bits() + term.bits())));
    sums
}

pub fn check_scans<T: Addend + TestKey>(gpu: &Gpu, len: usize, seed: u64) -> Result<()> {
    let terms = noise::<T>(len + 1, seed);
    let (buffer, initial) = (gpu.upload(&terms)?, terms[0]);
    let (view, expected) = (buffer.slice(1..)?, sums(initial, &terms[1..]));
    holds(&gpu.exclusive_scan(&view).starting_at(initial).run()?, &expected[..len])?;
    holds(&gpu.inclusive_scan(&buffer).run()?, &expected)?;
    ensure!(gpu.sum(&buffer).run()?.bits() == expected[len].bits());
    Ok(())
}

fn scans_and_sums(rig: &Rig) -> Result<()> {
    for len in lengths(rig) {
        let _: [(); 2] = for_each_key!(T in u32, i64 => {
            check_scans::<T>(&rig.gpu, len, 1).with_context(|| format!("{len} of {}", T::NAME))?
        });
    }
    ensure!(rig.gpu.sum(&rig.gpu.zeros::<i32>(0)?).run()? == 0);
    check_scans::<u64>(&rig.gpu, 150_000, 2)
}

/// A look-back must never take a word of an earlier scan for its own.
fn scans_beside_other_work(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (other, len) = (gpu.new_stream()?, setup.max_len / 8);
    let inputs = [1, 2].map(|seed| noise::<u64>(len, seed));
    let terms = [gpu.upload(&inputs[0])?, gpu.upload(&inputs[1])?];
    let (mut busy, mut results, rounds) =
        (other.upload(&inputs[0])?, gpu.zeros(len)?, 250 * setup.draws as usize);
    let mut checksums = gpu.zeros::<u64>(rounds)?;
    for round in 0..rounds {
        other.sort(&mut busy).bits(round as u32 % 40..64).run()?;
        gpu.inclusive_scan(&terms[round % 2]).run_into(&mut results)?;
        gpu.sum(&results).run_into(&mut checksums.slice_mut(round..=round)?)?;
    }
    let expected = inputs.map(|terms| sums(0, &sums(0, &terms))[len + 1]);
    holds(&checksums, &Vec::from_iter(expected.into_iter().cycle().take(rounds)))
}

pub fn check_counts<K: TestKey>(gpu: &Gpu, len: usize) -> Result<()> {
    let mut keys = Distribution::Distinct256.generate::<K>(len, 1);
    let (buffer, mut breaks) = (gpu.upload(&keys)?, gpu.upload(&[7])?);
    let needle = keys.last().copied().unwrap_or(K::zeroed());
    let count = keys.iter().filter(|key| key.bits() == needle.bits()).count();
    ensure!(gpu.count(&buffer, needle).run()? == count as u64);
    gpu.is_sorted(&buffer).run_into(&mut breaks)?;
    holds(
        &breaks,
        &[keys.windows(2).filter(|pair| pair[1].compare(&pair[0]).is_lt()).count() as u64],
    )?;

    keys = sorted(&keys);
    let buffer = gpu.upload(&keys)?;
    ensure!(
        gpu.is_sorted(&buffer).run()? && gpu.is_sorted(&buffer).descending().run()? == (len < 2)
    );
    Ok(())
}

fn counts_and_order(rig: &Rig) -> Result<()> {
    for len in lengths(rig) {
        let _: [(); 5] = for_each_key!(K in i8, half::f16, f32, u64, i128 => {
            check_counts::<K>(&rig.gpu, len).with_context(|| format!("{len} of {}", K::NAME))?
        });
    }
    Ok(())
}

/// Flags that are set with a chance of `eighths / 8`, some by their top bit alone.
fn flags<F: TestKey>(len: usize, eighths: u8) -> Vec<F> {
    let flag = |&byte: &u8| {
        F::of_bits(u128::from(byte % 8 < eighths) << (u32::from(byte / 128) * (F::BITS - 1)))
    };
    noise::<u8>(len, 9).iter().map(flag).collect()
}

pub fn check_scatters<T: Pod, I: gpusort::Index + TestKey, F: Flag + TestKey>(
    gpu: &Gpu,
    len: usize,
) -> Result<()> {
    let (source, before, flags) =
        (noise::<T>(len, 1), noise::<T>(2 * len + 1, 2), flags::<F>(len, 4));
    let target = |i: usize| i * 2 % len + usize::from(2 * i >= len) * (len + 1);
    let mut indices = Vec::from_iter((0..len).map(|i| I::of_bits(target(i) as u128)));
    let (buffer, mut to, mut expected) =
        (gpu.upload(&source)?, gpu.upload(&before)?, before.clone());
    gpu.scatter(&buffer, &gpu.upload(&indices)?)
        .len_from(&gpu.upload(&[len as u32 - 1])?)
        .run_into(&mut to)?;
    (0..len - 1).for_each(|i| expected[target(i)] = source[i]);
    holds(&to, &expected)?;

    (to, expected) = (gpu.upload(&before)?, before);
    for i in 0..len {
        match flags[i].bits() {
            0 => indices[i] = I::of_bits(u128::MAX),
            _ => expected[target(i)] = source[i],
        }
    }
    gpu.scatter_if(&buffer, &gpu.upload(&indices)?, &gpu.upload(&flags)?).run_into(&mut to)?;
    holds(&to, &expected)
}

fn scatters(Rig { gpu, setup }: &Rig) -> Result<()> {
    let mut one = gpu.upload(&[0u8])?;
    gpu.scatter(&gpu.upload(&[7; 5000])?, &gpu.zeros::<u32>(5000)?).run_into(&mut one)?;
    holds(&one, &[7])?;
    check_scatters::<u32, u32, u32>(gpu, setup.max_len)?;
    check_scatters::<[u8; 3], u64, i8>(gpu, 1025)?;
    check_scatters::<[u64; 128], u32, u64>(gpu, 50)?;
    check_scatters::<u16, u64, u16>(gpu, 1)
}

pub fn check_selection<T: Pod, F: Flag + TestKey>(
    gpu: &Gpu,
    len: usize,
    eighths: u8,
) -> Result<()> {
    let (source, flags) = (noise::<T>(len + 1, 1), flags::<F>(len, eighths));
    let with = |is_set| {
        source[1..].iter().zip(&flags).filter(move |(_, flag)| (flag.bits() != 0) == is_set)
    };
    let expected: Vec<T> = with(true).chain(with(false)).map(|(&element, _)| element).collect();
    let (buffer, flag_buffer, count) =
        (gpu.upload(&source)?, gpu.upload(&flags)?, with(true).count());
    let (parted, flagged) = gpu.partition(&buffer.slice(1..)?, &flag_buffer).run()?;
    let selected = gpu.select(&buffer.slice(1..)?, &flag_buffer).run()?;
    ensure!(
        flagged == count && selected.len() == count,
        "{flagged} and {} of {len}, not {count}",
        selected.len()
    );
    holds(&parted, &expected).and(holds(&selected, &expected[..count]))
}

fn selections(rig: &Rig) -> Result<()> {
    for (len, eighths) in lengths(rig).into_iter().zip([4, 8, 0, 8, 1, 7, 4]) {
        check_selection::<u32, u8>(&rig.gpu, len, eighths)?;
        check_selection::<[u8; 3], i64>(&rig.gpu, len, 8 - eighths)?;
    }
    check_selection::<(), u16>(&rig.gpu, 100, 4)?;
    check_selection::<[u128; 64], u32>(&rig.gpu, 300, 4)
}

pub fn check_runs<K: TestKey, I: gpusort::Index + TestKey>(gpu: &Gpu, keys: &[K]) -> Result<()> {
    let runs = keys.chunk_by(|a, b| a.bits() == b.bits());
    let (heads, lengths): (Vec<K>, Vec<I>) =
        runs.map(|run| (run[0], I::of_bits(run.len() as u128))).unzip();
    let found = gpu.run_length_encode(&gpu.upload(keys)?).run()?;
    holds(&found.0, &heads).and(holds(&found.1, &lengths))
}

fn runs(rig: &Rig) -> Result<()> {
    for len in lengths(rig) {
        check_runs::<f32, u32>(&rig.gpu, &sorted(&Distribution::Zipf.generate(len, 1)))?;
        check_runs::<u8, u64>(&rig.gpu, &Distribution::And3.generate(len, 1))?;
        check_runs::<u128, u32>(&rig.gpu, &vec![0; len])?;
    }
    Ok(())
}

pub fn check_lower_bounds<K: TestKey>(gpu: &Gpu, len: usize) -> Result<()> {
    let mut keys = sorted(&Distribution::Zipf.generate::<K>(len, 1));
    let values = [&keys[..len.min(700)], &noise(700, 2), &[0, u128::MAX].map(K::of_rank)].concat();
    let needles = gpu.upload(&values)?;
    let before = |value| keys.partition_point(|key| key.compare(value).is_lt()) as u32;
    holds(
        &gpu.lower_bound(&gpu.upload(&keys)?, &needles).run()?,
        &Vec::from_iter(values.iter().map(before)),
    )?;

    keys.reverse();
    let before = |value| keys[..len / 2].partition_point(|key| key.compare(value).is_gt()) as u64;
    let (buffer, half) = (gpu.upload(&keys)?, gpu.upload(&[len as u32 / 2])?);
    let found = gpu.lower_bound(&buffer, &needles).descending().len_from(&half).run()?;
    holds(&found, &Vec::from_iter(values.iter().map(before)))
}

fn lower_bounds(rig: &Rig) -> Result<()> {
    for len in lengths(rig) {
        let _: [(); 5] =
            for_each_key!(K in u8, i16, f32, f64, u128 => check_lower_bounds::<K>(&rig.gpu, len)?);
    }
    Ok(())
}

/// The count stays on the device, so the whole chain can be captured.
fn selection_feeds_a_sort(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, flags) = (gpu.upload(&[5, 4, 3, 2, 1])?, gpu.upload(&[1u8, 0, 1, 1, 0])?);
    let mut graph =
        gpu.capture((gpu.upload(&[9; 5])?, gpu.zeros::<u32>(1)?), |gpu, (kept, count)| {
            gpu.select(&keys, &flags).run_into(kept, count)?;
            gpu.sort(kept).len_from(count).run()
        })?;
    graph.replay()?;
    fails!(gpu.capture((), |gpu, ()| gpu.sum(&keys).run().map(drop)), Error::Capture { .. });
    holds(&graph.buffers().0, &[2, 3, 5, 9, 9])
}

fn bad_primitive_arguments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (four, mut three, mut one) =
        (gpu.upload(&[1u32, 0, 9, 2])?, gpu.upload(&[7u32; 3])?, gpu.zeros::<u32>(1)?);
    fails!(gpu.exclusive_scan(&four).run_into(&mut three), Error::LengthMismatch { .. });
    fails!(gpu.sum(&four).run_into(&mut three), Error::LengthMismatch { expected: 1, .. });
    fails!(gpu.select(&four, &three).run(), Error::LengthMismatch { .. });
    fails!(
        gpu.partition(&four, &four).run_into(&mut three, &mut one),
        Error::LengthMismatch { .. }
    );
    fails!(gpu.scatter(&four, &one).run_into(&mut three), Error::LengthMismatch { .. });
    fails!(gpu.scatter_if(&four, &four, &one).run_into(&mut three), Error::LengthMismatch { .. });
    fails!(gpu.lower_bound(&four, &four).run_into(&mut three), Error::LengthMismatch { .. });
    fails!(
        gpu.select(&gpu.zeros::<[u8; 65_537]>(1)?, &one).run(),
        Error::UnsupportedElement { .. }
    );
    // SAFETY: this is refused.
    let too_many = unsafe { RawSlice::<u32>::new(1 << 40, 1 << 32) };
    fails!(gpu.lower_bound(&too_many, &one).run::<u32>(), Error::IndexTooNarrow { .. });
    holds(&three, &[7; 3])?;

    gpu.scatter(&four, &four).run_into(&mut three)?;
    fails!(gpu.wait(), Error::IndexOutOfRange);
    holds(&three, &[0, 1, 2])
}
