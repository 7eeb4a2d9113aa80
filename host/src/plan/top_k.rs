//! The first `k` keys of each row, by sorts of far fewer keys than there are.

use gpusort_kernels::adapters::top_k::{Params, PickParams, lanes_log};
use gpusort_kernels::data::{Integers, Len, Order, Rows};
use gpusort_kernels::tuning::single::{DELEGATES, PICK};

use super::{Array, Job, Layout, Payload, Plan};
use crate::{Algorithm, Result, key};

pub(crate) struct TopK {
    pub keys: Array,
    pub order: Order,
    /// Not empty, and with no gaps.
    pub rows: Rows,
    /// From one to the width.
    pub k: u32,
    pub best: Array,
    pub indices: Integers,
}

impl Plan<'_> {
    pub fn top_k(&mut self, job: &TopK) -> Result<()> {
        let (Rows { count, width, .. }, k) = (job.rows, job.k);
        if width == 1 {
            self.pick(job.params(0, 1, job.best), Integers::NONE, 0, job.indices, job);
            return Ok(());
        }
        // This makes the sort of the delegates and that of the candidates about equally long.
        let group_log = (width / k).ilog2() / 2;
        let (groups, candidates) = (width.div_ceil(1 << group_log), k << group_log);
        let saved = u64::from(count) * u64::from(width.saturating_sub(groups + candidates));
        let tuning = self.tuning();
        let pays = saved >= tuning.least_saving || saved > 0 && width > tuning.widest_sorted;
        let (order, stride) = match group_log >= 2 && pays {
            true => (self.rank_candidates(job, group_log)?, candidates),
            false => (self.argsort_rows(job.keys, job.order, job.rows)?, width),
        };
        self.pick(job.params(0, k, job.best), order.integers(), stride, job.indices, job);
        Ok(())
    }

    /// For each row, the indices of the keys in its best `k` groups, in the order of those keys.
    fn rank_candidates(&mut self, job: &TopK, group_log: u32) -> Result<Array> {
        let (Rows { count, width, .. }, k, bytes) = (job.rows, job.k, job.keys.element_bytes);
        let (groups, candidates) = (width.div_ceil(1 << group_log), k << group_log);
        let (kernel, delegates) =
            (DELEGATES.of(bytes), self.take_array((count * groups).into(), bytes));
        let threads =
            u64::from(count * groups) << lanes_log(group_log, kernel.tile / kernel.threads);
        let params = job.params(group_log, groups, delegates);
        self.launch(kernel, threads.div_ceil(kernel.threads.into()), params);

        let chosen = self.argsort_rows(delegates, job.order, Rows::dense(count, groups))?;
        // Candidates must stay in the order of their indices, for the sake of ties.
        let heads = Rows { count, width: k, stride: groups };
        self.sort_rows(chosen, Payload::Nothing, key::order::<u32>(false), heads)?;

        let [keys, indices] =
            [bytes, 4].map(|bytes| self.take_array((count * candidates).into(), bytes));
        let (params, rows) =
            (job.params(group_log, candidates, keys), Rows::dense(count, candidates));
        self.pick(params, chosen.integers(), groups, indices.integers(), job);
        self.sort_rows(keys, Payload::Values(indices), job.order, rows).map(|()| indices)
    }

    fn argsort_rows(&mut self, keys: Array, order: Order, rows: Rows) -> Result<Array> {
        let indices = self.take_array((rows.count * rows.width).into(), 4);
        self.sort_rows(keys, Payload::Indices(indices), order, rows).map(|()| indices)
    }

    fn sort_rows(&mut self, keys: Array, payload: Payload, order: Order, rows: Rows) -> Result<()> {
        let len = Len::of(((rows.count - 1) * rows.stride + rows.width).into());
        let (layout, algorithm) = (Layout::Rows(rows), Algorithm::Adaptive);
        self.scoped(|plan| plan.sort(Job { keys, payload, len, order, layout, algorithm }))
    }

    fn pick(&mut self, rows: Params, chosen: Integers, stride: u32, indices: Integers, job: &TopK) {
        let kernel = PICK.of(job.keys.element_bytes);
        let blocks = (rows.rows * rows.written).div_ceil(kernel.threads);
        self.launch(kernel, blocks.into(), PickParams { rows, chosen, stride, indices });
    }
}

impl TopK {
    fn params(&self, group_log: u32, written: u32, to: Array) -> Params {
        let Rows { count: rows, width, .. } = self.rows;
        Params {
            order: self.order,
            keys: self.keys.start,
            rows,
            width,
            group_log,
            written,
            to: to.start,
        }
    }
}
