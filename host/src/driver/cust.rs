//! The CUDA backend on `cust`'s bindings.

use ::cust::sys;

use super::Backend;
use crate::Result;

#[path = "cuda/mod.rs"]
mod cuda;

pub(super) fn open(ordinal: usize) -> Result<Box<dyn Backend>> {
    cuda::open(ordinal, sys::cuEventElapsedTime)
}
