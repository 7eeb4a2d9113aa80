//! `i32` and `i64` as indices, offsets, lengths and counts.

use anyhow::{Result, ensure};
use gpusort::{Buffer, Error, Gpu, Index, RawSlice};
use gpusort_inputs::{Distribution, TestKey};

use super::check::{Trial, holds, same};
use super::errors::fails;
use super::{Case, Rig, cases, primitives};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: signed_indices, signed_negatives, signed_too_narrow;
        WholeGpu: signed_negative_in_a_huge_buffer;
    }
}

fn of<I: TestKey>(numbers: &[i64]) -> Vec<I> {
    numbers.iter().map(|&number| I::of_bits(number as u128)).collect()
}

fn signed_indices(Rig { gpu, setup }: &Rig) -> Result<()> {
    fn check<I: Index + TestKey>(gpu: &Gpu, len: usize) -> Result<()> {
        Trial::of(len, Distribution::Zipf).argsort::<f32, I>(gpu)?;
        primitives::check_scatters::<u32, I, u8>(gpu, 500)?;
        primitives::check_runs::<u8, I>(gpu, b"aabccc")?;

        let (keys, offsets) = (gpu.upload(b"fedcba")?, of::<I>(&[0, 3, 5]));
        let order: Buffer<i64> = gpu.argsort(&keys).segments(&gpu.upload(&offsets)?).run()?;
        holds(&order, &[2, 1, 0, 1, 0, 0])?;
        let on_host = gpu.argsort_host(b"fedcba").segments(&offsets).run::<I>()?;
        same(&on_host, &of(&[2, 1, 0, 1, 0, 0]))?;
        holds(&gpu.top_k(&keys, 2).smallest().run::<I>()?.1, &of(&[5, 4]))?;
        holds(&gpu.argsort_columns().ascending(&keys).run::<I>()?, &of(&[5, 4, 3, 2, 1, 0]))?;

        let (mut kept, mut count) = (gpu.upload(b"------")?, gpu.zeros::<I>(1)?);
        gpu.select(&keys, &gpu.upload(&[1u8, 0, 1, 1, 0, 0])?).run_into(&mut kept, &mut count)?;
        gpu.sort(&mut kept).len_from(&count).run()?;
        holds(&kept, b"cdf---")?;
        let bounds = gpu.lower_bound(&kept, &keys).len_from(&count).run::<I>()?;
        holds(&bounds, &of(&[2, 2, 1, 0, 0, 0]))
    }
    check::<i32>(gpu, setup.max_len).and(check::<i64>(gpu, setup.max_len))
}

pub fn signed_negatives(Rig { gpu, .. }: &Rig) -> Result<()> {
    fn check<I: Index + TestKey>(gpu: &Gpu, negative: i64) -> Result<()> {
        let (mut keys, mut word) = (gpu.upload(b"dcba")?, gpu.upload(b"--")?);
        let indices = gpu.upload(&of::<I>(&[negative, 1]))?;
        gpu.gather(&keys, &indices).run_into(&mut word)?;
        fails!(gpu.wait(), Error::IndexOutOfRange);
        holds(&word, b"-c")?;

        for offsets in [[negative, 4], [0, negative], [negative, negative]].map(|o| of::<I>(&o)) {
            gpu.sort(&mut keys).segments(&gpu.upload(&offsets)?).run()?;
            fails!(gpu.wait(), Error::BadOffsets);
            fails!(gpu.sort_host(&mut [2, 1, 4, 3]).segments(&offsets).run(), Error::BadOffsets);
        }

        let (len, zeros) = (gpu.upload(&of::<I>(&[negative]))?, gpu.zeros::<I>(2)?);
        gpu.sort(&mut keys).len_from(&len).run()?;
        fails!(gpu.wait(), Error::IndexOutOfRange);
        gpu.gather(&keys, &zeros).len_from(&len).run_into(&mut word)?;
        fails!(gpu.wait(), Error::IndexOutOfRange);
        let bounds = gpu.lower_bound(&keys, &word).len_from(&len).run::<I>()?;
        fails!(gpu.wait(), Error::IndexOutOfRange);
        holds(&bounds, &of(&[0, 0])).and(holds(&word, b"-c")).and(holds(&keys, b"dcba"))
    }
    [-1, i32::MIN.into()].into_iter().try_for_each(|negative| check::<i32>(gpu, negative))?;
    [-1, -1 << 32, i64::MIN].into_iter().try_for_each(|negative| check::<i64>(gpu, negative))
}

/// Read as unsigned, `i32::MIN` is the index of this buffer's last element.
fn signed_negative_in_a_huge_buffer(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (source, mut word) = (gpu.zeros::<u8>((1 << 31) + 1)?, gpu.upload(b"--")?);
    gpu.gather(&source, &gpu.upload(&[i32::MIN, i32::MAX])?).run_into(&mut word)?;
    fails!(gpu.wait(), Error::IndexOutOfRange);
    holds(&word, b"-\0")
}

fn signed_too_narrow(Rig { gpu, .. }: &Rig) -> Result<()> {
    // SAFETY: these are only planned for.
    let keys = |len| unsafe { RawSlice::<u8>::new(1 << 40, len) };
    let (fits, too_long, offsets) = (keys(1 << 31), keys((1 << 31) + 1), gpu.upload(&[0i32, 1])?);
    ensure!(gpu.argsort(&fits).scratch_bytes::<i32>()? > 0);
    ensure!(gpu.argsort(&too_long).scratch_bytes::<i64>()? > 0);
    fails!(gpu.argsort(&too_long).scratch_bytes::<i32>(), Error::IndexTooNarrow { .. });
    let segments = gpu.argsort(&fits).segments(&offsets);
    fails!(segments.scratch_bytes::<u32>(), Error::IndexTooNarrow { .. });
    fails!(gpu.lower_bound(&fits, &keys(0)).run::<i32>(), Error::IndexTooNarrow { .. });
    Ok(())
}
