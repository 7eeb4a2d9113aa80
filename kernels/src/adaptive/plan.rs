//! The step between two splits: each top bucket becomes a segment, in pieces, with a map.

use super::cutting::{Cutting, list_fill};
use super::runs::Extent;
use super::survey::{Job, Surveyor};
use super::workspace::{Column, GROUP, List, Segment};
use super::{Params, map, sample};
use crate::collective::MAX_WAYS;
use crate::kernel::Kernel;
use crate::shape::Shape;
use crate::simt::{Arena, Block, Global, Shared, strided};
use crate::word::Word;

/// Pieces are listed stripe by stripe: first those from the start of every bucket, and so on. Then
/// blocks that run together read neighbouring runs, and share the sectors in which those meet.
const STRIPES: u32 = 256;

/// The parameters of [`Plan`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlanParams {
    /// The sort.
    pub sort: Params,
    /// The tile of both splits.
    pub split_tile: u32,
}

impl PlanParams {
    /// A top bucket, and its one ordinal if it can simply be filled with that.
    fn bucket<K: Word>(&self, top: &Segment, number: u32) -> (Cutting, Option<K>) {
        let (work, len) = (&self.sort.work, self.sort.len());
        let start = work.top_starts().load(number);
        let end = if number + 1 < top.ways { work.top_starts().load(number + 1) } else { len };
        let cutting = Cutting {
            column: Column::of(top, number, len.div_ceil(self.split_tile), self.split_tile),
            extent: Extent { start, len: end - start },
            piece_len: self.split_tile,
            segment: number,
            group: GROUP,
        };
        let cut = |cut| work.top.cuts.cast::<K>().load(cut);
        (cutting, (self.sort.bare && map::has_one_ordinal(top, number, cut)).then(|| cut(number)))
    }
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
    type Params = PlanParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            surveyor: Surveyor::carve(arena),
            counts: arena.take(MAX_WAYS),
            offsets: arena.take(STRIPES),
        }
    }

    fn run(self, block: Block<S>, plan: &PlanParams) {
        let top = plan.sort.work.top.segments.load(0u32);
        if block.index() >= top.ways || plan.sort.presorted().is_some() {
            return;
        }
        match plan.bucket::<K>(&top, block.index()) {
            (cutting, _) if cutting.extent.len == 0 => {}
            (cutting, Some(ordinal)) => {
                list_fill(block, &plan.sort, 0, cutting.extent, ordinal, self.counts)
            }
            (cutting, None) => {
                self.find_offsets(block, plan, &top);
                self.plan_split(block, &plan.sort, top.ways, cutting);
            }
        }
    }
}

impl<K: Word, S: Shape> Plan<K, S> {
    /// Piece `number` of `count` is in stripe `number * STRIPES / count`.
    fn find_offsets(&self, block: Block<S>, plan: &PlanParams, top: &Segment) {
        for number in block.cover(top.ways) {
            let (cutting, fill) = plan.bucket::<K>(top, number);
            self.counts.store(number, if fill.is_some() { 0 } else { cutting.count() });
        }
        block.sync();
        for stripe in block.cover(STRIPES) {
            let before = |bucket| {
                let stripes = stripe + u32::from(bucket < block.index());
                if bucket == block.index() {
                    0
                } else {
                    (self.counts.load(bucket) * stripes).div_ceil(STRIPES)
                }
            };
            self.offsets.store(stripe, strided(0, top.ways, 1).map(before).sum());
        }
    }

    fn plan_split(&self, block: Block<S>, params: &Params, top_ways: u32, cutting: Cutting) {
        let (work, surveyor, Extent { start, len }) = (&params.work, self.surveyor, cutting.extent);
        if block.thread() == 0 {
            work.length(0, List::Pieces).fetch_add(cutting.count());
        }
        let ways = params.limits.to_finish(len, 1);
        let size = Surveyor::<K, S>::sample_size(len, ways.uneven);
        let place = |number| self.offsets.load(number * STRIPES / cutting.count()) + number;
        let keys_in = |group| work.top_sums.load(group * top_ways + cutting.segment);
        // Until a sample is fetched, its place holds the group of rows that it is in.
        cutting.cut(block, surveyor.reducer, keys_in, (work.pieces, place), |group, ranks| {
            sample::within(ranks, size, len)
                .for_each(|i| surveyor.samples.store(i, K::truncate(group.into())));
        });

        let index = |i| {
            let group = surveyor.samples.load(i).low_u32();
            any_key(
                work.top.table,
                cutting.column.skip(group * GROUP),
                keys_in(group),
                sample::hash(i),
            )
        };
        let sampled = surveyor.fetch::<8>(block, params, params.home.keys, size, index);
        let job = Job { round: 0, number: cutting.segment, start, len, tile: cutting.piece_len };
        surveyor.publish_last(block, params, job, surveyor.choose(block, size, sampled, ways));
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
