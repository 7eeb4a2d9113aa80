//! Orders one tile by bucket.

use core::ops::Range;

use super::classifier::Classifier;
use super::params::Params;
use super::workspace::{GROUP, Level, Region};
use crate::collective::{MAX_BUCKETS, Ranking, Stage, Tag, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Arena, Shape, warp};

#[derive(Clone, Copy)]
pub struct TileSplit<K, V, S> {
    /// The keys must be loaded through this.
    pub stage: Stage<K, V, S>,
    classifier: Classifier<K>,
}

impl<K: Word, V: Payload, S: Shape> TileSplit<K, V, S> {
    pub fn carve(arena: &mut Arena) -> Self {
        let counters = Ranking::<S>::counters(MAX_BUCKETS, V::STABLE).max(S::TILE + GROUP);
        Self { stage: Stage::carve(arena, counters), classifier: Classifier::carve(arena) }
    }

    /// Splits the tile of `region` that starts at `start`. Writes it, and its row of the run table.
    pub fn run(
        self,
        tile: Tile<S>,
        keys: S::Items<K>,
        params: &Params,
        region: &Region,
        start: u32,
    ) {
        let (stage, order) = (self.stage, params.data.order.for_values::<V>());
        let (level, to) = match region.is_top != 0 {
            true => (params.work.top, params.primary),
            false => (params.work.last, params.alternate),
        };
        let ordinals = order.ordinals::<K, S>(keys);
        let buckets = self.classifier.buckets(tile, level, region, ordinals);
        let on_run = Self::recorder(params, level, region, start);

        if V::STABLE {
            stage.order_tags(tile, region.buckets, buckets, on_run);
            stage.store(tile, to, start.into(), |slot| Tag::position(stage.words.load(slot)));
        } else {
            let slots = stage.ranking(tile, region.buckets, false).slots(buckets, on_run);
            let keys = order.keys::<K, S>(ordinals);
            tile.rows(|i| stage.keys.store(slots[i], keys[i]));
            tile.block.sync();
            tile.write(to.keys.cast().skip(start), |slot| stage.keys.load(slot));
        }
    }

    /// If a tile of a top-level `region` is in the primary buffer and in the order of its buckets already,
    /// writes only its row of the run table, and returns true. Ends with a barrier.
    pub fn leave_if_ordered(
        self,
        tile: Tile<S>,
        params: &Params,
        region: &Region,
        start: u32,
    ) -> bool {
        let (level, keys) = (params.work.top, tile.read(params.primary.keys.cast(), start.into()));
        let ordinals = params.data.order.for_values::<V>().ordinals::<K, S>(keys);
        let buckets = self.classifier.buckets(tile, level, region, ordinals);
        let is_ordered = self.ascend(tile, buckets);
        if is_ordered {
            let ranking = self.stage.ranking(tile, region.buckets, false);
            ranking.count(buckets, Self::recorder(params, level, region, start));
        }
        is_ordered
    }

    /// Whether the buckets of the whole tile ascend. Ends with a barrier.
    fn ascend(self, tile: Tile<S>, buckets: S::Items<u32>) -> bool {
        // Lane 0 follows lane 31 of the row before, and in its first row that of the warp before.
        let last = self.stage.block_scan.previous(tile.block, buckets[S::ITEMS - 1]);
        let (mut carried, mut descends) = (if tile.block.warp() == 0 { 0 } else { last }, false);
        tile.rows(|i| {
            let rotated = warp::shuffle(buckets[i], warp::lane() + 31);
            descends |=
                tile.has(i) & (buckets[i] < if warp::lane() == 0 { carried } else { rotated });
            carried = rotated;
        });
        // The shuffle proves to ptxas that the answer is uniform. Otherwise the split that follows spills.
        warp::shuffle(tile.block.any(descends).into(), 0) == 0
    }

    /// The function that records a bucket's run in the tile at `start`.
    fn recorder(
        params: &Params,
        level: Level,
        region: &Region,
        start: u32,
    ) -> impl Fn(u32, Range<u32>) {
        let (work, row) = (&params.work, (start - region.span.start) / S::TILE);
        let entries = level.table.skip(region.table + row * (region.buckets + 1));
        move |bucket, slots| {
            entries.store(bucket + 1, slots.end as u16);
            if bucket == 0 {
                entries.store(bucket, 0);
            }
            if region.is_top != 0 {
                let sum = region.sums + row / GROUP * region.buckets + bucket;
                work.top_starts.skip(region.first_bucket + bucket).fetch_add(slots.start);
                work.top_sums.skip(sum).fetch_add(slots.end - slots.start);
            }
        }
    }
}
