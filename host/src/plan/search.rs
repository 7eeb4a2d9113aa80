//! Binary searches of sorted keys.

use gpusort_kernels::data::{Canonical, Order};
use gpusort_kernels::primitives::search::Params;
use gpusort_kernels::tuning::single::LOWER_BOUND;

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::Array;

/// For each of the `needles`, the number of `keys` that come before it.
pub(crate) struct LowerBound {
    pub keys: Array,
    pub order: Order,
    pub canonical: Canonical,
    pub len_from: Option<Array>,
    pub needles: Array,
    pub bounds: Array,
    /// Whether the keys that equal a needle count too, for an upper bound.
    pub counts_equal: bool,
    /// The width of the rows of keys, each of which has an equal share of the needles.
    pub width: Option<usize>,
}

impl Operation for LowerBound {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let width = self.width.unwrap_or(self.keys.len);
        let needles_per_row = match self.keys.len.checked_div(width) {
            Some(rows @ 2..) => (self.needles.len / rows) as u32,
            _ => 0,
        };
        let params = Params {
            order: self.order,
            canonical: self.canonical,
            keys: self.keys.start,
            len: Array { len: width.min(self.keys.len), ..self.keys }
                .len_or(plan.checked_len(self.len_from)),
            needles: self.needles.start,
            count: self.needles.len as u64,
            counts_equal: self.counts_equal,
            needles_per_row,
            bounds: self.bounds.integers(),
        };
        let kernel = LOWER_BOUND.of(self.keys.element_bytes);
        plan.launch(kernel, tiles(kernel, params.count), params);
        Ok(())
    }
}
