//! What a call asks for, whichever device answers it.

use std::ops::Range;

use candle_core::shape::Dim;
use candle_core::{Error, Layout, Result, Shape, Tensor, bail};

/// Which end of the order comes first. Equal values keep their input order in both directions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// The least value first.
    Ascending,
    /// The greatest value first.
    Descending,
}

/// Which results of the sort are returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wanted {
    Indices,
    /// All the values, and their indices.
    All,
    /// This many values along the dimension, and their indices.
    First(usize),
}

/// A sort whose dimension and `k` have been checked against its tensor.
#[derive(Clone, Copy)]
pub(crate) struct Request {
    pub dim: usize,
    pub direction: Direction,
    pub wanted: Wanted,
}

/// The storage of a request's results.
pub(crate) struct Results<S> {
    pub values: Option<S>,
    pub indices: S,
}

impl Request {
    pub fn new(
        tensor: &Tensor,
        dim: impl Dim,
        direction: Direction,
        wanted: Wanted,
    ) -> Result<Self> {
        let unchecked = Self { dim: 0, direction, wanted };
        let (name, dim) = (unchecked.name(), dim.to_index(tensor.shape(), unchecked.name())?);
        match (wanted, tensor.dims()[dim]) {
            (Wanted::First(k), width) if k > width => {
                bail!("{name}: k is {k}, but dimension {dim} has only {width} elements")
            }
            (_, width) if u32::try_from(width.saturating_sub(1)).is_err() => {
                bail!("{name}: `u32` indices cannot number the {width} elements of dimension {dim}")
            }
            _ => Ok(Self { dim, ..unchecked }),
        }
    }

    /// The name of the method, for errors.
    pub fn name(self) -> &'static str {
        match (self.wanted, self.direction) {
            (Wanted::Indices, _) => "argsort",
            (Wanted::All, _) => "sort",
            (Wanted::First(_), Direction::Descending) => "top_k",
            (Wanted::First(_), Direction::Ascending) => "bottom_k",
        }
    }

    pub fn result_shape(self, input: &Layout) -> Shape {
        let mut dims = input.dims().to_vec();
        if let Wanted::First(k) = self.wanted {
            dims[self.dim] = k;
        }
        dims.into()
    }

    /// Where the elements of a contiguous tensor are in its storage.
    pub fn elements(self, input: &Layout) -> Result<Range<usize>> {
        match input.contiguous_offsets() {
            // An empty view may start past the end of its storage.
            _ if input.shape().elem_count() == 0 => Ok(0..0),
            Some((start, end)) => Ok(start..end),
            None => Err(Error::RequiresContiguous { op: self.name() }.bt()),
        }
    }
}

/// Calls `$function::<T>(request, storage, layout)` for the storage's element type `T`.
macro_rules! with_element_type {
    ($function:ident($request:expr, $storage:expr, $layout:expr)) => {{
        use candle_core::DType;
        match candle_core::backend::BackendStorage::dtype($storage) {
            DType::U8 => $function::<u8>($request, $storage, $layout),
            DType::U32 => $function::<u32>($request, $storage, $layout),
            DType::I16 => $function::<i16>($request, $storage, $layout),
            DType::I32 => $function::<i32>($request, $storage, $layout),
            DType::I64 => $function::<i64>($request, $storage, $layout),
            DType::BF16 => $function::<half::bf16>($request, $storage, $layout),
            DType::F16 => $function::<half::f16>($request, $storage, $layout),
            DType::F32 => $function::<f32>($request, $storage, $layout),
            DType::F64 => $function::<f64>($request, $storage, $layout),
            other => Err(candle_core::Error::UnsupportedDTypeForOp(other, $request.name()).bt()),
        }
    }};
}
pub(crate) use with_element_type;
