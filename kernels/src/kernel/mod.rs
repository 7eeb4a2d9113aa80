//! The one declaration from which a kernel's PTX entry, emulator entry and typed launch all come.

#[cfg(feature = "compile")]
pub mod compile;
#[cfg(not(target_arch = "nvptx64"))]
mod entry;

#[cfg(not(target_arch = "nvptx64"))]
pub use entry::{Entry, Info, UserCode};

use crate::simt::{Arena, Block, Shape};

/// A kernel. The implementing type is its layout of shared memory.
pub trait Kernel: Sized + 'static {
    /// What the host passes.
    type Params: Copy + 'static;
    /// The shape of each block.
    type Shape: Shape;

    /// Lays out shared memory.
    fn carve(arena: &mut Arena) -> Self;

    /// What each thread does.
    fn run(self, block: Block<Self::Shape>, params: &Self::Params);
}

/// Where each thread of kernel `K` starts.
pub fn start<K: Kernel>(params: &K::Params) {
    K::carve(&mut Arena::of_block()).run(Block::current(), params);
}
