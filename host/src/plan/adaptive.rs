//! The adaptive sort. The host queues the same launches whatever the keys are.

use gpusort_kernels::data::{KeyValueArrays, Rows, Spans};
use gpusort_kernels::simt::Global;
use gpusort_kernels::sorts::adaptive::capacities::Capacities;
use gpusort_kernels::sorts::adaptive::limits::AMPLE_SAMPLES;
use gpusort_kernels::sorts::adaptive::narrow::{COUNTS, Narrow};
use gpusort_kernels::sorts::adaptive::workspace::{CONTROL_WORDS, GROUP, Level, Pieces, Workspace};
use gpusort_kernels::sorts::adaptive::{Limits, Params};

use super::buffers::Sort;
use super::planner::Plan;
use crate::Result;

/// In a sort of one launch, buckets shrink to this size so that every multiprocessor gets some.
const SMALL_BUCKET: u32 = 2048;

/// In a sort of one launch, more buckets than this are made emptier.
const MANY_BUCKETS: u32 = 200;

/// The blocks of `Finish` for each multiprocessor. This many even out the load.
const FINISH_BLOCKS: u32 = 48;

/// The most blocks of `SampleSpans` for each multiprocessor. More would be slow if there are no spans.
const SAMPLE_BLOCKS: u32 = 8;

/// The blocks of `Rounds` that a multiprocessor holds at once.
const ROUND_BLOCKS: u32 = 2;

/// The threads for each multiprocessor that survey the input. They all run at once. A second
/// wave would wait for memory again, usually only to find that the input has no shortcut.
const SURVEY_THREADS: u32 = 1024;

/// Up to this many keys, an extra round costs more than the larger samples and emptier buckets that
/// make one unlikely. Such sorts may also have tile shapes of their own.
const SHORT: u32 = 1 << 25;

/// What the sort of one part of a partitioned input is given. See the same fields of [`Params`].
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub primary: KeyValueArrays,
    pub alternate: KeyValueArrays,
    pub shift: Global<u32>,
}

