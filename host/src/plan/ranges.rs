//! Sorts of segments that are given as starts and ends.

use gpusort_kernels::adapters::ranges::Params;
use gpusort_kernels::data::Len;
use gpusort_kernels::tuning::single::PACK_RANGES;

use super::planner::{Plan, tiles};
use crate::description::Array;

impl Plan<'_> {
    /// Returns a `u64` for each range. Once sorted, they read as the offsets of segments and gaps in turn.
    pub(super) fn pack_ranges(&mut self, starts: Array, ends: Array, len: Len) -> Array {
        let count = starts.len as u64;
        let packed = self.take_array(count, size_of::<u64>());
        let [starts, ends] = [starts, ends].map(Array::integers);
        let params = Params { starts, ends, count, bound: len.bound, packed: packed.start.cast() };
        self.launch(&PACK_RANGES, tiles(&PACK_RANGES, count), params);
        packed
    }
}
