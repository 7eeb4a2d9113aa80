//! The distinct keys of an array: a sort of a copy, and then its run-length encoding.

use super::planner::{Operation, Plan};
use super::select::{Inverse, Select, Selection};
use crate::Result;
use crate::description::{Array, Description, SortKey};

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
        plan.copy(keys, sorted, len)?;
        let inverse = self.inverse.map(|run_numbers| {
            let origins = plan.take_indices(len);
            plan.count_up(origins, len);
            Inverse { run_numbers, origins }
        });
        let sort = Description::sort(SortKey { array: sorted, ..self.keys })
            .with_values(inverse.map(|inverse| inverse.origins));
        plan.scoped(|plan| sort.plan(plan))?;
        let selection = Selection::Runs {
            lengths: self.counts,
            inverse,
            canonical: self.keys.field.canonical(),
        };
        Select { from: sorted, to: self.to, selection, count: self.count }.plan(plan)
    }
}
