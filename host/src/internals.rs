//! Hooks for this workspace's tests and tuning tools. Not part of the API.

pub use gpusort_kernels::kernel::Info;
pub use gpusort_kernels::sorts::adaptive::Sample;
pub use gpusort_kernels::tuning::{self, Tuning};

use crate::driver::Allocator;
use crate::runtime::Context;
use crate::{Driver, Gpu, Key, Result, Sort};

/// Opens a GPU as if it had no memory pools. It is a separate device to every other `Gpu`.
pub fn open_without_pool(driver: Driver, ordinal: usize) -> Result<Gpu> {
    Gpu::of_context(&Context::new(driver.open(ordinal, Allocator::Plain)?)?)
}

/// The same stream, using no kernel that needs more shared memory than `bytes`.
pub fn limit_shared_memory(gpu: &Gpu, bytes: u32) -> Gpu {
    Gpu { shared_bytes: bytes.min(gpu.shared_bytes), ..gpu.clone() }
}

/// The most shared memory that a kernel of `gpu` may use.
pub fn shared_memory(gpu: &Gpu) -> u32 {
    gpu.shared_bytes
}

/// Whether some operation on the device of `gpu` has needed `kernel`.
pub fn is_loaded(gpu: &Gpu, kernel: &Info) -> bool {
    gpu.stream.context.is_loaded(kernel)
}

/// The same stream, with another choice of kernels.
///
/// # Safety
/// Kernels index shared memory and scratch without bounds checks, by sizes that follow from their tile
/// shapes and from the thresholds. So `tuning` must meet every requirement that the documentation of
/// [`Tuning`] and of its families states. In particular:
///
/// - `max_buckets` is at least 8, and at most the shipped value;
/// - `many_blocks` has at most four families for any widths, by ascending tile, all above a warp's capacity;
/// - `max_batch_keys` is at most 2^31;
/// - each shape has run the conformance suite on the emulator, which checks every access.
///
/// The tunings in [`tuning`] meet these, and so does any that only leaves out families of one of them.
/// The thresholds of the counting sort, of the look-back, of the partition, of top-k and of the merge
/// sort are safe at any value.
pub unsafe fn tune(gpu: &Gpu, tuning: &'static Tuning) -> Gpu {
    Gpu { tuning, ..gpu.clone() }
}

/// The same stream, with the kernels that users get.
pub fn shipped_tuning(gpu: &Gpu) -> Gpu {
    Gpu { tuning: tuning::for_device(gpu.shared_bytes), ..gpu.clone() }
}

/// The same stream, with a fixed [`Sample::seed`] in place of a random one for each sort.
pub fn seed_samples(gpu: &Gpu, seed: u32) -> Gpu {
    Gpu { sample_seed: Some(seed), ..gpu.clone() }
}

/// The same stream, with [`Sample::seed`] zero, so that input can be built to mislead the sample.
pub fn reveal_sample(gpu: &Gpu) -> Gpu {
    seed_samples(gpu, 0)
}

/// The same stream, where each scratch array is an allocation of its own. The emulator and
/// compute-sanitizer then see an access that runs from one array into the next.
///
/// Each operation allocates and frees its arrays. Captures, supplied scratch and sorts of
/// host memory keep the packed layout.
pub fn separate_scratch(gpu: &Gpu) -> Gpu {
    Gpu { separate_scratch: true, ..gpu.clone() }
}

/// How many allocations of device memory there are on the device of `gpu`.
pub fn allocations(gpu: &Gpu) -> usize {
    gpu.stream.context.allocations.load(std::sync::atomic::Ordering::Relaxed)
}

/// The module of each launch that `sort` would make.
pub fn launches<K: Key>(sort: &Sort<K>) -> Result<Vec<String>> {
    let kernels = sort.call.dry_plan(&sort.rehearsal()?)?.kernels();
    Ok(kernels.iter().map(|kernel| kernel.module()).collect())
}

#[cfg(feature = "emulator")]
pub use emulation::*;

#[cfg(feature = "emulator")]
mod emulation {
    use std::any::Any;

    pub use gpusort_emulator::Config;
    use gpusort_emulator::Memory;

    use crate::Gpu;
    use crate::driver::emulator::Emulator;

    /// An emulator that poses as the card described.
    pub fn emulate(config: Config) -> Gpu {
        Gpu::emulate(config)
    }

    fn emulator(gpu: &Gpu) -> Option<&Emulator> {
        let backend: &dyn Any = gpu.stream.backend();
        backend.downcast_ref()
    }

    /// What a test may do to an emulator's memory. It cannot free or write any, because buffers and
    /// pinned slices point into it.
    pub struct MemoryControls<'a>(&'a mut Memory);

    impl MemoryControls<'_> {
        /// The bytes in all live allocations.
        pub fn bytes_in_use(&self) -> usize {
            self.0.bytes_in_use()
        }

        /// Lets only `bytes` more be allocated, until something is freed.
        pub fn leave_free(&mut self, bytes: usize) {
            self.0.capacity = Some(self.0.bytes_in_use().saturating_add(bytes));
        }

        /// See [`Memory::fail_allocation_after`].
        pub fn fail_allocation_after(&mut self, successes: usize) -> bool {
            self.0.fail_allocation_after(successes)
        }

        /// How many allocations have been refused for lack of capacity.
        pub fn refusals(&self) -> usize {
            self.0.refusals
        }
    }

    /// Calls `inspect` on the memory of `gpu`, if it is emulated.
    pub fn emulated_memory<T>(
        gpu: &Gpu,
        inspect: impl FnOnce(&mut MemoryControls) -> T,
    ) -> Option<T> {
        Some(inspect(&mut MemoryControls(&mut emulator(gpu)?.state().device.memory)))
    }

    /// Makes these of an emulator's next commands fail, and no others. Returns how many it has had
    /// since the last call.
    pub fn fail_commands(gpu: &Gpu, numbers: std::ops::Range<usize>) -> Option<usize> {
        let mut state = emulator(gpu)?.state();
        state.failing = numbers;
        Some(std::mem::take(&mut state.commands))
    }
}
