//! Top-k and selection by rank: which kernels do a batch of rows.

mod batch;
mod sampled;

use gpusort_kernels::data::Span;
use gpusort_kernels::primitives::selection::in_block::Goal;
use gpusort_kernels::primitives::selection::in_warp::{self, LONGEST_WINDOW};
use gpusort_kernels::primitives::selection::{Lists, LongJobs, MAX_RANKS, Problem, pick};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;

use self::batch::Batch;
use self::sampled::Read;
use super::planner::{Operation, Plan};
use super::step::Step;
use crate::Result;
use crate::description::{Array, Axis, ByRank, Description, Field, Ranks, SortKey, Spans};

/// From this many rows on, throughput matters more than the number of launches.
const MANY_ROWS: u32 = 4096;

/// A sort of rows that fit a warp costs about as much as this many selections in them.
const SHORT_ROW_WINDOWS: u32 = 4;

impl Operation for ByRank {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if self.keys.len == 0 {
            let counts = self.counts.filter(|counts| counts.len > 0);
            counts
                .inspect(|to| plan.push(Step::Zero { to: to.start.address(), bytes: to.bytes() }));
            return Ok(());
        }
        if let Spans::Axis(axis) = self.input.spans.simplest(self.input.len) {
            return plan.select_along(self, axis);
        }
        self.values.map_or(Ok(()), |[from, _]| super::copy::check_element(from.element_bytes))?;
        let widths = Widths { key: self.keys.element_bytes, value: 0, packed: false };
        let kernels = plan.family(plan.tuning().selection, widths)?;
        // A batch bounds the number of keys that a sort gets, and the threads and the jobs of a launch.
        let per_row = batch::pitch(self).max(self.columns() as u64);
        plan.in_batches(self.input.span_count(), per_row, |plan, rows| {
            let batch = Batch::new(self, rows, kernels, plan.faults());
            plan.select_in(&batch)
        })
    }
}

