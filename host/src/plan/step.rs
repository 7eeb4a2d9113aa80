//! The steps that a plan is made of.

use std::any::Any;

use gpusort_kernels::kernel::Info;

/// One piece of work for a stream.
pub(crate) enum Step {
    Zero { to: u64, bytes: usize },
    Copy { to: u64, from: u64, bytes: usize },
    Launch { kernel: &'static Info, blocks: u32, params: Box<dyn Any> },
}
