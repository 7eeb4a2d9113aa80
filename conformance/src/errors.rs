//! Bad arguments and failures give an error that names the cause, and lose nothing.

use std::process::Command;

use anyhow::{Result, ensure};
use gpusort::internals::{emulated_memory, limit_shared_memory};
use gpusort::{Error, Gpu, RawSlice};

use super::check::{holds, noise, sorted};
use super::results::ALGORITHMS;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: mismatched_lengths, bits_outside_the_key, slice_out_of_range, overlapping_buffers,
            bad_address, narrow_index, buffer_of_another_device, buffer_of_another_stream,
            index_out_of_range, absurd_allocation, too_little_shared_memory;
        Emulator: each_allocation_fails, no_driver_or_no_device;
        Gpu: bad_ordinal, no_memory_for_scratch;
    }
}

const KEYS: [u32; 4] = [3, 1, 2, 0];

/// Checks that `result` is the error described.
macro_rules! fails {
    ($result:expr, $error:pat) => {{
        let found = $result.map(drop);
        anyhow::ensure!(
            matches!(found, Err($error)),
            "expected {}, found {found:?}",
            stringify!($error)
        );
    }};
}
pub(super) use fails;

fn mismatched_lengths(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, mut short) = (gpu.upload(&KEYS)?, gpu.upload(&[7u32; 3])?);
    fails!(
        gpu.sort(&mut keys).values(&mut short).run(),
        Error::LengthMismatch { expected: 4, found: 3, .. }
    );
    fails!(gpu.argsort(&keys).run_into(&mut short), Error::LengthMismatch { .. });
    fails!(gpu.gather(&keys, &keys).run_into(&mut short), Error::LengthMismatch { .. });
    fails!(gpu.copy(&keys, &mut short), Error::LengthMismatch { .. });
    fails!(gpu.sort(&mut keys).len_from(&short).run(), Error::LengthMismatch { expected: 1, .. });
    fails!(keys.write(&[0; 5]), Error::LengthMismatch { .. });
    fails!(keys.read(&mut [0; 3]), Error::LengthMismatch { .. });
    fails!(keys.queue_write(&mut gpu.pinned(3)?), Error::LengthMismatch { .. });
    holds(&keys, &KEYS).and(holds(&short, &[7; 3]))
}

fn bits_outside_the_key(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.upload(&KEYS)?;
    for (start, end) in [(0, 33), (5, 4), (33, 33), (0, u32::MAX)] {
        fails!(gpu.sort(&mut keys).bits(start..end).run(), Error::BitsOutOfRange { width: 32, .. });
        fails!(gpu.argsort(&keys).bits(start..end).run::<u32>(), Error::BitsOutOfRange { .. });
    }
    holds(&keys, &KEYS)
}

fn slice_out_of_range(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.upload(&KEYS)?;
    fails!(keys.slice(5..), Error::SliceOutOfRange { len: 4, .. });
    fails!(keys.slice_mut(..=usize::MAX), Error::SliceOutOfRange { .. });
    fails!(keys.split_at_mut(5), Error::SliceOutOfRange { .. });
    ensure!(keys.slice(4..)?.is_empty() && keys.slice(1..)?.slice(..=1)?.to_vec()? == [1, 2]);
    Ok(())
}

fn overlapping_buffers(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut buffer = gpu.upload(&KEYS)?;
    // SAFETY: both lie within a buffer of this stream.
    let [mut low, mut high] =
        [0, 4].map(|skip| unsafe { RawSlice::<u32>::new(buffer.address() + skip, 3) });
    fails!(gpu.sort(&mut low).values(&mut high).run(), Error::Overlap { .. });
    fails!(gpu.argsort(&low).run_into(&mut high), Error::Overlap { .. });
    fails!(gpu.gather(&low, &low).run_into(&mut high), Error::Overlap { .. });
    holds(&buffer, &KEYS)?;

    let (mut keys, mut values) = buffer.split_at_mut(2)?;
    gpu.sort(&mut keys).values(&mut values).run()?;
    holds(&buffer, &[1, 3, 0, 2])
}

fn bad_address(Rig { gpu, .. }: &Rig) -> Result<()> {
    let buffer = gpu.upload(&KEYS)?;
    for address in [0, buffer.address() + 2] {
        // SAFETY: these addresses are documented to be refused.
        let mut keys = unsafe { RawSlice::<u32>::new(address, 3) };
        fails!(gpu.sort(&mut keys).run(), Error::BadAddress { .. });
    }
    holds(&buffer, &KEYS)
}

fn narrow_index(Rig { gpu, .. }: &Rig) -> Result<()> {
    // SAFETY: these are only planned for, or refused.
    let [most, too_many] =
        [0, 1].map(|more| unsafe { RawSlice::<u8>::new(1 << 40, (1 << 32) + more) });
    fails!(gpu.argsort(&too_many).run::<u32>(), Error::IndexTooNarrow { .. });
    gpu.argsort(&too_many).scratch_bytes::<u64>()?;
    gpu.argsort(&most).scratch_bytes::<u32>()?;
    Ok(())
}

