//! What a sort reads, what it writes, and in which order.

use std::ops::Range;

use gpusort_kernels::data::{Integers, Len, Order, Rows, SortOrder, Word};
use smallvec::SmallVec;

use super::array::Array;
use super::key::SortKey;
use super::spans::{Axis, Spans};
use crate::algorithm::Algorithm;

/// A sort or an argsort, of one key column or of a table.
///
/// Only a sort by one key column can have `bits`, `spans` or an `algorithm`, or write its keys to
/// another array.
#[derive(Clone, Default)]
pub(crate) struct Description {
    /// The length of every key column, values column and array of indices.
    pub len: usize,
    /// The keys that are read, the most significant first.
    pub keys: SmallVec<[SortKey; 1]>,
    pub keys_out: KeysOut,
    /// The columns that move in place with the keys.
    pub values: SmallVec<[Array; 1]>,
    /// Receives each key's original position in its span. A sort with indices has no `values`.
    pub indices: Option<Array>,
    /// The bits of the key that are compared, if not all.
    pub bits: Option<Range<u32>>,
    pub spans: Spans,
    /// One integer on the device. Elements at that position and beyond are left alone.
    pub len_from: Option<Array>,
    /// The algorithm, if the caller named one.
    pub algorithm: Option<Algorithm>,
}

/// Where the sorted keys go.
#[derive(Clone, Copy, Default)]
pub(crate) enum KeysOut {
    #[default]
    InPlace,
    /// To another array of the same length. Such a sort has no `values`.
    Into(Array),
    /// Nowhere: an argsort writes only indices.
    Discarded,
}

impl Description {
    /// A sort of one key column in place.
    pub fn sort(key: SortKey) -> Self {
        Self { len: key.array.len, keys: [key].into(), ..Self::default() }
    }

    /// The same sort, as an argsort into `indices`.
    pub fn with_indices(self, indices: Array) -> Self {
        Self { keys_out: KeysOut::Discarded, indices: Some(indices), ..self }
    }

    /// The same sort, moving these columns too.
    pub fn with_values(mut self, values: impl IntoIterator<Item = Array>) -> Self {
        self.values.extend(values);
        self
    }

    /// The same sort, of the elements in `range` alone. Its `len_from` is unchanged.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let part = |array: Array| array.slice(range.clone());
        let keys = self.keys.iter().map(|&key| SortKey { array: part(key.array), ..key });
        Self {
            len: range.len(),
            keys: keys.collect(),
            keys_out: match self.keys_out {
                KeysOut::Into(output) => KeysOut::Into(part(output)),
                other => other,
            },
            values: self.values.iter().copied().map(part).collect(),
            indices: self.indices.map(part),
            ..self.clone()
        }
    }

    /// The length as a kernel parameter.
    pub fn device_len(&self) -> Len {
        let on_device = self.len_from.map_or(Integers::NONE, Array::integers);
        Len { bound: self.len as u64, on_device }
    }

    /// The order of the first key's canonical form.
    pub fn order(&self) -> Order {
        let field = self.keys[0].field;
        let width = 8 * field.bytes as u32;
        Order::new(width, field.encoding, field.descending, self.bits.clone().unwrap_or(0..width))
    }

    /// The order of the first key, numeric or not, as the sort kernels take it.
    pub fn sort_order(&self) -> SortOrder {
        match self.keys[0].field {
            field if field.is_numeric() => {
                SortOrder::numeric(field.bytes, field.infinity, field.descending)
            }
            _ => self.order().for_sort(),
        }
    }

    /// Gives the ordinal of a value of the first key. Keys that tie get the same one.
    pub fn ordinals<W: Word>(&self) -> impl Fn(W) -> W {
        let order = self.sort_order();
        move |key| order.ordinal(key)
    }

    /// The values columns that have any bytes to move.
    pub fn moved_values(&self) -> impl Iterator<Item = Array> {
        self.values.iter().copied().filter(|values| values.element_bytes > 0)
    }

    /// Whether equal keys cannot be told apart, so that the sort need not be stable. Keys that tie on
    /// a range of their bits can still differ in the others, and so can floats in the numeric order.
    pub fn is_keys_only(&self) -> bool {
        let is_whole_key = |bits: &Range<u32>| bits.len() == 8 * self.keys[0].field.bytes;
        self.indices.is_none()
            && !self.keys[0].field.is_numeric()
            && self.moved_values().next().is_none()
            && self.bits.as_ref().is_none_or(is_whole_key)
    }

    /// Whether some elements of the outputs may not be written.
    pub fn has_gaps(&self) -> bool {
        self.spans.has_gaps() || self.len_from.is_some()
    }

    /// The number of spans. The description must have been checked.
    pub fn span_count(&self) -> usize {
        match self.spans {
            Spans::Whole => 1,
            Spans::Rows { pitch, .. } => self.len.div_ceil(pitch.max(1)),
            Spans::Axis(Axis { width, .. }) => self.len / width.max(1),
            Spans::Segments { offsets } => offsets.len - 1,
            Spans::Ranges { starts, .. } => starts.len,
        }
    }

    /// The rows as a kernel parameter. A whole input is one row.
    pub fn device_rows(&self) -> Rows {
        let (width, pitch) = match self.spans {
            Spans::Rows { width, pitch } => (width, pitch),
            _ => (self.len, self.len),
        };
        let [count, width, stride] =
            [self.span_count(), width.min(self.len), pitch.min(self.len)].map(|n| n as u32);
        Rows { count, width, stride }
    }
}