impl Plan<'_> {
    /// Sorts `spans`, of any lengths.
    pub(super) fn adaptive(&mut self, sort: Sort, spans: Spans) -> Result<()> {
        self.launch_adaptive(sort, spans, None)
    }

    /// Sorts one part. It is always split twice, so all its input is read before the alternate buffer
    /// is written.
    pub(super) fn adaptive_part(&mut self, sort: Sort, part: Part) -> Result<()> {
        self.launch_adaptive(sort, Rows::dense(1, sort.data.len.bound as u32).into(), Some(part))
    }

    fn launch_adaptive(&mut self, sort: Sort, spans: Spans, part: Option<Part>) -> Result<()> {
        let (len, multiprocessors) = (sort.data.len.bound as u32, self.multiprocessors() as u32);
        let short = self.families(self.tuning().short_adaptive, sort.widths).next();
        let kernels = match short.filter(|_| len <= SHORT) {
            Some(kernels) => kernels,
            None => self.family(self.tuning().adaptive, sort.widths)?,
        };
        let is_one_row = !spans.are_listed() && spans.rows.count == 1;
        let is_whole = is_one_row && spans.rows.width == len && part.is_none();
        let (split_tile, round_tile) = (kernels.split_top.tile, kernels.rounds.tile);
        let round_blocks = ROUND_BLOCKS * multiprocessors;

        let max_buckets = self.tuning().max_buckets.min(affordable_buckets(sort, split_tile));
        let limits_for = |capacity| limits(capacity, len, max_buckets);

        let later = limits_for(round_tile);
        // Half-full buckets seldom overflow, even with the few samples that one block can sort.
        let one_launch = is_whole && len <= later.max_buckets * (round_tile / 2);
        let mut limits = limits_for(kernels.finish.tile);
        if one_launch {
            let min_buckets = len.div_ceil(SMALL_BUCKET).min(round_blocks);
            // Among hundreds of buckets that are half full, one would usually overflow.
            let eighths = if len > MANY_BUCKETS * (round_tile / 2) { 3 } else { 4 };
            let (skewed_bucket, samples) = (round_tile * eighths / 8, AMPLE_SAMPLES / 2);
            limits = Limits { skewed_bucket, samples, min_buckets, ..later };
        } else if part.is_some() || !spans.are_listed() && spans.rows.width > limits.one_split {
            // Split every row twice, even one that a length on the device cuts short.
            limits.one_split = 0;
        }
        let width = spans.rows.width;
        limits.top_bucket =
            width.div_ceil(top_fan_out(width, limits, kernels.split_pieces.threads));

        let first_tile = if one_launch { round_tile } else { split_tile };
        let smallest = limits_for(limits.capacity.min(round_tile));
        let most = Capacities::of(spans, len, first_tile, limits, smallest);
        let is_long = is_whole && !one_launch && len >= self.tuning().least_counted;
        let may_count = is_long && sort.widths.value == 0 && sort.widths.key >= 4;
        let (mut work, narrow) =
            self.workspace(most, spans.are_listed(), sort.widths.key, may_count);
        if one_launch {
            work.sample = self.take_array((2 * round_tile).into(), sort.widths.key).start;
        }
        let params = Params {
            data: sort.data,
            spans,
            work,
            narrow,
            primary: part.map_or_else(|| self.primary(sort), |part| part.primary),
            alternate: part.map_or_else(|| self.alternate(sort), |part| part.alternate),
            shift: part.map_or(Global::NULL, |part| part.shift),
            limits,
            split_tile,
            round_tile,
            seed: self.seed(),
            one_launch,
            checks_order: is_whole && sort.data.from == sort.data.to,
            keys_only: sort.widths.value == 0,
        };
        if one_launch {
            let buckets = limits.to_finish(len, limits.min_buckets).skewed;
            self.launch(&kernels.rounds, buckets.min(round_blocks).max(2).into(), params);
            return Ok(());
        }

        let finish_blocks = FINISH_BLOCKS * multiprocessors;
        let sample_blocks = match params.has_survey() {
            true => (multiprocessors * (SURVEY_THREADS / kernels.sample.threads)).max(2),
            false => most.spans.min(SAMPLE_BLOCKS * multiprocessors),
        };
        self.launch(&kernels.sample, sample_blocks.into(), params);
        self.launch(&kernels.split_top, most.tiles.into(), params);
        if most.top_buckets > 0 {
            self.launch(&kernels.plan, most.top_buckets.into(), params);
            self.launch(&kernels.split_pieces, most.pieces.into(), params);
        }
        let likely_buckets = most.keys / limits.uniform_bucket + most.spans + most.top_buckets;
        self.launch(&kernels.finish, likely_buckets.min(finish_blocks).into(), params);
        self.launch(&kernels.rounds, round_blocks.into(), Params { limits: later, ..params });
        Ok(())
    }

    /// Takes the scratch for the lists and tables, and for the counting sort if the keys may take that.
    fn workspace(
        &mut self,
        most: Capacities,
        are_listed: bool,
        key_bytes: usize,
        may_count: bool,
    ) -> (Workspace, Narrow) {
        let tables = self.take(most.last_table + most.top_table);
        let (control, [top_owners, top_starts, top_sums], pieces, counts) = self.zeroed(|plan| {
            let control = plan.take(CONTROL_WORDS);
            let tops =
                [most.top_buckets, most.top_buckets, most.top_sums].map(|len| plan.take(len));
            (control, tops, plan.pieces(most.pieces), may_count.then(|| plan.take(COUNTS)))
        });
        let narrow =
            counts.map_or(Narrow::NONE, |counts| Narrow { counts, window: self.take(1u32) });
        let mut splitters = |buckets: u32| self.take_array(buckets.into(), key_bytes).start;
        let work = Workspace {
            control,
            sample: Global::NULL,
            top: Level {
                splitters: splitters(most.top_buckets),
                table: tables.skip(most.last_table),
            },
            last: Level { splitters: splitters(most.buckets), table: tables },
            span_regions: self.take(most.spans),
            tiles: self.take(if are_listed { most.tiles } else { 0 }),
            top_owners,
            top_starts,
            top_sums,
            pieces,
            regions: self.take(most.regions),
            buckets: self.take(most.buckets),
            oversized: self.take(most.oversized),
            copies: self.pieces(most.copies),
            copy_bounds: self.take_array(most.copies.into(), 2 * key_bytes).start,
        };
        (work, narrow)
    }

    fn pieces(&mut self, len: u32) -> Pieces {
        Pieces { list: self.take(len), rows_after: self.take(len) }
    }
}

/// The limits for blocks that sort up to `capacity` keys, in a sort of `len` keys.
fn limits(capacity: u32, len: u32, max_buckets: u32) -> Limits {
    let is_short = len <= SHORT;
    let skewed_bucket = capacity * if is_short { 9 } else { 10 } / 16;
    Limits {
        capacity,
        uniform_bucket: capacity * 29 / 32,
        sloped_bucket: capacity * if is_short { 10 } else { 14 } / 16,
        skewed_bucket,
        samples: if is_short { AMPLE_SAMPLES } else { AMPLE_SAMPLES / 2 },
        max_buckets,
        min_buckets: 1,
        one_split: max_buckets * skewed_bucket,
        top_bucket: max_buckets * skewed_bucket,
    }
}

/// The most buckets for which the workspace stays within 15% of the data. The tables have an entry for
/// each bucket and tile, which matters only beside keys of 8 or 16 bits.
fn affordable_buckets(sort: Sort, tile: u32) -> u32 {
    // The bytes of data that pay for a tile's share of the lists, and for one bucket's entries.
    const LISTS: u32 = 3072;
    const BUCKET: u32 = 56;
    let affordable = (tile * sort.element_bytes()).saturating_sub(LISTS) / BUCKET;
    if sort.widths.key < 4 { affordable.max(32) } else { u32::MAX }
}

/// The buckets for the first of two splits. Equal fan-outs make the runs of both the longest.
fn top_fan_out(len: u32, limits: Limits, threads: u32) -> u32 {
    let equal = (len / limits.uniform_bucket).isqrt() + 1;
    // A piece has about one run for each bucket, and each thread locates one run at a time.
    let in_one_step = threads - GROUP * 3 / 2;
    let needed = len.div_ceil(limits.skewed_bucket * limits.max_buckets);
    equal.min(in_one_step.max(needed))
}
