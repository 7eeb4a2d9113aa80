//! The GPU kernels of `gpusort`. Users need it only to run functions of their own on the GPU: see
//! [`comparator!`], [`transform!`] and [`predicate!`]. Its modules have no stable API.
//!
//! From the bottom up:
//!
//! - [`simt`]: threads, warps and memory, on a GPU or on the emulator.
//! - [`kernel`] and [`data`]: how a kernel is declared, and how it sees the caller's keys.
//! - [`collective`]: what a block does together: scan, rank, stage, look back.
//! - [`sorts`]: the sorts. Read [`sorts::two_bit`] first.
//! - [`adapters`]: what brings other jobs down to those.
//! - [`primitives`]: scan, select and their kin. [`user`]: kernels around a user's function.
//! - [`tuning`]: which tile shapes exist, and so which kernels are compiled.
//!
//! Kernel code is safe Rust, as the emulator checks every access. On a GPU nothing does, so there
//! the launch is the `unsafe` step: it vouches for the addresses in the parameters. So a
//! user's function must call nothing in these modules.

#![cfg_attr(target_arch = "nvptx64", no_std, allow(internal_features))]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx)
)]

#[macro_use]
pub mod data;
#[macro_use]
pub mod kernel;

pub mod adapters;
pub mod collective;
pub mod primitives;
pub mod simt;
pub mod sorts;
#[cfg(not(target_arch = "nvptx64"))]
pub mod tuning;
pub mod user;

pub use sorts::merge_sort::Comparator;
pub use user::Function;

/// Identifies the source that this crate was built from.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
