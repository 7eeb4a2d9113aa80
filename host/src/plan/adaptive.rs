//! The adaptive sort. The host queues the same launches whatever the data, and sizes every list for
//! the worst case.

use gpusort_kernels::adaptive::Params;
use gpusort_kernels::adaptive::launches::PlanParams;
use gpusort_kernels::adaptive::workspace::{CONTROL_WORDS, Level, Limits, SURE_WAYS, Workspace};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Adaptive;

use super::sort::Sort;
use super::{Plan, tiles};
use crate::Result;

/// With one split, buckets shrink to this size so that every multiprocessor gets some.
const SMALL_BUCKET: u32 = 1024;

impl Plan<'_> {
    pub(super) fn adaptive(&mut self, sort: Sort) -> Result<()> {
        let kernels = self.family(self.tuning().adaptive, sort.widths)?;
        let (len, busy) = (sort.data.len.bound as u32, 2 * self.multiprocessors() as u32);
        let mut limits =
            Limits { capacity: kernels.finish.tile, max_ways: self.tuning().max_ways, top_ways: 1 };
        let one_split = len.div_ceil(limits.uneven_bucket()) <= limits.max_ways;
        limits.top_ways = match one_split {
            true => len.div_ceil(SMALL_BUCKET).min(busy),
            false => (len / limits.even_bucket()).isqrt() + 1,
        };

        let work = self.workspace(sort, kernels, limits, one_split);
        let params = Params {
            data: sort.data,
            home: self.home(sort),
            spare: self.spare(sort),
            work,
            limits,
            one_split,
        };
        if one_split {
            self.launch_cooperative(
                &kernels.rounds,
                limits.to_finish(len, limits.top_ways).uneven.max(2),
                params,
            );
            return Ok(());
        }

        let (split_tile, top_buckets) = (kernels.split_top.tile, u64::from(limits.top().most));
        let input_tiles = tiles(&kernels.split_top, len.into());
        let may_be_sorted = sort.data.from == sort.data.to;
        self.launch(
            &kernels.survey,
            if may_be_sorted { self.multiprocessors().max(2) } else { 1 },
            params,
        );
        self.launch(&kernels.split_top, input_tiles, params);
        self.launch(
            &kernels.plan,
            top_buckets,
            PlanParams { sort: params, split_tile, bare: sort.widths.value == 0 },
        );
        self.launch(&kernels.split_pieces, input_tiles + top_buckets, params);
        // Blocks loop over the buckets, so a block for each of the likely number will do.
        self.launch(&kernels.finish, u64::from(len / limits.even_bucket()) + top_buckets, params);
        self.launch_cooperative(&kernels.rounds, u32::MAX, params);
        Ok(())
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
        let leftovers = len / limits.capacity;
        let segments = leftovers.max(top_buckets);
        let buckets = limits.most_buckets(len, segments);
        let strays = 2 * leftovers + top_buckets + 1;
        // Every table has a row for each full tile, and one more.
        let widest = limits.to_finish(len, limits.top_ways.max(SURE_WAYS)).most;
        let entries =
            u64::from(input_tiles.max(leftovers)) * u64::from(widest) + u64::from(buckets);

        let mut level = |segments: u32, buckets: u32, entries: u64| Level {
            segments: self.take(segments),
            cuts: self.take_array(buckets.into(), key_bytes).start,
            table: self.take(entries),
        };
        let top = level(1, top_buckets, u64::from(input_tiles) * u64::from(top_buckets));
        let last = level(segments, buckets, entries);
        let stray_bounds: Global = self.take_array(strays.into(), 2 * key_bytes).start;
        Workspace {
            control: self.zeroed(|plan| plan.take(CONTROL_WORDS)),
            top,
            last,
            pieces: self.take(input_tiles + top_buckets + 1),
            buckets: self.take(buckets),
            leftovers: self.take(leftovers),
            strays: self.take(strays),
            stray_bounds,
        }
    }
}
