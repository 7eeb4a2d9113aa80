//! The GPU kernels of `gpusort`. Users need it only to run functions of their own on the GPU: see
//! [`comparator!`], [`transform!`] and [`predicate!`]. Its modules have no stable API.
//!
//! From the bottom up:
//!
//! - [`simt`]: threads, warps and memory, on a GPU or on the emulator.
//! - [`collective`]: what a block does together: scan, rank, stage, look back.
//! - [`two_bit`]: the classic radix sort. Read this one first.
//! - [`eight_bit`], [`counting`], [`warp_sort`], [`block_sort`] and [`adaptive`]: the fast sorts.
//! - [`classify`], [`top_k`] and [`fields`]: what brings other jobs down to those.
//! - [`primitives`]: scan, select and their kin. [`user`]: kernels around a user's function.
//! - [`tuning`]: which tile shapes exist, and so which kernels are compiled.
//!
//! Kernel code is safe Rust, as the emulator checks every access. On a GPU nothing does, so there
//! the launch is the `unsafe` step: it vouches for the addresses in the parameters.

#![cfg_attr(target_arch = "nvptx64", no_std, allow(internal_features))]
#![cfg_attr(
    target_arch = "nvptx64",
    feature(abi_unadjusted, asm_experimental_arch, link_llvm_intrinsics, stdarch_nvptx)
)]

#[macro_use]
pub mod word;

pub mod adaptive;
pub mod block_sort;
pub mod classify;
pub mod collective;
pub mod counting;
pub mod data;
pub mod eight_bit;
pub mod fields;
pub mod kernel;
pub mod linear;
pub mod order;
pub mod primitives;
pub mod shape;
pub mod simt;
pub mod spans;
pub mod top_k;
pub mod two_bit;
pub mod user;
pub mod warp_sort;

#[cfg(feature = "compile")]
pub mod compile;
#[cfg(not(target_arch = "nvptx64"))]
pub mod entry;
#[cfg(not(target_arch = "nvptx64"))]
pub mod tuning;

pub use user::{Comparator, Function};

/// Identifies the source that this crate was built from.
pub const SOURCE_HASH: &str = env!("SOURCE_HASH");