impl Plan<'_> {
    fn select_along(&mut self, tensor: &ByRank, axis: Axis) -> Result<()> {
        let mut in_rows = self.in_rows(axis, tensor.input.len);
        let mut rows = ByRank { input: in_rows.keys(&tensor.input)?, ..tensor.clone() };
        rows.keys = in_rows.output(tensor.keys);
        rows.indices = tensor.indices.map(|indices| in_rows.indices(indices));
        if let Some([from, to]) = tensor.values.filter(|[from, _]| from.element_bytes > 0) {
            rows.values = Some([in_rows.input(from)?, in_rows.output(to)]);
        }
        in_rows.run(&rows)
    }

    fn select_in(&mut self, batch: &Batch) -> Result<()> {
        let Batch { selection, kernels, problem, .. } = batch;
        if prefers_sort(batch) {
            return self.sort_and_pick(batch);
        }
        if batch.longest_window() > kernels.in_block.tile / 2 {
            return self.long_top_k(batch);
        }
        let capacity = kernels.warp_capacity() as usize;
        if batch.typical_len > capacity as u64 || batch.longest_window() > LONGEST_WINDOW {
            self.select_in_blocks(batch, problem, (Goal::Results, Lists::NONE), LongJobs::NONE);
            return Ok(());
        }
        // Warps do the segments that are short enough, and list the others for blocks.
        let mut long_jobs = LongJobs::NONE;
        if selection.width() > capacity {
            let capacity =
                (selection.input.len / (capacity + 1)).min(problem.jobs() as usize) as u32;
            let count = self.zeroed(|plan| plan.take(1u32));
            long_jobs = LongJobs { count, numbers: self.take(capacity), capacity };
        }
        let (results, seed) = (batch.results(0), self.seed());
        let blocks = problem.jobs().div_ceil(kernels.in_warp.threads / 32);
        let params = in_warp::Params { problem: *problem, results, long_jobs, seed };
        self.launch(&kernels.in_warp, blocks.into(), params);
        if long_jobs.capacity > 0 {
            self.select_in_blocks(batch, problem, (Goal::Results, Lists::NONE), long_jobs);
        }
        Ok(())
    }

    /// Finds the order of whole rows, and picks the results from it.
    fn sort_and_pick(&mut self, batch: &Batch) -> Result<()> {
        let Problem { width, pitch, .. } = batch.problem;
        if width == 1 {
            self.pick(batch, Global::NULL, 0);
            return Ok(());
        }
        let rows = batch.input();
        let order = self.take_array(rows.len as u64, size_of::<u32>());
        self.scoped(|plan| plan.sort(&rows.with_indices(order)))?;
        self.pick(batch, order.start.cast(), pitch);
        Ok(())
    }

    /// A top-k that no block can hold. Selects the last of the `k` keys, lists those up to it, and
    /// sorts the lists.
    fn long_top_k(&mut self, batch: &Batch) -> Result<()> {
        let (problem, key_bytes) = (&batch.problem, batch.selection.keys.element_bytes);
        let capacity = batch.longest_window().min(problem.width);
        let lists = self.take_lists(batch, capacity);
        let last = Problem { wants_last: true, is_plain: false, ..*problem };
        self.scoped(|plan| {
            plan.select_in_blocks(batch, &last, (Goal::ExactBand, lists), LongJobs::NONE)
        });
        self.filter(batch, problem, [Lists::NONE, lists], batch.longest_len(), Read::AllAndPad);

        // The lists are in no order, so ties need a sort by index first.
        let len = problem.rows as usize * capacity as usize;
        let array = Array::at(lists.keys.address(), len, key_bytes);
        let field = Field { float_order: None, ..batch.selection.input.keys[0].field };
        let indices = Array::at(lists.indices.address(), len, size_of::<u32>());
        for (keys, values) in
            [(SortKey::unsigned(indices), array), (SortKey { array, field }, indices)]
        {
            let sort = Description::sort(keys).with_values([values]);
            let sort = Description { spans: Spans::rows(capacity as usize), ..sort };
            self.scoped(|plan| plan.sort(&sort))?;
        }
        self.pick(batch, lists.indices, capacity.into());
        Ok(())
    }

    /// Writes the results, given the index of the key at each rank, in rows that are `stride` apart.
    fn pick(&mut self, batch: &Batch, order: Global<u32>, stride: u64) {
        let (kernel, mut problem) = (&batch.kernels.pick, batch.problem);
        let total = batch.selection.columns();
        let at_once = match batch.selection.ranks {
            Ranks::First(_) => total,
            Ranks::Listed(_) => {
                (problem.windows[0], problem.window_count) =
                    (Span { start: 0, len: problem.width }, 1);
                MAX_RANKS
            }
        };
        for first in (0..total).step_by(at_once) {
            let (results, columns) = (batch.results(first), at_once.min(total - first) as u32);
            let blocks = (problem.rows * columns).div_ceil(kernel.threads);
            let params = pick::Params { problem, results, order, stride, columns };
            self.launch(kernel, blocks.into(), params);
        }
    }
}

/// Whether to sort whole rows, because so much of each is wanted that a selection would save nothing.
fn prefers_sort(batch: &Batch) -> bool {
    let Problem { rows, width, window_count, .. } = batch.problem;
    let window = batch.longest_window();
    if batch.selection.has_segments() || batch.selection.lens.is_some() {
        return false;
    }
    let is_most_of_row = window > width / 4;
    let is_slow_in_bulk = width <= 32
        || window > LONGEST_WINDOW && is_most_of_row
        || width <= batch.kernels.warp_capacity() && window_count > SHORT_ROW_WINDOWS;
    window_count == 0
        || window > batch.kernels.in_block.tile / 2 && is_most_of_row
        || rows >= MANY_ROWS && is_slow_in_bulk
}
