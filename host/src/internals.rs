//! Hooks for this workspace's tests and tuning tools. Not part of the API.

pub use gpusort_kernels::adaptive::sample_position;
pub use gpusort_kernels::tuning::{self, Tuning};

use crate::{Gpu, Key, Result, Sort};

/// The same stream, using no kernel that needs more shared memory than `bytes`.
pub fn limit_shared_memory(gpu: &Gpu, bytes: u32) -> Gpu {
    Gpu { shared_bytes: bytes.min(gpu.shared_bytes), ..gpu.clone() }
}

/// The same stream, with another choice of kernels.
pub fn tune(gpu: &Gpu, tuning: &'static Tuning) -> Gpu {
    Gpu { tuning, ..gpu.clone() }
}

/// The module of each launch that `sort` would make.
pub fn launches<K: Key>(sort: &Sort<K>) -> Result<Vec<String>> {
    Ok(sort.request.plan(0)?.kernels().iter().map(|kernel| kernel.module()).collect())
}

/// Loads `ptx` in the place of some kernel's.
pub fn load_ptx(gpu: &Gpu, ptx: &str) -> Result<()> {
    gpu.stream.backend().load(&tuning::PREFIX_SUM, &|| Ok(ptx.into())).map(drop)
}

#[cfg(feature = "emulator")]
pub use emulation::*;

#[cfg(feature = "emulator")]
mod emulation {
    use std::any::Any;

    pub use gpusort_emulator::{Config, Memory};

    use crate::Gpu;
    use crate::context::Context;
    use crate::driver::emulator::Emulator;

    /// An emulator that poses as the card described.
    pub fn emulate(config: Config) -> Gpu {
        Gpu::of_context(&Context::new(Box::new(Emulator::new(config))))
            .expect("four bytes of memory")
    }

    /// Calls `inspect` on the memory of `gpu`, if it is emulated.
    pub fn emulated_memory<T>(gpu: &Gpu, inspect: impl FnOnce(&mut Memory) -> T) -> Option<T> {
        let backend: &dyn Any = gpu.stream.backend();
        Some(inspect(&mut backend.downcast_ref::<Emulator>()?.state().device.memory))
    }
}
