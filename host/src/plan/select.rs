//! Stream compaction: selections, partitions and run-length encoding.

use gpusort_kernels::data::{Canonical, Integers, Len};
use gpusort_kernels::primitives::select::{Params, RunParams};
use gpusort_kernels::tuning::single::{RUN_LENGTHS, SELECT};

use super::copy::unit_log;
use super::planner::{Operation, Plan, tiles};
use super::reduce::{Reduce, Reduction};
use crate::Result;
use crate::description::Array;

/// A copy of some elements, in order, to the start of an array that is as long as the source.
#[derive(Clone, Copy)]
pub(crate) struct Select {
    pub from: Array,
    pub to: Array,
    pub selection: Selection,
    /// One integer, which receives the number of selected elements.
    pub count: Array,
}

/// Which elements a selection takes.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Flagged {
        flags: Array,
    },
    /// The flagged elements, followed by all others.
    Partition {
        flags: Array,
    },
    /// The first of each run of equal elements. `lengths` receives the length of each run.
    Runs {
        lengths: Option<Array>,
        inverse: Option<Inverse>,
        canonical: Canonical,
    },
}

/// Asks for the number of each element's run, at the index that the element had before a sort.
#[derive(Clone, Copy)]
pub(crate) struct Inverse {
    pub run_numbers: Array,
    /// Those indices. Without them, the numbers are written in the elements' present order.
    pub origins: Option<Array>,
}

impl Operation for Select {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (Self { from, to, selection, .. }, count) = (*self, self.count.integers());
        let len = from.len as u64;
        if len == 0 {
            plan.clear(count);
            return Ok(());
        }
        let (flags, canonical, indices) = match selection {
            Selection::Flagged { flags } | Selection::Partition { flags } => {
                (flags, Canonical::IDENTITY, Integers::NONE)
            }
            Selection::Runs { lengths: None, canonical, .. } => (from, canonical, Integers::NONE),
            Selection::Runs { canonical, .. } => {
                (from, canonical, plan.take_indices(Len::of(len)).integers())
            }
        };
        let [run_numbers, origins] = match selection {
            Selection::Runs { inverse: Some(Inverse { run_numbers, origins }), .. } => {
                [run_numbers.integers(), origins.map_or(Integers::NONE, Array::integers)]
            }
            _ => [Integers::NONE; 2],
        };
        let keeps_all = matches!(selection, Selection::Partition { .. });
        if keeps_all {
            Reduce { from: flags, term: Reduction::CountNonZero, total: self.count }.plan(plan)?;
        }
        let (kernel, unit_log) = (SELECT.of(flags.element_bytes), unit_log(from, to));
        let params = Params {
            canonical,
            flags: flags.start,
            marks_changes: matches!(selection, Selection::Runs { .. }),
            from: from.start,
            to: to.start,
            unit_log,
            units: (from.element_bytes >> unit_log) as u32,
            len,
            count,
            keeps_all,
            indices,
            run_numbers,
            origins,
            look_back: plan.zeroed(|plan| plan.look_back(1, tiles(kernel, len))),
        };
        plan.launch(kernel, tiles(kernel, len), params);
        if let Selection::Runs { lengths: Some(lengths), .. } = selection {
            let count = Len { bound: len, on_device: count };
            let params = RunParams { starts: indices, count, lengths: lengths.integers() };
            plan.launch(&RUN_LENGTHS, tiles(&RUN_LENGTHS, len).min(plan.enough_blocks()), params);
        }
        Ok(())
    }
}
