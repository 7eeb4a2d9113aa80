//! The reduction of each run of equal keys.

use gpusort_kernels::data::{Canonical, Order};
use gpusort_kernels::primitives::fold::Operator;
use gpusort_kernels::primitives::reduce_by_key::Params;
use gpusort_kernels::tuning::single::REDUCE_BY_KEY;

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::Array;

/// The key and the combined values of each run, written to the starts of two arrays.
#[derive(Clone, Copy)]
pub(crate) struct ReduceByKey {
    pub keys: Array,
    pub values: Array,
    /// The operator combines the ordinals of the values in this order.
    pub order: Order,
    pub operator: Operator,
    /// The forms in which keys are compared, and values combined.
    pub key_form: Canonical,
    pub value_form: Canonical,
    pub run_keys: Array,
    pub results: Array,
    /// One integer, which receives the number of runs.
    pub count: Array,
}

impl Operation for ReduceByKey {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (kernel, len) = (REDUCE_BY_KEY.of(self.values.element_bytes), self.keys.len as u64);
        // The position after the last key ends the last run.
        let tiles = tiles(kernel, len + 1);
        let (heads, carries) =
            plan.zeroed(|plan| (plan.look_back(1, tiles), plan.look_back(1, tiles)));
        // This is far enough ahead to hide the latency, and near enough for a small L2 cache. If there
        // are too few tiles to wait for a multiprocessor, all load at once anyway.
        let distance = plan.multiprocessors().div_ceil(2);
        let params = Params {
            order: self.order,
            operator: self.operator,
            key_form: self.key_form,
            value_form: self.value_form,
            key_log: self.keys.element_bytes.ilog2(),
            keys: self.keys.start,
            values: self.values.start,
            len,
            run_keys: self.run_keys.start,
            results: self.results.start,
            count: self.count.integers(),
            prefetch_distance: if tiles > 2 * distance { distance as u32 } else { 0 },
            heads,
            carries,
        };
        plan.launch(kernel, tiles, params);
        Ok(())
    }
}
