//! Lengths on the device that can be negative.

use gpusort_kernels::adapters::signed_len::Params;
use gpusort_kernels::tuning::single::CHECK_LEN;

use super::planner::Plan;
use crate::description::Array;

impl Plan<'_> {
    /// The caller's `len_from` as kernels can take it, which is unsigned. A negative length is
    /// reported, and counts as zero.
    pub(super) fn checked_len(&mut self, len_from: Option<Array>) -> Option<Array> {
        let Some(signed) = len_from.filter(|len| len.is_signed) else { return len_from };
        let (checked, faults) = (self.take_array(1, 8), self.faults());
        let (from, max) = (signed.integers(), signed.max_index());
        self.launch(&CHECK_LEN, 1, Params { from, max, to: checked.start.cast(), faults });
        Some(checked)
    }
}
