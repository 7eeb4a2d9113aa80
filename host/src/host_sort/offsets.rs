//! Where each span starts. There can be nearly as many spans as keys, so nothing here takes a branch
//! for each offset.

use std::ops::Range;

use crate::description::{Description, Spans};
use crate::{Error, Index, Result};

/// The `n + 1` offsets of `n` spans. Signed offsets are read as unsigned.
#[derive(Clone, Copy)]
pub(super) enum Offsets<'a> {
    /// Those of `count` rows, or of the whole input as one row.
    Even {
        count: usize,
        width: usize,
    },
    Narrow(&'a [u32]),
    Wide(&'a [u64]),
}

impl<'a> Offsets<'a> {
    pub fn of_segments<I: Index>(offsets: &'a [I]) -> Self {
        match size_of::<I>() {
            4 => Self::Narrow(bytemuck::cast_slice(offsets)),
            _ => Self::Wide(bytemuck::cast_slice(offsets)),
        }
    }

    /// The offsets of a checked description that has no segments.
    pub fn of_rows(description: &Description) -> Self {
        let width = match description.spans {
            Spans::Rows { width, .. } => width,
            _ => description.len,
        };
        Self::Even { count: description.span_count(), width }
    }

    /// Checks that the offsets never decrease, and end within the keys of `description`.
    pub fn check(self, description: &Description) -> Result<()> {
        // A negative offset reads as more than the maximum of its type.
        let len = match description.spans {
            Spans::Segments { offsets } => description.len.min(offsets.max_index() as usize),
            _ => description.len,
        };
        let ascend = match self {
            Self::Even { .. } => return Ok(()),
            Self::Narrow(offsets) => ascend(offsets),
            Self::Wide(offsets) => ascend(offsets),
        };
        if ascend && self.get(self.span_count()) <= len { Ok(()) } else { Err(Error::BadOffsets) }
    }

    pub fn span_count(self) -> usize {
        match self {
            Self::Even { count, .. } => count,
            Self::Narrow(offsets) => offsets.len() - 1,
            Self::Wide(offsets) => offsets.len() - 1,
        }
    }

    pub fn get(self, number: usize) -> usize {
        match self {
            Self::Even { width, .. } => number * width,
            Self::Narrow(offsets) => offsets[number] as usize,
            Self::Wide(offsets) => offsets[number] as usize,
        }
    }

    /// The keys of these consecutive spans.
    pub fn keys(self, spans: Range<usize>) -> Range<usize> {
        self.get(spans.start)..self.get(spans.end)
    }

    /// How many spans, from number `first` on, have at most `keys` keys together.
    pub fn fitting(self, first: usize, keys: usize) -> usize {
        let end = self.get(first) + keys;
        match self {
            Self::Even { count, width } => (keys / width.max(1)).min(count - first),
            Self::Narrow(offsets) => offsets[first + 1..].partition_point(|&at| at as usize <= end),
            Self::Wide(offsets) => offsets[first + 1..].partition_point(|&at| at as usize <= end),
        }
    }

    /// The caller's offsets as they are. Rows have none.
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Even { .. } => &[],
            Self::Narrow(offsets) => bytemuck::cast_slice(offsets),
            Self::Wide(offsets) => bytemuck::cast_slice(offsets),
        }
    }

    /// Fills `to` with the offsets of these segments, counted from the first. Empty segments pad it.
    pub fn rebase(self, spans: Range<usize>, to: &mut [u32]) {
        let (keys, (own, padding)) = (self.keys(spans.clone()), to.split_at_mut(spans.len()));
        match self {
            Self::Even { .. } => {}
            Self::Narrow(offsets) => subtract(&offsets[spans], keys.start, own),
            Self::Wide(offsets) => subtract(&offsets[spans], keys.start, own),
        }
        padding.fill(keys.len() as u32);
    }
}

/// Whether no element is greater than the next. With no early exit, the compiler vectorises this.
fn ascend<T: Ord>(offsets: &[T]) -> bool {
    offsets.iter().zip(&offsets[1..]).fold(true, |all, (a, b)| all & (a <= b))
}

fn subtract<T: Copy + Into<u64>>(offsets: &[T], base: usize, to: &mut [u32]) {
    for (to, &offset) in to.iter_mut().zip(offsets) {
        *to = (offset.into() - base as u64) as u32;
    }
}
