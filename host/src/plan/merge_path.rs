//! Merges of sorted arrays.

use gpusort_kernels::data::{Canonical, Order};
use gpusort_kernels::primitives::merge::{Arrays, Params};
use gpusort_kernels::tuning::single::MERGE;

use super::copy::unit_log;
use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::{Array, Description, Field};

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
        plan.merge(self.key.order(), self.key.canonical(), self.keys, self.values);
        Ok(())
    }
}

/// A sort in place whose input is a few sorted runs, end to end. It merges them into two runs in scratch,
/// and those back into one.
pub(crate) struct MergeRuns<'a> {
    sort: &'a Description,
    /// Where each of four runs starts, and where the last ends. Some may be empty.
    bounds: [usize; 5],
}

impl<'a> MergeRuns<'a> {
    /// The merge of runs of these lengths, if it can take the place of `sort`. More than four runs would
    /// take more passes over the data than the sort does.
    pub fn new(sort: &'a Description, lengths: &[usize]) -> Option<Self> {
        let is_simple = sort.algorithm.is_none()
            && sort.moved_values().count() <= 1
            && sort.moved_values().all(|values| values.element_bytes <= 8);
        let bounds = std::array::from_fn(|run| lengths.iter().take(run).sum());
        (is_simple && lengths.len() <= 4).then_some(Self { sort, bounds })
    }
}

impl Operation for MergeRuns<'_> {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (sort, [_, second, third, fourth, len]) = (self.sort, self.bounds);
        let mut with_copy =
            |array: Array| [array, plan.take_array(len as u64, array.element_bytes)];
        let (keys, values) =
            (with_copy(sort.keys[0].array), sort.moved_values().next().map(with_copy));
        let merges = [(0, [0, second, third]), (0, [third, fourth, len]), (1, [0, third, len])];
        for (source, [start, middle, end]) in merges {
            let column = |buffers: [Array; 2]| MergeColumn {
                a: buffers[source].slice(start..middle),
                b: buffers[source].slice(middle..end),
                to: buffers[1 - source].slice(start..end),
            };
            let (order, canonical) = (sort.order(), sort.keys[0].field.canonical());
            plan.scoped(|plan| plan.merge(order, canonical, column(keys), values.map(column)));
        }
        Ok(())
    }
}

impl Plan<'_> {
    fn merge(
        &mut self,
        order: Order,
        canonical: Canonical,
        keys: MergeColumn,
        values: Option<MergeColumn>,
    ) {
        let len = keys.to.len as u64;
        if len == 0 {
            return;
        }
        let kernel = MERGE.of(keys.to.element_bytes);
        let cuts = tiles(kernel, len) - 1;
        let unit_log = values.map_or(0, |v| unit_log(v.a, v.to).min(unit_log(v.b, v.to)));
        let params = Params {
            order,
            canonical,
            keys: keys.arrays(),
            a_len: keys.a.len as u64,
            len,
            values: values.unwrap_or(keys).arrays(),
            unit_log,
            units: values.map_or(0, |values| (values.to.element_bytes >> unit_log) as u32),
            cuts: self.take(cuts),
            finds_cuts: false,
        };
        if cuts > 0 {
            let blocks = cuts.div_ceil(kernel.threads.into());
            self.launch(kernel, blocks, Params { finds_cuts: true, ..params });
        }
        self.launch(kernel, cuts + 1, params);
    }
}
