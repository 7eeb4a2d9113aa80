//! The adaptive sort. The host queues the same launches whatever the data, and sizes every list for
//! the worst case.

use gpusort_kernels::adaptive::Params;
use gpusort_kernels::adaptive::plan::PlanParams;
use gpusort_kernels::adaptive::workspace::{
    CONTROL_WORDS, GROUP, Level, Limits, Pieces, SURE_WAYS, Workspace,
};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Adaptive;

use super::sort::Sort;
use super::{Plan, tiles};
use crate::Result;

/// With one split, buckets shrink to this size so that every multiprocessor gets some.
const SMALL_BUCKET: u32 = 2048;

/// Blocks for each multiprocessor that share the buckets: enough to even out their loads.
const FINISHERS: u64 = 48;

impl Plan<'_> {
    pub(super) fn adaptive(&mut self, sort: Sort) -> Result<()> {
        let kernels = self.family(self.tuning().adaptive, sort.widths)?;
        let (len, busy) = (sort.data.len.bound as u32, 2 * self.multiprocessors() as u32);
        let stray_len = kernels.rounds.tile;
        let top = len.div_ceil(SMALL_BUCKET).min(busy);
        let later = Limits { capacity: stray_len, max_ways: self.tuning().max_ways, top_ways: top };
        let one_split = len.div_ceil(later.uneven_bucket()) <= later.max_ways;
        let mut limits = later;
        if !one_split {
            limits.capacity = kernels.finish.tile;
            limits.top_ways = top_ways(len, limits, kernels.split_pieces.threads);
        }

        let work = self.workspace(sort, kernels, limits, one_split);
        let (home, spare, bare) = (self.home(sort), self.spare(sort), sort.widths.value == 0);
        let params =
            Params { data: sort.data, home, spare, work, limits, stray_len, one_split, bare };
        if one_split {
            self.launch_cooperative(
                &kernels.rounds,
                limits.to_finish(len, top).uneven.max(2),
                params,
            );
            return Ok(());
        }

        let (split_tile, top_buckets) = (kernels.split_top.tile, u64::from(limits.top().most));
        let input_tiles = tiles(&kernels.split_top, len.into());
        let may_be_sorted = sort.data.from == sort.data.to;
        self.launch(&kernels.survey, if may_be_sorted { (2 * busy).into() } else { 1 }, params);
        self.launch(&kernels.split_top, input_tiles, params);
        self.launch(&kernels.plan, top_buckets, PlanParams { sort: params, split_tile });
        self.launch(&kernels.split_pieces, input_tiles + top_buckets, params);
        let likely_buckets = u64::from(len / limits.even_bucket()) + top_buckets;
        self.launch(
            &kernels.finish,
            likely_buckets.min(FINISHERS * self.multiprocessors()),
            params,
        );
        self.launch_cooperative(&kernels.rounds, u32::MAX, Params { limits: later, ..params });
        Ok(())
    }

    fn pieces(&mut self, len: u32) -> Pieces {
        Pieces { list: self.take(len), rows_after: self.take(len) }
    }

    fn workspace(
        &mut self,
        sort: Sort,
        kernels: &Adaptive,
        limits: Limits,
        one_split: bool,
    ) -> Workspace {
        let (len, key_bytes) = (sort.data.len.bound as u32, sort.widths.key);
        let (top_buckets, input_tiles) = match one_split {
            true => (1, 0),
            false => (limits.top().most, len.div_ceil(kernels.split_top.tile)),
        };
        // A leftover is larger than a block, so there are few, and each has at most one short piece.
        let limits = Limits { capacity: limits.capacity.min(kernels.rounds.tile), ..limits };
        let leftovers = len / limits.capacity;
        let segments = leftovers.max(top_buckets);
        let buckets = limits.most_buckets(len);
        let strays = 2 * leftovers + top_buckets;
        // Every table has a row for each full tile, and one more.
        let widest = limits.to_finish(len, limits.top_ways.max(SURE_WAYS)).most;
        let entries =
            |rows: u32| u64::from(rows) * u64::from(widest + 1) + u64::from(buckets + segments);
        let top_entries = u64::from(input_tiles) * u64::from(top_buckets + 1);
        // The top table is of no use after round 0, so later rounds may run over into it.
        let last_entries = entries(input_tiles).max(entries(leftovers).saturating_sub(top_entries));
        let tables = self.take(last_entries + top_entries);

        let mut level = |segments: u32, buckets: u32, table| Level {
            segments: self.take(segments),
            cuts: self.take_array(buckets.into(), key_bytes).start,
            table,
        };
        let (top, last) =
            (level(1, top_buckets, tables.skip(last_entries)), level(segments, buckets, tables));
        let stray_bounds: Global = self.take_array(strays.into(), 2 * key_bytes).start;
        let (control, top_sums) = self.zeroed(|plan| {
            (plan.take(CONTROL_WORDS), plan.take(input_tiles.div_ceil(GROUP) * top_buckets))
        });
        Workspace {
            control,
            top,
            top_sums,
            last,
            pieces: self.pieces(input_tiles + top_buckets),
            buckets: self.take(buckets),
            leftovers: self.take(leftovers),
            strays: self.pieces(strays),
            stray_bounds,
        }
    }
}

/// The ways for the first of two splits. Sharing them equally makes the runs of both the longest.
fn top_ways(len: u32, limits: Limits, threads: u32) -> u32 {
    let equal = (len / limits.even_bucket()).isqrt() + 1;
    // A piece has about as many rows as there are ways, and a thread locates one row at a time.
    let in_one_go = threads - GROUP * 3 / 2;
    let within_reach = len.div_ceil(limits.uneven_bucket() * limits.max_ways);
    equal.min(in_one_go.max(within_reach))
}
