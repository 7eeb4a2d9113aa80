//! The merge of two sorted arrays.

use gpusort_kernels::primitives::merge::{Arrays, Params};
use gpusort_kernels::tuning::single::MERGE;

use super::copy::unit_log;
use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::{Array, Field};

/// Two inputs, and an output that is as long as both.
#[derive(Clone, Copy)]
pub(crate) struct MergeColumn {
    pub a: Array,
    pub b: Array,
    pub to: Array,
}

impl MergeColumn {
    /// The arrays with a placeholder for the output.
    pub fn of<T>(a: Array, b: Array) -> Self {
        Self { a, b, to: Array::placeholder::<T>(a.len.saturating_add(b.len)) }
    }

    fn arrays(self) -> Arrays {
        Arrays { a: self.a.start, b: self.b.start, to: self.to.start }
    }
}

/// A stable merge of keys that are in the order of `key`, and of their values.
#[derive(Clone, Copy)]
pub(crate) struct Merge {
    pub key: Field,
    pub keys: MergeColumn,
    pub values: Option<MergeColumn>,
}

impl Operation for Merge {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (Self { key, keys, values }, len) = (*self, self.keys.to.len as u64);
        if len == 0 {
            return Ok(());
        }
        let kernel = MERGE.of(keys.to.element_bytes);
        let cuts = tiles(kernel, len) - 1;
        let unit_log = values.map_or(0, |v| unit_log(v.a, v.to).min(unit_log(v.b, v.to)));
        let params = Params {
            order: key.order(),
            canonical: key.canonical(),
            keys: keys.arrays(),
            a_len: keys.a.len as u64,
            len,
            values: values.unwrap_or(keys).arrays(),
            unit_log,
            units: values.map_or(0, |values| (values.to.element_bytes >> unit_log) as u32),
            cuts: plan.take(cuts),
            finds_cuts: false,
        };
        if cuts > 0 {
            let blocks = cuts.div_ceil(kernel.threads.into());
            plan.launch(kernel, blocks, Params { finds_cuts: true, ..params });
        }
        plan.launch(kernel, cuts + 1, params);
        Ok(())
    }
}
