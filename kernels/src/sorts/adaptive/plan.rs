//! The step between two splits: each top bucket becomes a segment, in pieces, with a map.

use super::cutting::{Cutting, list_fill};
use super::limits::{AMPLE_SAMPLES, Ways};
use super::survey::Surveyor;
use super::workspace::{Column, GROUP, List, Segment};
use super::{Params, map};
use crate::collective::MAX_BUCKETS;
use crate::data::{Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, strided};

/// Pieces are listed stripe by stripe: first those from the start of every bucket, and so on. Then
/// blocks that run together read neighbouring runs, and share the sectors in which those meet.
const STRIPES: u32 = 256;

/// A bucket of a top segment, and its one ordinal if it can simply be filled with that.
fn top_bucket<K: Word>(params: &Params, top: &Segment, way: u32) -> (Cutting, Option<K>) {
    let (work, number) = (&params.work, top.first_bucket + way);
    let start = work.top_starts.load(number);
    let end = if way + 1 < top.ways { work.top_starts.load(number + 1) } else { top.span.len };
    let cutting = Cutting {
        column: Column::of(top, way, params.split_tile),
        extent: Span { start: top.span.start + start, len: end - start },
        piece_len: params.split_tile,
        segment: number,
        group: GROUP,
    };
    let cut = |cut| work.top.cuts.cast::<K>().load(top.first_bucket + cut);
    (cutting, (params.keys_only && map::has_one_ordinal(top, way, cut)).then(|| cut(way)))
}

/// Plans a top bucket in each block.
pub struct Plan<K, S> {
    surveyor: Surveyor<K, S>,
    /// The number of pieces in each top bucket.
    counts: Shared<u32>,
    /// For each stripe, what to add to the number of a piece to get its place in the list.
    offsets: Shared<u32>,
}

impl<K: Word, S: Shape> Kernel for Plan<K, S> {
    name!(Plan<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            surveyor: Surveyor::carve(arena),
            counts: arena.take(MAX_BUCKETS),
            offsets: arena.take(STRIPES),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (work, findings) = (&params.work, params.findings());
        let (count, owner) =
            (work.length(0, List::TopBuckets).load(0u32), work.top_owners.load(block.index()));
        if block.index() >= count || findings.direction().is_some() {
            return;
        }
        let top = &work.first_segments.load(owner);
        let way = block.index() - top.first_bucket;
        match top_bucket::<K>(params, top, way) {
            (cutting, _) if cutting.extent.len == 0 => {}
            (cutting, Some(ordinal)) => {
                list_fill(block, params, 0, cutting.extent, ordinal, self.counts)
            }
            (cutting, None) => {
                self.find_offsets(block, params, top, way);
                self.plan_split(block, params, top, way, cutting);
            }
        }
    }
}

impl<K: Word, S: Shape> Plan<K, S> {
    /// Piece `number` of `count` is in stripe `number * STRIPES / count`.
    fn find_offsets(&self, block: Block<S>, params: &Params, top: &Segment, own_way: u32) {
        for way in block.cover(top.ways) {
            let (cutting, fill) = top_bucket::<K>(params, top, way);
            let is_counted = way != own_way && fill.is_none();
            self.counts.store(way, if is_counted { cutting.count() } else { 0 });
        }
        block.sync();
        for stripe in block.cover(STRIPES) {
            let before = |way| {
                (self.counts.load(way) * (stripe + u32::from(way < own_way))).div_ceil(STRIPES)
            };
            let earlier: u32 = strided(0, top.ways, 1).map(before).sum();
            self.offsets.store(stripe, top.first_piece + earlier);
        }
    }

    fn plan_split(
        &self,
        block: Block<S>,
        params: &Params,
        top: &Segment,
        way: u32,
        cutting: Cutting,
    ) {
        let (work, surveyor, span) = (&params.work, self.surveyor, cutting.extent);
        let mut limits = params.limits;
        if top.searches != 0 {
            limits.even_bucket = limits.sloped_bucket;
        }
        // Keys that were heavy enough for buckets of their own have lighter kin, which blur cuts.
        if top.ways > limits.top(top.span.len).uneven {
            limits.samples = AMPLE_SAMPLES;
        }
        let ways = Ways { is_likely_even: top.searches == 0, ..limits.to_finish(span.len, 1) };
        // The launch lasts as long as its slowest block, so a short bucket need not sample less.
        let usual = limits.to_finish(top.span.len / top.ways, 1).uneven;
        let sample =
            Surveyor::<K, S>::sample(params, span.len, ways.uneven.max(usual) * limits.samples);
        let place = |number| self.offsets.load(number * STRIPES / cutting.count()) + number;
        let keys_in = |group| work.top_sums.load(top.sums + group * top.ways + way);
        // Until a sample is fetched, its place holds the group of rows that it is in.
        cutting.cut(block, surveyor.block_scan, keys_in, (work.pieces, place), |group, ranks| {
            sample.within(ranks).for_each(|i| surveyor.samples.store(i, K::truncate(group.into())));
        });

        let index = |i| {
            let group = surveyor.samples.load(i).low_u32();
            any_key(
                work.top.table,
                cutting.column.skip(group * GROUP),
                keys_in(group),
                sample.hash(i),
            )
        };
        let sampled = surveyor.fetch::<8>(block, params, params.primary.keys, sample.size, index);
        let segment = Segment { span, ..surveyor.choose(block, sample.size, sampled, ways) };
        let place = work.segments.skip(cutting.segment);
        surveyor.publish_last(block, params, (0, params.split_tile), place, segment);
    }
}

/// The index of one of the `keys` in the group at the top of `column`, chosen by `random`.
fn any_key(table: Global<u16>, column: Column, keys: u32, random: u32) -> u32 {
    let share_of = |len: u32| ((u64::from(random) * u64::from(len)) >> 32) as u32;
    let mut row = random % GROUP;
    let (mut slot, mut len) = column.run(table, row);
    let mut rank = share_of(len);
    // A run of about the mean length suggests that any row will do. Otherwise rows are weighed.
    if (len * GROUP).abs_diff(keys) > keys / 2 + keys / 4 {
        (row, rank, (slot, len)) = (0, share_of(keys), column.run(table, 0));
        while rank >= len {
            (row, rank, (slot, len)) = (row + 1, rank - len, column.run(table, row + 1));
        }
    }
    column.skip(row).start + slot + rank
}
