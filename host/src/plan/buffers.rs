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
        self.widths.key as u32 + if self.writes_values() { self.data.to.value_bytes } else { 0 }
    }

    pub fn with_len(self, len: Len) -> Self {
        Self { data: SortArgs { len, ..self.data }, ..self }
    }

    /// The same argsort, whose 64-bit indices have 32 bits until the last write.
    pub fn widening(self) -> Self {
        let Self { data, widths } = self;
        let narrow = |arrays| KeyValueArrays { values: Global::NULL, value_bytes: 4, ..arrays };
        let (from, to, wide_indices) = (narrow(data.from), narrow(data.to), data.to.values.cast());
        Self {
            data: SortArgs { from, to, wide_indices, ..data },
            widths: Widths { value: 4, ..widths },
        }
    }

    fn writes_values(self) -> bool {
        !self.data.to.values.is_null() || !self.data.wide_indices.is_null()
    }
}

impl Plan<'_> {
    /// The primary buffer, which is the output. Scratch takes the place of the keys in an argsort, and
    /// of indices that the last write widens.
    pub(super) fn primary(&mut self, sort: Sort) -> KeyValueArrays {
        self.fill_with_scratch(sort, sort.data.to)
    }

    /// The alternate buffer: scratch for a copy of the keys and the values.
    pub(super) fn alternate(&mut self, sort: Sort) -> KeyValueArrays {
        let none = KeyValueArrays { keys: Global::NULL, values: Global::NULL, ..sort.data.to };
        self.fill_with_scratch(sort, none)
    }

    /// Takes scratch for each of the `arrays` that is null, if the sort needs it.
    fn fill_with_scratch(&mut self, sort: Sort, mut arrays: KeyValueArrays) -> KeyValueArrays {
        let len = sort.data.len.bound;
        if arrays.keys.is_null() {
            arrays.keys = self.take_array(len, sort.widths.key).start;
        }
        if arrays.values.is_null() && sort.writes_values() {
            arrays.values = self.take_array(len, arrays.value_bytes as usize).start;
        }
        arrays
    }
}
