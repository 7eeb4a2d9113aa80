//! Scratch is kept, sized, reserved, released and supplied as documented.

use anyhow::{Result, ensure};
use gpusort::internals::{emulated_memory, launches, shipped_tuning};
use gpusort::{Algorithm, Error, Gpu, RawSlice};
use gpusort_inputs::for_each_key;

use super::check::{holds, noise, sorted};
use super::errors::fails;
use super::results::ALGORITHMS;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: scratch_is_small;
        Backend: scratch_is_kept_and_released, supplied_scratch, short_sort_is_one_launch, fewer_bits_fewer_passes;
        Emulator: reserved_sort_allocates_nothing;
    }
}

fn scratch_is_small(Rig { gpu, .. }: &Rig) -> Result<()> {
    fn check<K: gpusort::Key, V: bytemuck::Pod>(
        gpu: &Gpu,
        percent: usize,
        slack: usize,
    ) -> Result<()> {
        for len in (10..34).flat_map(|log| [1 << log, 3 << (log - 1)]) {
            // SAFETY: these are only planned for.
            let (mut keys, mut values) =
                unsafe { (RawSlice::<K>::new(1 << 40, len), RawSlice::<V>::new(2 << 40, len)) };
            let (data, widths) =
                (len * (size_of::<K>() + size_of::<V>()), (size_of::<K>(), size_of::<V>()));
            let scratch = gpu.sort(&mut keys).values(&mut values).scratch_bytes()?;
            ensure!(
                scratch <= data * percent / 100 + slack,
                "{scratch} bytes for {len} of {widths:?}: {data}"
            );
        }
        Ok(())
    }
    let gpu = &shipped_tuning(gpu);
    check::<u32, ()>(gpu, 110, 4 << 20)?;
    let _: [_; 5] = for_each_key!(K in u8, u16, u32, u64, u128 => for_each_key!(V in (), u32, u64 => {
        check::<K, V>(gpu, 115, 16 << 20)?
    }));
    Ok(())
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
