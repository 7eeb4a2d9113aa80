//! A sort as its kernels see it, and the two buffers that its passes alternate between.

use gpusort_kernels::data::{KeyValueArrays, Len, SortArgs};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;

use super::planner::Plan;

/// A sort of one key column with at most one values column, in widths that there are kernels for.
#[derive(Clone, Copy)]
pub(super) struct Sort {
    pub data: SortArgs,
    pub widths: Widths,
}

impl Sort {
    /// The bytes of a key, and of its value if that is written.
    pub fn element_bytes(self) -> u32 {
        let KeyValueArrays { values, value_bytes, .. } = self.data.to;
        self.widths.key as u32 + if values.is_null() { 0 } else { value_bytes }
    }

    pub fn with_len(self, len: Len) -> Self {
        Self { data: SortArgs { len, ..self.data }, ..self }
    }
}

impl Plan<'_> {
    /// The primary buffer, which is the output. An argsort outputs no keys, so those get scratch.
    pub(super) fn primary(&mut self, Sort { data, widths }: Sort) -> KeyValueArrays {
        if data.to.keys.is_null() {
            let keys = self.take_array(data.len.bound, widths.key).start;
            return KeyValueArrays { keys, ..data.to };
        }
        data.to
    }

    /// The alternate buffer: scratch for a copy of the keys and the values.
    pub(super) fn alternate(&mut self, Sort { data, widths }: Sort) -> KeyValueArrays {
        let value_bytes =
            if data.to.values.is_null() { None } else { Some(data.to.value_bytes as usize) };
        KeyValueArrays {
            keys: self.take_array(data.len.bound, widths.key).start,
            values: value_bytes
                .map_or(Global::NULL, |bytes| self.take_array(data.len.bound, bytes).start),
            ..data.to
        }
    }
}
