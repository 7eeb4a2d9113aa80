#![doc = include_str!("../README.md")]

mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod op;
mod request;

use candle_core::shape::Dim;
use candle_core::{Result, Tensor};
pub use request::Direction;
use request::{Request, Wanted};

/// Stable sorts along any dimension of a [`Tensor`], on a CUDA device or on the CPU.
///
/// Indices are `u32`, and count along that dimension. Floats compare as in PyTorch: `-0.0` equals `0.0`,
/// and all NaNs are equal and greatest. Gradients flow through the values, and not through the indices.
pub trait SortExt {
    /// Returns the sorted values, and the index that each had.
    fn sort(&self, dim: impl Dim, direction: Direction) -> Result<(Tensor, Tensor)>;

    /// Returns only the indices of [`sort`](Self::sort).
    fn argsort(&self, dim: impl Dim, direction: Direction) -> Result<Tensor>;

    /// Returns the `k` greatest values, the greatest first, and their indices. Ties go to the lowest index.
    fn top_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)>;

    /// Returns the `k` least values, the least first, and their indices. Ties go to the lowest index.
    fn bottom_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)>;
}

impl SortExt for Tensor {
    fn sort(&self, dim: impl Dim, direction: Direction) -> Result<(Tensor, Tensor)> {
        op::values_and_indices(self, Request::new(self, dim, direction, Wanted::All)?)
    }

    fn argsort(&self, dim: impl Dim, direction: Direction) -> Result<Tensor> {
        op::indices(self, Request::new(self, dim, direction, Wanted::Indices)?)
    }

    fn top_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)> {
        op::values_and_indices(
            self,
            Request::new(self, dim, Direction::Descending, Wanted::First(k))?,
        )
    }

    fn bottom_k(&self, k: usize, dim: impl Dim) -> Result<(Tensor, Tensor)> {
        op::values_and_indices(
            self,
            Request::new(self, dim, Direction::Ascending, Wanted::First(k))?,
        )
    }
}
