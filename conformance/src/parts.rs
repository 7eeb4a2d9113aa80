//! The paths for billions of keys, under tunings with which a few thousand reach them.

use anyhow::{Result, ensure};
use gpusort::internals::{Tuning, launches, tune};
use gpusort::{Algorithm, Gpu};
use gpusort_inputs::{Distribution, for_each_key};

use super::check::{Trial, holds, noise, sorted};
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: parts_of_any_distribution, parts_with_any_option, parts_that_overflow, radix_pass_in_portions;
        Backend: repeated_keys_fit_their_parts;
    }
}

/// The tests give each part a lot of slack, so a longer input would exceed the bound on scratch.
const MAX_LEN: usize = 100_000;

/// `tuning`, but dividing any input that is longer than a block into as many parts as it fills blocks.
pub const fn in_parts(tuning: Tuning) -> Tuning {
    Tuning {
        partition_above: 1,
        part_blocks: 1,
        part_samples: 256,
        part_slack: 2000,
        quick_block: &[],
        one_block: &[],
        ..tuning
    }
}

fn tuned(rig: &Rig, tuning: Tuning) -> Gpu {
    // SAFETY: these tunings only leave out families, or change thresholds that are safe at any value.
    unsafe { tune(&rig.gpu, Box::leak(Box::new(tuning))) }
}

/// A length, and a device that divides so many keys into about five parts.
fn divided(rig: &Rig) -> Result<(Gpu, usize)> {
    let (tuning, len) = (in_parts(*rig.setup.tuning), rig.setup.max_len.min(MAX_LEN));
    let blocks =
        len as u32 / tuning.adaptive.iter().map(|each| each.finish.tile).max().unwrap_or(1);
    let gpu = tuned(rig, Tuning { part_blocks: blocks.div_ceil(5), ..tuning });
    let modules = launches(&gpu.sort(&mut gpu.zeros::<u32>(len)?))?;
    ensure!(modules.iter().any(|module| module.starts_with("partition")), "{modules:?}");
    Ok((gpu, len))
}

fn parts_of_any_distribution(rig: &Rig) -> Result<()> {
    let (gpu, len) = divided(rig)?;
    Distribution::all().try_for_each(|distribution| {
        let trial = Trial::of(len, distribution);
        trial.sort::<u32, ()>(&gpu).and(trial.sort::<u64, u32>(&gpu))
    })
}

fn parts_with_any_option(rig: &Rig) -> Result<()> {
    let (gpu, len) = divided(rig)?;
    let trial = Trial { offset: 1, descending: true, ..Trial::of(len - 3, Distribution::Zipf) };
    let _: [(); 3] = for_each_key!(K in f32, i64, u128 => {
        trial.sort::<K, ()>(&gpu)?;
        trial.argsort::<K, u64>(&gpu)?
    });
    trial.sort::<u32, [u8; 3]>(&gpu).and(trial.sort::<u32, [u32; 3]>(&gpu))?;
    Trial { bits: Some(3..25), ..trial.clone() }.sort::<u32, ()>(&gpu)?;
    [0, 1, len as u32 / 2].into_iter().try_for_each(|device_len| {
        let trial = Trial { device_len: Some(device_len), ..trial.clone() };
        trial.sort::<u32, ()>(&gpu).and(trial.argsort::<u32, u32>(&gpu))
    })
}

/// Sorts `keys`, and returns whether that was left to the radix sort. Its length is the first word of
/// the scratch.
fn overflows(gpu: &Gpu, input: &[u32]) -> Result<bool> {
    let mut keys = gpu.upload(input)?;
    let mut scratch = gpu.zeros::<u8>(gpu.sort(&mut keys).scratch_bytes()?)?;
    gpu.sort(&mut keys).scratch(&mut scratch).run()?;
    holds(&keys, &sorted(input))?;
    Ok(scratch.slice(..8)?.to_vec()? != [0; 8])
}

fn repeated_keys_fit_their_parts(rig: &Rig) -> Result<()> {
    let (gpu, len) = divided(rig)?;
    for common in [0, 7, u32::MAX] {
        let keys = Vec::from_iter((0..len as u32).map(|i| if i % 99 == 5 { !i } else { common }));
        ensure!(!overflows(&gpu, &keys)?, "mostly {common}");
        let (mut sorted, mut values) =
            (gpu.upload(&keys)?, gpu.upload(&Vec::from_iter(0..len as u32))?);
        gpu.sort(&mut sorted).values(&mut values).run()?;
        let mut order = Vec::from_iter(0..len as u32);
        order.sort_by_key(|&index| keys[index as usize]);
        holds(&values, &order)?;
    }
    Ok(())
}

/// With one sample for each part and no slack, some part nearly always overflows.
fn parts_that_overflow(rig: &Rig) -> Result<()> {
    let tuning = Tuning { part_samples: 1, part_slack: 0, ..in_parts(*rig.setup.tuning) };
    let (gpu, trial) = (tuned(rig, tuning), Trial::of(rig.setup.max_len, Distribution::Uniform));
    ensure!(overflows(&gpu, &noise(trial.len, 1))?);
    trial.sort::<u64, u16>(&gpu)?;
    let short = Trial { bits: Some(0..24), device_len: Some(trial.len as u32 - 9), ..trial };
    short.sort::<u32, u32>(&gpu).and(short.argsort::<u32, u32>(&gpu))
}

fn radix_pass_in_portions(rig: &Rig) -> Result<()> {
    let (gpu, len) =
        (tuned(rig, Tuning { look_back_bytes: 0, ..*rig.setup.tuning }), rig.setup.max_len);
    let modules = launches(&gpu.sort(&mut gpu.zeros::<u8>(len)?).algorithm(Algorithm::EightBit))?;
    ensure!(modules.iter().filter(|module| module.contains("pass")).count() > 1, "{modules:?}");
    [None, Some(len as u32 / 3)].into_iter().try_for_each(|device_len| {
        let trial = Trial {
            algorithm: Algorithm::EightBit,
            device_len,
            ..Trial::of(len, Distribution::Uniform)
        };
        trial.sort::<u8, ()>(&gpu).and(trial.sort::<u8, u8>(&gpu)).and(trial.sort::<u16, ()>(&gpu))
    })
}
