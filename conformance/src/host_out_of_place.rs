//! Sorts of host memory into another slice, and sorts that the caller cancels.

use anyhow::{Result, ensure};
use gpusort::Error;

use super::check::{noise, same, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: host_sort_into_another_slice, host_sort_cancelled_at_each_step;
    }
}

/// Enough for chunks of a few thousand keys.
const LIMIT: usize = 200_000;

fn host_sort_into_another_slice(Rig { gpu, .. }: &Rig) -> Result<()> {
    // These reach the CPU's sort, one batch, and chunks.
    for (len, limit) in [(10, usize::MAX), (6000, usize::MAX), (40_000, LIMIT)] {
        let keys = noise::<u64>(len, 1);
        let sort = || gpu.sorted_host(&keys).device_memory_limit(limit);
        let expected = sorted(&keys);
        same(&sort().run()?, &expected)?;
        let reversed = Vec::from_iter(expected.iter().rev().copied());
        same(&gpu.sorted_host(&reversed).run()?, &expected)?;
        same(&sort().rows(len / 2).run()?, &Vec::from_iter(keys.chunks(len / 2).flat_map(sorted)))?;

        let (mut output, mut expected) = (vec![7; len], vec![7; len]);
        sort().segments(&[2, len as u32 - 1]).run_into(&mut output)?;
        expected[2..len - 1].copy_from_slice(&sorted(&keys[2..len - 1]));
        same(&output, &expected)?;
        fails!(sort().run_into(&mut output[1..]), Error::LengthMismatch { .. });
    }
    Ok(())
}

fn host_sort_cancelled_at_each_step(Rig { gpu, .. }: &Rig) -> Result<()> {
    let input = noise::<u64>(20_000, 2);
    for allowed in 0.. {
        let (mut keys, mut values, mut asked) = (input.clone(), input.clone(), 0);
        let sort = gpu.sort_host(&mut keys).values(&mut values).device_memory_limit(2 * LIMIT);
        let is_cancelled = || {
            asked += 1;
            asked > allowed
        };
        let outcome = sort.cancel_if(is_cancelled).run();
        same(&keys, &values)?;
        if outcome.is_ok() {
            ensure!(allowed > 2, "the sort took only {allowed} steps");
            return same(&keys, &sorted(&input));
        }
        ensure!(outcome == Err(Error::Cancelled) && asked == allowed + 1, "{outcome:?}");
        same(&sorted(&keys), &sorted(&input))?;
    }
    Ok(())
}
