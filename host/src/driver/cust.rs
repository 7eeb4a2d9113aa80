//! The CUDA backend on `cust`'s bindings.

use ::cust::sys;

use super::{Allocator, Backend};
use crate::Result;

#[path = "cuda/mod.rs"]
mod cuda;

pub(super) fn open(ordinal: usize, allocator: Allocator) -> Result<Box<dyn Backend>> {
    cuda::open(ordinal, allocator, sys::cuEventElapsedTime)
}