fn buffer_of_another_device(Rig { gpu, .. }: &Rig) -> Result<()> {
    let other = Gpu::emulated();
    let (mut ours, mut theirs) = (gpu.upload(&KEYS)?, other.upload(&KEYS)?);
    fails!(gpu.sort(&mut theirs).run(), Error::WrongDevice { .. });
    fails!(
        gpu.sort(&mut ours).values(&mut theirs).run(),
        Error::WrongDevice { what: "values buffer" }
    );
    fails!(theirs.hand_to(gpu), Error::WrongDevice { .. });
    fails!(ours.queue_read(&mut other.pinned(4)?), Error::WrongDevice { .. });
    fails!(gpu.wait_for(&other.record()?), Error::WrongDevice { .. });
    holds(&ours, &KEYS).and(holds(&theirs, &KEYS))
}

fn buffer_of_another_stream(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.new_stream()?.upload(&KEYS)?;
    fails!(gpu.sort(&mut keys).run(), Error::WrongStream { .. });
    holds(&keys, &KEYS)
}

fn index_out_of_range(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (source, mut result) = (gpu.upload(&KEYS)?, gpu.upload(&[9; 4])?);
    gpu.gather(&source, &gpu.upload(&[1, 4, u64::MAX, 0])?).run_into(&mut result)?;
    fails!(gpu.wait(), Error::IndexOutOfRange);
    holds(&result, &[1, 9, 9, 3])?;

    gpu.gather(&source.slice(..0)?, &source).run_into(&mut result)?;
    fails!(result.to_vec(), Error::IndexOutOfRange);
    Ok(gpu.wait()?)
}

fn absurd_allocation(Rig { gpu, .. }: &Rig) -> Result<()> {
    for len in [1 << 42, usize::MAX] {
        fails!(gpu.zeros::<u64>(len), Error::OutOfMemory { .. });
    }
    holds(&gpu.upload(&KEYS)?, &KEYS)
}

fn too_little_shared_memory(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = gpu.upload(&KEYS)?;
    fails!(limit_shared_memory(gpu, 100).sort(&mut keys).run(), Error::UnsupportedDevice { .. });
    holds(&keys, &KEYS)
}

fn each_allocation_fails(Rig { gpu, .. }: &Rig) -> Result<()> {
    let input = noise::<u32>(2000, 1);
    let in_use = || emulated_memory(gpu, |memory| memory.bytes_in_use());
    // The staging memory stays.
    gpu.upload(&input)?;
    for algorithm in ALGORITHMS {
        let idle = in_use();
        // The argsort allocates its result and its scratch, and the sort a larger scratch.
        for failing in 0..3 {
            let (mut keys, mut values) = (gpu.upload(&input)?, gpu.zeros::<[u64; 8]>(input.len())?);
            let mut work = |keys: &mut gpusort::Buffer<u32>| {
                gpu.argsort(keys).algorithm(algorithm).run::<u32>()?;
                gpu.sort(keys).values(&mut values).algorithm(algorithm).run()
            };
            emulated_memory(gpu, |memory| memory.fail_allocation_after(failing));
            fails!(work(&mut keys), Error::OutOfMemory { .. });
            holds(&keys, &input)?;
            work(&mut keys)?;
            holds(&keys, &sorted(&input))?;
            gpu.release_scratch()?;
        }
        ensure!(in_use() == idle, "memory leaked");
    }
    Ok(())
}

/// With its GPUs hidden, a machine has no device, or else it has no driver.
fn no_driver_or_no_device(_: &Rig) -> Result<()> {
    const HIDE: &str = "CUDA_VISIBLE_DEVICES";
    if std::env::var_os(HIDE).is_none_or(|visible| !visible.is_empty()) {
        let mut again = Command::new(std::env::current_exe()?);
        let output =
            again.args(["--exact", "emulator::no_driver_or_no_device"]).env(HIDE, "").output()?;
        let report = String::from_utf8_lossy(&output.stdout);
        ensure!(report.contains("ok. 1 passed"), "{report}");
        return Ok(());
    }
    let mut keys = KEYS;
    fails!(Gpu::with_driver(gpusort::Driver::Cudarc, 0), Error::NoDriver { .. } | Error::NoDevice);
    fails!(gpusort::sort(&mut keys), Error::NoDriver { .. } | Error::NoDevice);
    ensure!(keys == KEYS);
    Ok(())
}

fn bad_ordinal(rig: &Rig) -> Result<()> {
    for ordinal in [999, 1 << 32] {
        fails!(Gpu::with_driver(rig.driver(), ordinal), Error::BadOrdinal { .. });
    }
    Ok(())
}

fn no_memory_for_scratch(Rig { gpu, .. }: &Rig) -> Result<()> {
    let buffer = gpu.upload(&KEYS)?;
    // SAFETY: no card has a terabyte for the scratch, so nothing runs.
    let mut keys = unsafe { RawSlice::<u32>::new(buffer.address(), 1 << 38) };
    fails!(gpu.sort(&mut keys).run(), Error::OutOfMemory { .. });
    holds(&buffer, &KEYS)
}
