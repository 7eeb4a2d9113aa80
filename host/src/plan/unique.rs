//! The distinct keys of an array: a sort into scratch, and then its run-length encoding.

use super::planner::{Operation, Plan};
use super::select::{Inverse, Select, Selection};
use crate::Result;
use crate::description::{Array, Description, KeysOut, SortKey};

/// The distinct keys in order, written to the start of an array that is as long as the input.
#[derive(Clone, Copy)]
pub(crate) struct Unique {
    pub keys: SortKey,
    pub to: Array,
    /// One integer, which receives the number of distinct keys.
    pub count: Array,
    /// Receives how often each distinct key occurs.
    pub counts: Option<Array>,
    /// Receives, for each key of the input, its index among the distinct keys.
    pub inverse: Option<Array>,
}

impl Operation for Unique {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (keys, len) = (self.keys.array, self.keys.array.len_or(None));
        let sorted = plan.take_array(len.bound, keys.element_bytes);
        let origins = self.inverse.map(|_| plan.take_indices(len));
        let sort = Description {
            keys_out: KeysOut::Into(sorted),
            indices: origins,
            ..Description::sort(self.keys)
        };
        plan.scoped(|plan| sort.plan(plan))?;

        let scatters = len.bound <= plan.tuning().most_scattered;
        let origins_to_scatter_by = origins.filter(|_| scatters);
        let selection = Selection::Runs {
            lengths: self.counts,
            inverse: self
                .inverse
                .map(|run_numbers| Inverse { run_numbers, origins: origins_to_scatter_by }),
            canonical: self.keys.field.canonical(),
        };
        plan.scoped(|plan| {
            Select { from: sorted, to: self.to, selection, count: self.count }.plan(plan)
        })?;
        let Some(origins) = origins.filter(|_| !scatters) else { return Ok(()) };
        Description::sort(SortKey::unsigned(origins)).with_values(self.inverse).plan(plan)
    }
}
