//! The CUDA backend on `cudarc`'s bindings.

use ::cudarc::driver::sys;

use super::{Allocator, Backend};
use crate::{Error, Result};

#[path = "cuda/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "one backend, compiled against each set of bindings")]
mod cuda;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub(super) fn open(ordinal: usize, allocator: Allocator) -> Result<Box<dyn Backend>> {
    let missing = |error: libloading::Error| {
        let cause =
            std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
        Error::NoDriver { reason: format!("could not load {LIBRARY} ({cause})") }
    };
    // `cudarc` panics if the driver is missing, so look first.
    // SAFETY: the driver is made to be loaded this way.
    let library = unsafe { libloading::Library::new(LIBRARY) }.map_err(missing)?;
    // Built for CUDA 13, `cudarc` has only a variant of this call that older drivers lack.
    // SAFETY: the type is that of the driver API, and the library is never unloaded.
    let elapsed =
        *unsafe { library.get::<cuda::ElapsedTime>("cuEventElapsedTime") }.map_err(missing)?;
    std::mem::forget(library);
    cuda::open(ordinal, allocator, elapsed)
}
