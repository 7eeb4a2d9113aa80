//! Scratch is kept, sized, reserved, released and supplied as documented.

use anyhow::{Result, ensure};
use gpusort::internals::{emulated_memory, launches, separate_scratch, shipped_tuning};
use gpusort::{Algorithm, Error};
use gpusort_test_functions::{ByMasked, IsBelow, Quotient};

use super::check::{holds, noise, sorted};
use super::errors::fails;
use super::results::ALGORITHMS;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: scratch_is_kept_and_released, supplied_scratch, short_sort_is_one_launch, fewer_bits_fewer_passes;
        Emulator: reserved_sort_allocates_nothing, every_operation_takes_scratch, separate_arrays_are_allocations;
    }
}

fn scratch_is_kept_and_released(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input = noise::<u64>(setup.max_len, 1);
    let mut keys = gpu.upload(&input)?;
    let needed = gpu.sort(&mut keys).scratch_bytes()?;
    gpu.sort(&mut keys).reserve()?;
    holds(&keys, &input)?;
    ensure!(needed > 0 && gpu.scratch_bytes() == needed);

    gpu.sort(&mut keys.slice_mut(..setup.max_len / 2)?).run()?;
    gpu.sort(&mut keys).run()?;
    ensure!(gpu.scratch_bytes() == needed && gpu.new_stream()?.scratch_bytes() == 0);
    gpu.release_scratch()?;
    ensure!(gpu.scratch_bytes() == 0);
    holds(&keys, &sorted(&input))
}

fn supplied_scratch(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input = noise::<u32>(setup.max_len, 1);
    for algorithm in ALGORITHMS {
        let mut keys = gpu.upload(&input)?;
        let needed = gpu.sort(&mut keys).algorithm(algorithm).scratch_bytes()?;
        let mut scratch = gpu.upload(&noise::<u8>(needed + 1, 2))?;
        let mut short = scratch.slice_mut(2..)?;
        fails!(
            gpu.sort(&mut keys).algorithm(algorithm).scratch(&mut short).run(),
            Error::ScratchTooSmall { .. }
        );
        holds(&keys, &input)?;
        gpu.sort(&mut keys).algorithm(algorithm).scratch(&mut scratch.slice_mut(1..)?).run()?;
        holds(&keys, &sorted(&input))?;
    }
    ensure!(gpu.scratch_bytes() == 0);
    Ok(())
}

fn short_sort_is_one_launch(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (gpu, mut keys) = (shipped_tuning(gpu), gpu.zeros::<u32>(1024)?);
    let sort = gpu.sort(&mut keys);
    ensure!(launches(&sort)?.len() == 1 && sort.scratch_bytes()? == 0);
    Ok(())
}

fn fewer_bits_fewer_passes(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.zeros::<u64>(100_000)?;
    let mut passes = |algorithm, bits, kernel| -> Result<usize> {
        let modules = launches(&gpu.sort(&mut keys).algorithm(algorithm).bits(bits))?;
        Ok(modules.iter().filter(|module| module.contains(kernel)).count())
    };
    ensure!(
        passes(Algorithm::TwoBit, 0..32, "scatter")? == 16
            && passes(Algorithm::TwoBit, 3..8, "scatter")? == 3
    );
    ensure!(
        passes(Algorithm::EightBit, 0..45, "pass")? == 6
            && passes(Algorithm::Adaptive, 50..58, "pass")? == 1
    );
    Ok(())
}

fn reserved_sort_allocates_nothing(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input = noise::<u32>(setup.max_len, 1);
    let (mut keys, mut indices) = (gpu.upload(&input)?, gpu.zeros::<u32>(input.len())?);
    gpu.sort(&mut keys).reserve()?;
    gpu.argsort(&keys).reserve::<u32>()?;
    emulated_memory(gpu, |memory| memory.fail_allocation_after(0));
    gpu.sort(&mut keys).run()?;
    gpu.argsort(&keys).run_into(&mut indices)?;
    holds(&keys, &sorted(&input))?;
    holds(&indices, &(0..input.len() as u32).collect::<Vec<_>>())
}

