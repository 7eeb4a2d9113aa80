//! Fast, stable sorting on NVIDIA GPUs, with kernels written in Rust.
//!
//! [`sort`] sorts a slice in host memory. For data that lives on the GPU, start from a [`Gpu`]:
//!
//! ```
//! use gpusort::{Buffer, Gpu};
//!
//! let gpu = Gpu::emulated(); // or Gpu::new(0)?
//! let mut scores = gpu.upload(&[0.5f32, -1.0, 2.0])?;
//! let mut names = gpu.upload(b"abc")?;
//!
//! let order: Buffer<u32> = gpu.argsort(&scores).run()?;
//! assert_eq!(order.to_vec()?, [1, 0, 2]);
//!
//! gpu.sort(&mut scores).values(&mut names).descending().run()?;
//! assert_eq!(scores.to_vec()?, [2.0, 0.5, -1.0]);
//! assert_eq!(names.to_vec()?, b"cab");
//! # Ok::<(), gpusort::Error>(())
//! ```
//!
//! | To | See |
//! |---|---|
//! | sort rows or segments, or find the best few | [`Sort::rows`], [`Sort::segments`], [`Gpu::top_k`] |
//! | find medians and quantiles | [`Gpu::nth`], [`Gpu::median`], [`Gpu::quantiles`] |
//! | keep the input, or order NaNs as NumPy does | [`Gpu::sorted`], [`FloatOrder`] |
//! | sort structs or tables | [`Gpu::sort_by_fields`], [`Gpu::sort_columns`], [`Gpu::sort_by`] |
//! | sort host memory with options | [`Gpu::sort_host`] |
//! | merge, group or search sorted keys | [`Gpu::merge`], [`Gpu::unique`], [`Gpu::reduce_by_key`], [`Gpu::lower_bound`] |
//! | build something else | [`Gpu::exclusive_scan`], [`Gpu::select`], [`Gpu::scatter`], [`Gpu::module`] |
//!
//! Every result equals that of [`slice::sort_by`] bit for bit: ties keep their input order, and
//! floats follow `total_cmp` by default. Bad arguments give an [`Error`] before anything is written. So
//! does an option that would undo an earlier one, such as `segments` after `rows`.
//!
//! # Scratch
//!
//! Each stream keeps the scratch that its operations need. Every builder of a device operation can
//! also say how much it needs, allocate that ahead of time, or use yours:
//!
//! ```
//! # let gpu = gpusort::Gpu::emulated();
//! let mut keys = gpu.zeros::<u64>(12_000)?;
//! let bytes = gpu.sort(&mut keys).scratch_bytes()?;
//!
//! gpu.sort(&mut keys).scratch(&mut gpu.zeros(bytes)?).run()?;
//! assert_eq!(gpu.scratch_bytes(), 0);
//!
//! gpu.sort(&mut keys).reserve()?;
//! assert_eq!(gpu.scratch_bytes(), bytes);
//! # Ok::<(), gpusort::Error>(())
//! ```

mod algorithm;
mod checks;
mod debug;
mod description;
mod driver;
mod error;
mod event;
mod float_order;
mod gpu;
mod graph;
mod host_sort;
#[doc(hidden)]
pub mod internals;
mod interop;
mod key;
mod lock;
mod memory;
mod module;
mod ops;
mod plan;
mod ptx;
mod queue;
mod runtime;
mod sort_options;

pub use algorithm::Algorithm;
pub use driver::Driver;
pub use error::{Error, Result};
pub use event::Event;
pub use float_order::FloatOrder;
pub use gpu::Gpu;
pub use gpusort_kernels::{Comparator, Function};
pub use graph::Graph;
pub use host_sort::{ArgsortHost, Progress, SortHost, SortedHost, sort};
pub use interop::RawSlice;
pub use key::{Addend, Flag, Index, Key, Number, UnsignedKey};
pub use memory::{Buffer, Data, DataMut, Pinned, View, ViewMut};
pub use module::{Kernel, Launch, Module};
pub use ops::*;
