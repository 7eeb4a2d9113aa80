//! Sorts of rows and of segments. A span goes to a warp, a block or the adaptive engine, by length.

use gpusort_kernels::adapters::classify::{self, CLASSES};
use gpusort_kernels::data::{Integers, Len, Rows, Spans};
use gpusort_kernels::sorts::{block_sort, warp_sort};
use gpusort_kernels::tuning::single::CLASSIFY;
use gpusort_kernels::tuning::{OneBlock, OneWarp};

use super::buffers::Sort;
use super::planner::{Plan, tiles};
use crate::Result;

/// The threads for each multiprocessor that the warp sort and the block sort launch for one class of
/// segments. The host does not know how many segments the class has, and a larger grid would be slow
/// when it has none.
const WARP_THREADS: u32 = 512;
const BLOCK_THREADS: u32 = 2048;

/// Up to this many warps for each multiprocessor, the warp sort with the shortest code is fastest.
const FEW_WARPS: u64 = 32;

impl Plan<'_> {
    pub(super) fn rows(&mut self, sort: Sort, rows: Rows) -> Result<()> {
        let (tuning, multiprocessors) = (self.tuning(), self.multiprocessors());
        if u64::from(rows.count) <= multiprocessors && self.few_rows(sort, rows)
            || self.rows_in_warps(tuning.quick_warp, sort, rows, FEW_WARPS * multiprocessors)
            || self.rows_in_warps(tuning.one_warp, sort, rows, u64::MAX)
            || self.rows_in_blocks(tuning.many_blocks, sort, rows)
            || self.rows_in_blocks(tuning.one_block, sort, rows)
        {
            return Ok(());
        }
        self.adaptive(sort, rows.into())
    }

    /// Sorts a few rows with the lowest latency, if each fits a block. Returns whether they do.
    pub(super) fn few_rows(&mut self, sort: Sort, rows: Rows) -> bool {
        self.rows_in_warps(self.tuning().quick_warp, sort, rows, u64::MAX)
            || self.rows_in_blocks(self.tuning().quick_block, sort, rows)
            || self.rows_in_blocks(self.tuning().one_block, sort, rows)
    }

    /// Sorts the rows with the first family in `all` that can. Returns whether there is one.
    fn rows_in_blocks(&mut self, all: &'static [OneBlock], sort: Sort, rows: Rows) -> bool {
        let family = self.families(all, sort.widths).find(|family| rows.width <= family.sort.tile);
        family.map(|family| self.in_blocks(family, sort, rows.into(), rows.count)).is_some()
    }

    /// Like [`rows_in_blocks`](Self::rows_in_blocks) for the warp sort, with at most `most_blocks`.
    fn rows_in_warps(
        &mut self,
        all: &'static [OneWarp],
        sort: Sort,
        rows: Rows,
        most_blocks: u64,
    ) -> bool {
        let log = rows.width.next_power_of_two().ilog2();
        let blocks = |family: &OneWarp| tiles(&family.sort, u64::from(rows.count) << log);
        let suits =
            |family: &&OneWarp| rows.width <= family.capacity() && blocks(family) <= most_blocks;
        let family = self.families(all, sort.widths).find(suits);
        family
            .map(|family| {
                self.in_warps(family, sort, rows.into(), log..log + 1, blocks(family) as u32)
            })
            .is_some()
    }

    /// Sorts the segments between `count` offsets. If it `has_gaps`, every second one is left alone.
    pub(super) fn segments(
        &mut self,
        sort: Sort,
        offsets: Integers,
        count: Len,
        has_gaps: bool,
    ) -> Result<()> {
        let (len, warps) =
            (sort.data.len.bound as u32, self.family(self.tuning().one_warp, sort.widths)?);
        let blocks: Vec<_> = self.families(self.tuning().many_blocks, sort.widths).collect();
        let groups = (0..=warps.capacity().ilog2()).map(|log| 1 << log);
        let bounded: Vec<u32> =
            groups.chain(blocks.iter().map(|family| family.sort.tile)).collect();
        let longest = std::array::from_fn(|class| *bounded.get(class).unwrap_or(&u32::MAX));
        let list = self.classify(sort, offsets, count, has_gaps, longest);
        let count = count.bound as u32;

        // The spans of a class, with an upper bound on their count, unless that bound is zero.
        let class = |class: usize| {
            let count = (count - 1).min(len / (longest[class - 1] + 1));
            let (part, rows) = (list.part.skip(class as u32), Rows::dense(count, len));
            (count > 0).then_some(Spans { rows, part, ..list })
        };
        let (first_block_class, multiprocessors) =
            (bounded.len() - blocks.len(), self.multiprocessors() as u32);
        let most_slots = (2 * u64::from(len)).min(u64::from(count) * u64::from(warps.capacity()));
        let enough = WARP_THREADS * multiprocessors / warps.sort.threads;
        let warp_blocks = tiles(&warps.sort, most_slots).clamp(1, enough.into()) as u32;
        self.in_warps(warps, sort, list, 0..first_block_class as u32, warp_blocks);
        for (number, family) in (first_block_class..).zip(blocks) {
            if let Some(spans) = class(number) {
                let enough = BLOCK_THREADS * multiprocessors / family.sort.threads;
                self.in_blocks(family, sort, spans, spans.rows.count.min(enough));
            }
        }
        class(bounded.len()).map_or(Ok(()), |spans| self.adaptive(sort, spans))
    }

    /// Checks the offsets, lists the segments by class, and returns the spans of the first class.
    fn classify(
        &mut self,
        sort: Sort,
        offsets: Integers,
        count: Len,
        has_gaps: bool,
        longest: [u32; CLASSES],
    ) -> Spans {
        let (len, classes) = (sort.data.len, CLASSES as u32);
        // An argsort has an index to write even for a single key.
        let shortest = if sort.data.from == sort.data.to { 2 } else { 1 };
        let list = self.take(count.bound.min(len.bound / u64::from(shortest)).max(1));
        let (is_refused, counts, starts) = self.zeroed(|plan| {
            (plan.take(1u32), [plan.take(classes), plan.take(classes)], plan.take(classes + 1))
        });
        let faults = self.faults();
        for lists in [false, true] {
            let params = classify::Params {
                offsets,
                count,
                has_gaps,
                len,
                shortest,
                longest,
                lists,
                is_refused,
                counts,
                starts,
                list,
                faults,
            };
            self.launch(&CLASSIFY, tiles(&CLASSIFY, count.bound).min(self.enough_blocks()), params);
        }
        Spans { rows: Rows::default(), list, part: starts, offsets }
    }

    /// Launches the warp sort, with `blocks` for each group size `1 << log` in `logs`.
    fn in_warps(
        &mut self,
        family: &'static OneWarp,
        sort: Sort,
        spans: Spans,
        logs: std::ops::Range<u32>,
        blocks: u32,
    ) {
        let params = warp_sort::Params { data: sort.data, spans, first_log: logs.start, blocks };
        self.launch(&family.sort, u64::from(blocks) * logs.len() as u64, params);
    }

    fn in_blocks(&mut self, family: &'static OneBlock, sort: Sort, spans: Spans, blocks: u32) {
        self.launch(&family.sort, blocks.into(), block_sort::Params { data: sort.data, spans });
    }
}
