//! The one declaration from which a kernel's PTX entry, emulator entry and typed launch all come.

#[macro_use]
mod name;
#[cfg(not(target_arch = "nvptx64"))]
mod entry;
#[cfg(not(target_arch = "nvptx64"))]
pub mod module;

#[cfg(not(target_arch = "nvptx64"))]
pub use entry::{Entry, Info, UserCode};
pub use name::{Argument, Name};

use crate::simt::{Arena, Block, Shape};

/// A kernel. The implementing type is its layout of shared memory.
pub trait Kernel: Sized + 'static {
    /// The type's name and arguments. Declare it with the `name!` macro.
    const NAME: Name;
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
