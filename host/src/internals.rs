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
pub fn tune(gpu: &Gpu, tuning: &'static Tuning) -> Gpu {
    Gpu { tuning, ..gpu.clone() }
}

/// The same stream, with [`Sample::seed`] zero and not secret, so that input can be built against it.
pub fn reveal_sample(gpu: &Gpu) -> Gpu {
    Gpu { sample_seed: || 0, ..gpu.clone() }
}

/// How many allocations of device memory there are on the device of `gpu`.
pub fn allocations(gpu: &Gpu) -> usize {
    gpu.stream.context.allocations.load(std::sync::atomic::Ordering::Relaxed)
}

/// The module of each launch that `sort` would make.
pub fn launches<K: Key>(sort: &Sort<K>) -> Result<Vec<String>> {
    let kernels = sort.request.submit(|operation| Ok(operation.plan(0)?.kernels()))?;
    Ok(kernels.iter().map(|kernel| kernel.module()).collect())
}

#[cfg(feature = "emulator")]
pub use emulation::*;

#[cfg(feature = "emulator")]
mod emulation {
    use std::any::Any;

    pub use gpusort_emulator::{Config, Memory};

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

    /// Calls `inspect` on the memory of `gpu`, if it is emulated.
    pub fn emulated_memory<T>(gpu: &Gpu, inspect: impl FnOnce(&mut Memory) -> T) -> Option<T> {
        Some(inspect(&mut emulator(gpu)?.state().device.memory))
    }

    /// Makes these of an emulator's next commands fail, and no others. Returns how many it has had
    /// since the last call.
    pub fn fail_commands(gpu: &Gpu, numbers: std::ops::Range<usize>) -> Option<usize> {
        let mut state = emulator(gpu)?.state();
        state.failing = numbers;
        Some(std::mem::take(&mut state.commands))
    }
}
