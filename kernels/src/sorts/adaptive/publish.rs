//! Reserves a sampled region's entries in the lists and tables, and stores it for the split.

use super::classifier::is_equality_bucket;
use super::params::Params;
use super::sampler::Sampler;
use super::workspace::{Bucket, EQUALITY, GROUP, Level, List, Region};
use crate::data::Word;
use crate::simt::{Block, Global, Shape};

impl<K: Word, S: Shape> Sampler<K, S> {
    /// Stores the region of span `number`, whose buckets will be split again.
    pub fn publish_top(self, block: Block<S>, params: &Params, number: u32, mut region: Region) {
        let (work, rows, buckets) =
            (&params.work, region.span.len.div_ceil(params.split_tile), region.buckets);
        let counts = [
            (List::TopBuckets, buckets),
            (List::TopTable, rows * (buckets + 1)),
            (List::TopSums, rows.div_ceil(GROUP) * buckets),
            (List::Pieces, rows + buckets),
        ];
        [region.first_bucket, region.table, region.sums, region.first_piece] =
            block.reserve(self.mailbox, work.lengths(0), counts);
        region.is_top = 1;
        self.store(block, work.top, work.span_regions.skip(number), region);
        block.cover(buckets).for_each(|i| work.top_owners.store(region.first_bucket + i, number));
    }

    /// Stores at `place` a region that will be split in tiles of `tile` keys, and lists its buckets
    /// for the block sort.
    pub fn publish_last(
        self,
        block: Block<S>,
        params: &Params,
        (round, tile): (u32, u32),
        place: Global<Region>,
        mut region: Region,
    ) {
        let (work, entries) = (&params.work, region.span.len.div_ceil(tile) * (region.buckets + 1));
        let counts = [(List::Buckets, region.buckets), (List::Table, entries)];
        [region.first_bucket, region.table] =
            block.reserve(self.mailbox, work.lengths(round), counts);
        self.store(block, work.last, place, region);
        for number in block.cover(region.buckets) {
            let mut bucket = Bucket::of(&region, number, tile);
            if is_equality_bucket(&region, number, |i| self.splitters.load(i)) {
                bucket.stride |= EQUALITY;
            }
            work.buckets.store(region.first_bucket + number, bucket);
        }
    }

    fn store(self, block: Block<S>, level: Level, place: Global<Region>, region: Region) {
        if block.thread() == 0 {
            place.store(0u32, region);
        }
        if region.has_splitters != 0 {
            for i in block.cover(region.buckets - 1) {
                level.splitters.cast().store(region.first_bucket + i, self.splitters.load(i));
            }
        }
    }
}
