//! The adaptive sort. The host queues the same launches whatever the data, and sizes every list for
//! the worst case.

use gpusort_kernels::data::{Rows, Spans};
use gpusort_kernels::sorts::adaptive::limits::AMPLE_SAMPLES;
use gpusort_kernels::sorts::adaptive::workspace::{
    CONTROL_WORDS, GROUP, Level, Pieces, SURE_WAYS, Workspace,
};
use gpusort_kernels::sorts::adaptive::{Limits, Params};
use gpusort_kernels::tuning::Adaptive;

use super::buffers::Sort;
use super::planner::Plan;
use crate::Result;

/// With one split, buckets shrink to this size so that every multiprocessor gets some.
const SMALL_BUCKET: u32 = 2048;

/// Blocks for each multiprocessor that share the buckets: enough to even out their loads.
const FINISHERS: u32 = 48;

/// The threads of a survey that a multiprocessor runs at once. Each further wave of blocks would
/// wait for memory again, only to find that the input is out of order.
const SURVEY_THREADS: u32 = 1024;

/// Up to this many keys, another round takes longer than the larger samples and emptier buckets that
/// make one unlikely. Such sorts may also have shapes of their own.
const SHORT: u32 = 1 << 25;

/// The most that round 0 can make of its spans, before their last split.
#[derive(Clone, Copy, Default)]
struct Worst {
    keys: u32,
    spans: u32,
    tiles: u32,
    /// The spans that are split twice, and their buckets.
    top_spans: u32,
    top_buckets: u32,
    /// The buckets of any one of them.
    top_ways: u32,
}

impl Worst {
    fn of(spans: Spans, len: u32, limits: Limits, tile: u32) -> Self {
        let Rows { count, width, .. } = spans.rows;
        let top_ways = if width > limits.one_split { limits.top(width).most } else { 0 };
        if !spans.are_listed() {
            let (keys, tiles) = (count * width, count * width.div_ceil(tile));
            let top_spans = if top_ways > 0 { count } else { 0 };
            return Self {
                keys,
                spans: count,
                tiles,
                top_spans,
                top_buckets: count * top_ways,
                top_ways,
            };
        }
        let top_spans = count.min((len - 1) / limits.one_split);
        let top_buckets = (top_spans * top_ways).min(2 * (len / limits.top_bucket + top_spans));
        Self {
            keys: len,
            spans: count,
            tiles: len / tile + count,
            top_spans,
            top_buckets,
            top_ways,
        }
    }
}

