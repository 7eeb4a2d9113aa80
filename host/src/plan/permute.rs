//! Reorders columns in place, by indices that a sort has found.

use gpusort_kernels::adapters::interleave::{Params, RECORD_WORDS};
use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::primitives::gather::{Lookup, Strided};
use gpusort_kernels::tuning::single::INTERLEAVE;

use super::copy::unit_log;
use super::planner::Plan;
use crate::Result;
use crate::description::Array;

const RECORD_BYTES: usize = 4 * RECORD_WORDS;

impl Plan<'_> {
    /// Reorders each column, so that its element `i` is the old element `indices[i]`. Columns of whole
    /// 32-bit words share their random reads, as many as fit a record.
    pub(super) fn permute_columns(
        &mut self,
        columns: impl IntoIterator<Item = Array>,
        indices: Array,
        len: Len,
    ) -> Result<()> {
        let mut groups: Vec<Vec<Array>> = Vec::new();
        for column in columns.into_iter().filter(|column| column.element_bytes > 0) {
            let is_words = |column: Array| unit_log(column, column) >= 2;
            let fits = |group: &&mut Vec<Array>| {
                let bytes: usize = group.iter().map(|other| other.element_bytes).sum();
                is_words(group[0])
                    && is_words(column)
                    && bytes + column.element_bytes <= RECORD_BYTES
            };
            match groups.iter_mut().find(fits) {
                Some(group) => group.push(column),
                None => groups.push(vec![column]),
            }
        }
        groups.iter().try_for_each(|group| self.scoped(|plan| plan.permute(group, indices, len)))
    }

    fn permute(&mut self, group: &[Array], indices: Array, len: Len) -> Result<()> {
        if let &[column] = group {
            // The copy comes first, so that the gather finds as much of it as fits in the L2 cache.
            let copy = self.take_array(len.bound, column.element_bytes);
            self.copy(column, copy, len)?;
            return self.gather(copy, column, len, Lookup::trusted(indices.integers()));
        }
        let words_of = |&column: &Array| {
            let stride = column.element_bytes / 4;
            (0..stride).map(move |word| Strided {
                array: column.skip_bytes(4 * word).start,
                stride: stride as u32,
            })
        };
        let all = Vec::from_iter(group.iter().flat_map(words_of));
        let (words, used) = (std::array::from_fn(|word| all[word % all.len()]), all.len() as u32);
        let records = self.take_array(len.bound, RECORD_BYTES).start.cast();
        for indices in [Integers::NONE, indices.integers()] {
            let params = Params { words, used, len, records, indices };
            self.launch(&INTERLEAVE, self.blocks_for(&INTERLEAVE, len), params);
        }
        Ok(())
    }
}
