//! The GPU kernels of `gpusort`. Users need this crate only to run functions of their own on the GPU:
//! see [`comparator!`], [`transform!`] and [`predicate!`].
//!
//! The hidden modules are no part of the API, and a user's function must not call into them. Kernel
//! code is safe Rust because the emulator checks every access. On a GPU nothing does, so there the
//! launch is the `unsafe` step: it vouches for the addresses in the parameters.

// The modules, from the bottom up:
//
// - `simt`: threads, warps and memory, on a GPU or on the emulator.
// - `kernel` and `data`: how a kernel is declared, and how it sees the caller's keys.
// - `collective`: what a block does together: scan, rank, stage, look back.
// - `sorts`: the sorts. Read `sorts::two_bit` first.
// - `adapters`: kernels that turn rows and structs into those sorts.
// - `primitives`: scan, top-k and the like. `user`: kernels around a user's function.
// - `tuning`: which tile shapes exist, and so which kernels are compiled.

#![cfg_attr(target_arch = "nvptx64", no_std, allow(internal_features))]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx)
)]

#[macro_use]
#[doc(hidden)]
pub mod data;
#[macro_use]
#[doc(hidden)]
pub mod kernel;

#[doc(hidden)]
pub mod adapters;
#[doc(hidden)]
pub mod collective;
#[doc(hidden)]
pub mod primitives;
#[doc(hidden)]
pub mod simt;
#[doc(hidden)]
pub mod sorts;
#[cfg(not(target_arch = "nvptx64"))]
#[doc(hidden)]
pub mod tuning;
#[doc(hidden)]
pub mod user;

#[doc(inline)]
pub use sorts::merge_sort::Comparator;
#[doc(inline)]
pub use user::Function;

/// Identifies the source that this crate was built from.
#[doc(hidden)]
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");

/// The folder that holds that source, and its manifest.
#[doc(hidden)]
pub const SOURCE_FOLDER: &str = env!("CARGO_MANIFEST_DIR");