impl Plan<'_> {
    /// Sorts `spans`, of any lengths.
    pub(super) fn adaptive(&mut self, sort: Sort, spans: Spans) -> Result<()> {
        let (len, busy) = (sort.data.len.bound as u32, 2 * self.multiprocessors() as u32);
        let short = self.families(self.tuning().short_adaptive, sort.widths).next();
        let kernels = match short.filter(|_| len <= SHORT) {
            Some(kernels) => kernels,
            None => self.family(self.tuning().adaptive, sort.widths)?,
        };
        let is_whole = !spans.are_listed() && spans.rows.count == 1 && spans.rows.width == len;
        let (split_tile, stray_len) = (kernels.split_top.tile, kernels.rounds.tile);

        let later = self.limits(stray_len, len);
        // Half-full buckets seldom overflow, however few samples one block can sort.
        let one_launch = is_whole && len <= later.max_buckets * (stray_len / 2);
        let mut limits = self.limits(kernels.finish.tile, len);
        if one_launch {
            let min_buckets = len.div_ceil(SMALL_BUCKET).min(busy);
            limits = Limits { uneven_bucket: stray_len / 2, min_buckets, ..later };
        } else if !spans.are_listed() && spans.rows.width > limits.one_split {
            // The launches are the same if a length on the device cuts a row short.
            limits.one_split = 0;
        }
        let width = spans.rows.width;
        limits.top_bucket = width.div_ceil(top_ways(width, limits, kernels.split_pieces.threads));

        let worst = Worst::of(spans, len, limits, if one_launch { stray_len } else { split_tile });
        let params = Params {
            data: sort.data,
            spans,
            work: self.workspace(sort, spans, kernels, limits, worst),
            primary: self.primary(sort),
            alternate: self.alternate(sort),
            limits,
            split_tile,
            stray_len,
            seed: self.seed(),
            one_launch,
            checks_order: is_whole && sort.data.from == sort.data.to,
            keys_only: sort.widths.value == 0,
        };
        if one_launch {
            let buckets = limits.to_finish(len, limits.min_buckets).uneven;
            self.launch_cooperative(&kernels.rounds, buckets.max(2), params);
            return Ok(());
        }

        let finishers = FINISHERS * self.multiprocessors() as u32;
        let at_once = self.multiprocessors() as u32 * (SURVEY_THREADS / kernels.survey.threads);
        let surveyors =
            if params.checks_order { at_once.max(2) } else { worst.spans.min(finishers) };
        self.launch(&kernels.survey, surveyors.into(), params);
        self.launch(&kernels.split_top, worst.tiles.into(), params);
        if worst.top_spans > 0 {
            self.launch(&kernels.plan, worst.top_buckets.into(), params);
            self.launch(&kernels.split_pieces, (worst.tiles + worst.top_buckets).into(), params);
        }
        let likely_buckets = worst.keys / limits.even_bucket + worst.spans + worst.top_buckets;
        self.launch(&kernels.finish, likely_buckets.min(finishers).into(), params);
        self.launch_cooperative(&kernels.rounds, u32::MAX, Params { limits: later, ..params });
        Ok(())
    }

    /// The limits for buckets of `capacity`, in a sort of `len` keys.
    fn limits(&self, capacity: u32, len: u32) -> Limits {
        let (max_buckets, is_short) = (self.tuning().max_buckets, len <= SHORT);
        let uneven_bucket = capacity * if is_short { 9 } else { 10 } / 16;
        Limits {
            capacity,
            even_bucket: capacity * 29 / 32,
            sloped_bucket: capacity * if is_short { 10 } else { 14 } / 16,
            uneven_bucket,
            samples: if is_short { AMPLE_SAMPLES } else { AMPLE_SAMPLES / 2 },
            max_buckets,
            min_buckets: 1,
            one_split: max_buckets * uneven_bucket,
            top_bucket: max_buckets * uneven_bucket,
        }
    }

    fn workspace(
        &mut self,
        sort: Sort,
        spans: Spans,
        kernels: &Adaptive,
        limits: Limits,
        worst: Worst,
    ) -> Workspace {
        let (Worst { keys, tiles, top_buckets, top_ways, .. }, key_bytes) =
            (worst, sort.widths.key);
        // A leftover is larger than a block, so there are few, and each has at most one short piece.
        let later =
            self.limits(limits.capacity.min(kernels.rounds.tile), sort.data.len.bound as u32);
        let leftovers = keys / later.capacity;
        let strays = 2 * leftovers + top_buckets;
        let segments = leftovers.max(top_buckets + worst.spans);
        // A leftover gets at most `SURE_WAYS` buckets for each time that it exceeds the capacity.
        let first_buckets =
            keys / limits.uneven_bucket + (top_buckets + worst.spans) * limits.min_buckets;
        let buckets = (2 * first_buckets).max(SURE_WAYS * (leftovers + 1));

        // Every table has a row for each full tile, and one more.
        let entries = |rows: u32, limits: Limits| {
            let widest = limits.to_finish(spans.rows.width, limits.min_buckets.max(SURE_WAYS)).most;
            u64::from(rows) * u64::from(widest + 1) + u64::from(buckets + segments)
        };
        let top_entries = u64::from(tiles) * u64::from(top_ways + 1);
        // The top tables are of no use after round 0, so later rounds may run over into them.
        let last_entries =
            entries(tiles, limits).max(entries(leftovers, later).saturating_sub(top_entries));
        let tables = self.take(last_entries + top_entries);

        let (control, [top_owners, top_starts, top_sums], pieces) = self.zeroed(|plan| {
            let sums = (tiles / GROUP + worst.top_spans) * top_ways;
            let pieces = if top_buckets > 0 { tiles + top_buckets } else { 0 };
            let control = plan.take(CONTROL_WORDS);
            (
                control,
                [top_buckets, top_buckets, sums].map(|len| plan.take(len)),
                plan.pieces(pieces),
            )
        });
        let mut cuts = |buckets: u32| self.take_array(buckets.into(), key_bytes).start;
        Workspace {
            control,
            top: Level { cuts: cuts(top_buckets), table: tables.skip(last_entries) },
            last: Level { cuts: cuts(buckets), table: tables },
            first_segments: self.take(worst.spans),
            tiles: self.take(if spans.are_listed() { tiles } else { 0 }),
            top_owners,
            top_starts,
            top_sums,
            pieces,
            segments: self.take(segments),
            buckets: self.take(buckets),
            leftovers: self.take(leftovers),
            strays: self.pieces(strays),
            stray_bounds: self.take_array(strays.into(), 2 * key_bytes).start,
        }
    }

    fn pieces(&mut self, len: u32) -> Pieces {
        Pieces { list: self.take(len), rows_after: self.take(len) }
    }
}

/// The ways for the first of two splits. Sharing them equally makes the runs of both the longest.
fn top_ways(len: u32, limits: Limits, threads: u32) -> u32 {
    let equal = (len / limits.even_bucket).isqrt() + 1;
    // A piece has about as many rows as there are ways, and a thread locates one row at a time.
    let in_one_go = threads - GROUP * 3 / 2;
    let within_reach = len.div_ceil(limits.uneven_bucket * limits.max_buckets);
    equal.min(in_one_go.max(within_reach))
}