/// Each operation gives one result from exactly the scratch that it asks for, whether that is supplied
/// or reserved. It refuses less, and allocates nothing more.
fn every_operation_takes_scratch(Rig { gpu, .. }: &Rig) -> Result<()> {
    const LEN: usize = 1500;
    let input: Vec<_> = noise::<u32>(LEN, 1).iter().map(|key| key % LEN as u32).collect();
    let (keys, wide) = (&gpu.upload(&input)?, noise::<u64>(LEN, 2));
    let reversed = &gpu.upload(&Vec::from_iter((0..LEN as u32).rev()))?;
    let divisors = &reversed.slice(..9)?;
    let (out, more) = (&mut gpu.zeros::<u32>(LEN)?, &mut gpu.zeros::<u32>(LEN)?);
    let (longs, count) = (&mut gpu.zeros::<u64>(LEN)?, &mut gpu.zeros::<u64>(1)?);
    let fail_allocation_after = |n| emulated_memory(gpu, |memory| memory.fail_allocation_after(n));
    macro_rules! check {
        ($($builder:expr, $($index:ty)? => $run:ident $arguments:tt;)*) => {$({
            let (needed, mut results) = ($builder.scratch_bytes$(::<$index>)?()?, Vec::new());
            let scratch = &mut gpu.upload(&noise::<u8>(needed, 3))?;
            for is_supplied in [true, false] {
                gpu.release_scratch()?;
                out.write(&input).and(more.write(&input)).and(longs.write(&wide)).and(count.write(&[0]))?;
                if is_supplied && needed > 0 {
                    let short = &mut scratch.slice_mut(1..)?;
                    fails!($builder.scratch(short).$run $arguments, Error::ScratchTooSmall { .. });
                } else if !is_supplied {
                    $builder.reserve$(::<$index>)?()?;
                }
                fail_allocation_after(0);
                if is_supplied { $builder.scratch(scratch) } else { $builder }.$run $arguments?;
                fail_allocation_after(usize::MAX);
                let kept = if is_supplied { 0 } else { needed };
                ensure!(gpu.scratch_bytes() == kept, stringify!($builder));
                results.push((out.to_vec()?, more.to_vec()?, longs.to_vec()?, count.to_vec()?));
            }
            let untouched = (input.clone(), input.clone(), wide.clone(), vec![0]);
            ensure!(results[0] == results[1] && results[0] != untouched, stringify!($builder));
        })*};
    }
    check! {
        gpu.sort(out).values(more).values(longs), => run();
        gpu.argsort(keys), u64 => run_into(longs);
        gpu.top_k(keys, 10), => run_into(&mut out.slice_mut(..10)?, &mut longs.slice_mut(..10)?);
        gpu.sort_columns().ascending(out).descending(longs).values(more), => run();
        gpu.argsort_columns().ascending(keys).descending(more), u32 => run_into(out);
        gpu.sort_by(longs, ByMasked(0xff)), => run();
        gpu.gather(keys, keys), => run_into(out);
        gpu.scatter(keys, reversed), => run_into(out);
        gpu.exclusive_scan(keys), => run_into(out);
        gpu.count(keys, input[0]), => run_into(count);
        gpu.count_if(keys, IsBelow(700)), => run_into(count);
        gpu.is_sorted(keys), => run_into(count);
        gpu.lower_bound(keys, keys), => run_into(out);
        gpu.transform(divisors, Quotient(9000)), => run_into(&mut out.slice_mut(..9)?);
        gpu.select(keys, keys), => run_into(out, count);
        gpu.partition(keys, keys), => run_into(out, count);
        gpu.run_length_encode(keys), => run_into(out, more, count);
    }
    Ok(())
}

/// The rigs rely on this mode to give each scratch array its own bounds.
fn separate_arrays_are_allocations(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (gpu, input) = (&separate_scratch(gpu), noise::<u32>(setup.max_len, 1));
    let mut keys = gpu.upload(&input)?;
    emulated_memory(gpu, |memory| memory.fail_allocation_after(3));
    fails!(gpu.sort(&mut keys).run(), Error::OutOfMemory { .. });
    gpu.sort(&mut keys).run()?;
    ensure!(gpu.scratch_bytes() == 0);
    holds(&keys, &sorted(&input))
}
