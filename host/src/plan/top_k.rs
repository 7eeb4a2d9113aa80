//! The first `k` keys of each row, found by sorting far fewer keys than the row has.
//!
//! A row is cut into groups, and the best key of each group is its *delegate*. The top `k` keys all lie
//! in the groups of the top `k` delegates, so only the keys of those groups, the *candidates*, are sorted.

use gpusort_kernels::adapters::top_k::{Params, PickParams, lanes_log};
use gpusort_kernels::data::{Canonical, Integers, Rows};
use gpusort_kernels::tuning::single::{DELEGATES, PICK};

use super::planner::Plan;
use crate::Result;
use crate::description::{Array, Description, Field, SortKey, Spans};

impl Plan<'_> {
    /// Writes the first `k` keys of each row of `input` to `best`, and their positions to `indices`.
    pub(super) fn top_k(
        &mut self,
        input: &Description,
        k: u32,
        best: Array,
        indices: Array,
    ) -> Result<()> {
        let Rows { count, width, .. } = input.device_rows();
        if best.len == 0 {
            return Ok(());
        }
        if width == 1 {
            self.pick(results(input, 1, best), Integers::NONE, 0, best, indices);
            return Ok(());
        }
        // This group size makes the sorts of the delegates and of the candidates about equally long.
        let group_log = (width / k).ilog2() / 2;
        let (groups, candidates) = (width.div_ceil(1 << group_log), k << group_log);
        let saved = u64::from(count) * u64::from(width.saturating_sub(groups + candidates));
        let tuning = self.tuning();
        let pays = saved >= tuning.least_saving || saved > 0 && width > tuning.widest_sorted;
        let (order, stride) = match group_log >= 2 && pays {
            true => (self.rank_candidates(input, k, group_log)?, candidates),
            false => (self.argsort_rows(input.keys[0], width)?, width),
        };
        self.pick(results(input, k, best), order.integers(), stride, best, indices);
        Ok(())
    }

    /// Returns the positions of each row's candidates, in the order of their keys.
    fn rank_candidates(&mut self, input: &Description, k: u32, group_log: u32) -> Result<Array> {
        let (Rows { count, width, .. }, key) = (input.device_rows(), input.keys[0]);
        // The delegates and the candidates are canonical, so the total order sorts them.
        let key = SortKey { field: Field { float_order: None, ..key.field }, ..key };
        let (groups, candidates) = (width.div_ceil(1 << group_log), k << group_log);
        let kernel = DELEGATES.of(key.field.bytes);
        let delegates = self.take_array((count * groups).into(), key.field.bytes);
        let threads =
            u64::from(count * groups) << lanes_log(group_log, kernel.tile / kernel.threads);
        let blocks = threads.div_ceil(kernel.threads.into());
        self.launch(kernel, blocks, params(input, group_log, groups, delegates));

        let chosen = self.argsort_rows(SortKey { array: delegates, ..key }, groups)?;
        // Ties go to the lowest index, so the best `k` groups are put back in their input order.
        let heads = Description {
            len: ((count - 1) * groups + k) as usize,
            spans: Spans::Rows { width: k as usize, pitch: groups as usize },
            ..Description::sort(SortKey::unsigned(chosen))
        };
        self.scoped(|plan| plan.sort(&heads))?;

        let [keys, indices] =
            [key.field.bytes, 4].map(|bytes| self.take_array((count * candidates).into(), bytes));
        let rows = params(input, group_log, candidates, keys);
        self.pick(rows, chosen.integers(), groups, keys, indices);
        let sort = in_rows(SortKey { array: keys, ..key }, candidates).with_values([indices]);
        self.scoped(|plan| plan.sort(&sort)).map(|()| indices)
    }

    fn argsort_rows(&mut self, key: SortKey, width: u32) -> Result<Array> {
        let indices = self.take_array(key.array.len as u64, 4);
        self.scoped(|plan| plan.sort(&in_rows(key, width).with_indices(indices))).map(|()| indices)
    }

    /// Copies the keys of the `chosen` groups to `keys`, and their positions to `indices`.
    fn pick(&mut self, rows: Params, chosen: Integers, stride: u32, keys: Array, indices: Array) {
        let (kernel, indices) = (PICK.of(keys.element_bytes), indices.integers());
        let blocks = (rows.rows * rows.written).div_ceil(kernel.threads);
        self.launch(kernel, blocks.into(), PickParams { rows, chosen, stride, indices });
    }
}

fn in_rows(key: SortKey, width: u32) -> Description {
    Description { spans: Spans::rows(width as usize), ..Description::sort(key) }
}

/// The parameters of a kernel that reads `input` in groups, and writes `written` keys of each row.
fn params(input: &Description, group_log: u32, written: u32, to: Array) -> Params {
    let (Rows { count: rows, width, .. }, keys) = (input.device_rows(), input.keys[0].array.start);
    let (order, canonical) = (input.order(), input.keys[0].field.canonical());
    Params { order, canonical, keys, rows, width, group_log, written, to: to.start }
}

/// The parameters that copy `k` single keys of each row to `best`, with their own bits.
fn results(input: &Description, k: u32, best: Array) -> Params {
    Params { canonical: Canonical::IDENTITY, ..params(input, 0, k, best) }
}
