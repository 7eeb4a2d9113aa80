//! How the keys are divided into spans.

use super::array::Array;
use crate::checks::Conflict;
use crate::error::{Error, Result};

/// How the keys are divided into spans, each of which is sorted on its own.
#[derive(Clone, Copy, Default)]
pub(crate) enum Spans {
    #[default]
    Whole,
    /// Each row starts `pitch` keys after the one before it.
    Rows { width: usize, pitch: usize },
    /// Each span runs along one axis of a tensor. Kernels never see this: it is transposed to rows.
    Axis(Axis),
    /// Each segment runs from one offset to the next.
    Segments { offsets: Array },
    /// Each segment has a start and an end of its own. They may be in any order, and have gaps.
    Ranges { starts: Array, ends: Array },
}

/// One axis of a dense, row-major tensor.
#[derive(Clone, Copy)]
pub(crate) struct Axis {
    /// The tensor's length along the axis.
    pub width: usize,
    /// The distance between neighbours along the axis, which is the product of the later dimensions.
    pub stride: usize,
}

impl Axis {
    /// Checks that a tensor of this `shape` has such an axis, and `len` elements.
    pub fn of(shape: &[usize], axis: usize, len: usize) -> Result<Self> {
        // A product that saturates is no buffer's length, unless a later zero brings it back.
        let size = |shape: &[usize]| shape.iter().fold(1, |size: usize, &n| size.saturating_mul(n));
        match shape.get(axis) {
            Some(&width) if size(shape) == len => {
                Ok(Self { width, stride: size(&shape[axis + 1..]) })
            }
            _ => Err(Error::BadShape { shape: shape.into(), axis, len }),
        }
    }
}

impl Spans {
    /// Rows with no gaps between them.
    pub fn rows(width: usize) -> Self {
        Self::Rows { width, pitch: width }
    }

    /// Applies an option that divides the keys, of which an operation can have only one.
    pub fn set(&mut self, spans: Self, conflict: &mut Conflict) {
        let earlier = std::mem::replace(self, spans);
        conflict.note((!matches!(earlier, Self::Whole)).then(|| earlier.option()), spans.option());
    }

    /// Applies the `pitch` option.
    pub fn set_pitch(&mut self, new: usize, conflict: &mut Conflict) {
        match self {
            Self::Rows { width, pitch } => {
                conflict
                    .note((std::mem::replace(pitch, new) != *width).then_some("pitch"), "pitch");
            }
            _ => conflict.refuse(Error::MissingOption { option: "pitch", needs: "rows" }),
        }
    }

    /// The same spans of `len` keys, as rows if they are along an axis that needs no transpose.
    pub fn simplest(self, len: usize) -> Self {
        match self {
            Self::Axis(Axis { width, stride }) if stride == 1 || len == 0 => Self::rows(width),
            _ => self,
        }
    }

    /// The builder method that asks for these spans.
    fn option(self) -> &'static str {
        match self {
            Self::Rows { .. } => "rows",
            Self::Axis(_) => "axis",
            Self::Ranges { .. } => "segment_ranges",
            Self::Whole | Self::Segments { .. } => "segments",
        }
    }

    /// Whether some keys may be in no span.
    pub fn has_gaps(self) -> bool {
        match self {
            Self::Rows { width, pitch } => pitch != width,
            Self::Segments { .. } | Self::Ranges { .. } => true,
            Self::Whole | Self::Axis(_) => false,
        }
    }
}
