#![doc = include_str!("../README.md")]

#[cfg(feature = "ballista")]
pub mod cluster;
mod exec;
mod external;
mod rule;
mod runs;

pub use gpusort_arrow::{Gpu, Sorter};
pub use rule::{GpuSort, WithGpuSort};
