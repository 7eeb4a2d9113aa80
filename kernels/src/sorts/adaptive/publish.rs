//! Gives a surveyed segment its room in the lists and tables.

use super::survey::Surveyor;
use super::workspace::{Column, GROUP, Level, List, ONE_ORDINAL, Segment};
use super::{Params, map};
use crate::data::Word;
use crate::simt::{Block, Global, Shape};

impl<K: Word, S: Shape> Surveyor<K, S> {
    /// Stores a segment whose buckets will be split again, as that of span `number`.
    pub fn publish_top(self, block: Block<S>, params: &Params, number: u32, mut segment: Segment) {
        let (work, rows, ways) =
            (&params.work, segment.span.len.div_ceil(params.split_tile), segment.ways);
        let rooms = [
            (List::TopBuckets, ways),
            (List::TopTable, rows * (ways + 1)),
            (List::TopSums, rows.div_ceil(GROUP) * ways),
            (List::Pieces, rows + ways),
        ];
        [segment.first_bucket, segment.table, segment.sums, segment.first_piece] =
            block.reserve(self.mailbox, work.lengths(0), rooms);
        segment.is_top = 1;
        self.store(block, work.top, work.first_segments.skip(number), segment);
        block.cover(ways).for_each(|way| work.top_owners.store(segment.first_bucket + way, number));
    }

    /// Stores at `place` a segment that will be split in tiles of `tile`, and lists its buckets to
    /// be finished.
    pub fn publish_last(
        self,
        block: Block<S>,
        params: &Params,
        (round, tile): (u32, u32),
        place: Global<Segment>,
        mut segment: Segment,
    ) {
        let (work, entries) = (&params.work, segment.span.len.div_ceil(tile) * (segment.ways + 1));
        let rooms = [(List::Buckets, segment.ways), (List::Table, entries)];
        [segment.first_bucket, segment.table] =
            block.reserve(self.mailbox, work.lengths(round), rooms);
        self.store(block, work.last, place, segment);
        for bucket in block.cover(segment.ways) {
            let mut column = Column::of(&segment, bucket, tile);
            if params.keys_only && map::has_one_ordinal(&segment, bucket, |cut| self.cuts.load(cut))
            {
                column.stride |= ONE_ORDINAL;
            }
            work.buckets.store(segment.first_bucket + bucket, column);
        }
    }

    fn store(self, block: Block<S>, level: Level, place: Global<Segment>, segment: Segment) {
        if block.thread() == 0 {
            place.store(0u32, segment);
        }
        if segment.searches != 0 {
            for cut in block.cover(segment.ways - 1) {
                level.cuts.cast().store(segment.first_bucket + cut, self.cuts.load(cut));
            }
        }
    }
}
