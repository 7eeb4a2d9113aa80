//! Lengths on the device that can be negative.

use gpusort_kernels::adapters::signed_len::Params;
use gpusort_kernels::tuning::single::CHECK_LEN;

use super::planner::Plan;
use crate::description::Array;

impl Plan<'_> {
    /// The caller's `len_from` as kernels can take it, which is unsigned. A negative length is
    /// reported, and counts as zero.
    pub(super) fn checked_len(&mut self, len_from: Option<Array>) -> Option<Array> {
        len_from.map(|len| if len.is_signed { self.len_after(len, 0) } else { len })
    }

    /// A word on the device that gets what is left of `len` after its first `skipped` elements.
    pub(super) fn len_after(&mut self, len: Array, skipped: u64) -> Array {
        let (left, faults) = (self.take_array(1, 8), self.faults());
        let (from, max) = (len.integers(), len.max_index());
        self.launch(&CHECK_LEN, 1, Params { from, max, skipped, to: left.start.cast(), faults });
        left
    }
}
