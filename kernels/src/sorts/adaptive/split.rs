//! Orders one tile by bucket.

use core::ops::Range;

use super::classifier::Classifier;
use super::params::Params;
use super::workspace::{GROUP, Region};
use crate::collective::{MAX_BUCKETS, Ranking, Stage, Tag, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Arena, Shape, warp};

/// What is known of a tile before it is split.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Unordered,
    /// It may well be in the order of its buckets, which is worth a check.
    NearlyOrdered,
    /// The same, for a tile of the primary buffer. A top-level split can leave it as it is, so its
    /// values have not been loaded.
    NearlyOrderedPrimary,
}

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
        (keys, source): (S::Items<K>, Source),
        params: &Params,
        region: &Region,
        start: u32,
    ) {
        let (stage, work, order) = (self.stage, &params.work, params.data.order.for_values::<V>());
        let is_top = region.is_top != 0;
        let (level, to) =
            if is_top { (work.top, params.primary) } else { (work.last, params.alternate) };
        let ordinals = order.ordinals::<K, S>(keys);
        let buckets = self.classifier.buckets(tile, level, region, ordinals);
        let row = (start - region.span.start) / S::TILE;
        let entries = level.table.skip(region.table + row * (region.buckets + 1));
        let on_run = |bucket: u32, slots: Range<u32>| {
            entries.store(bucket + 1, slots.end as u16);
            if bucket == 0 {
                entries.store(bucket, 0);
            }
            if is_top {
                let sum = region.sums + row / GROUP * region.buckets + bucket;
                work.top_starts.skip(region.first_bucket + bucket).fetch_add(slots.start);
                work.top_sums.skip(sum).fetch_add(slots.end - slots.start);
            }
        };

        let is_ordered = source != Source::Unordered && self.ascend(tile, buckets);
        let ranking = Ranking { is_ordered, ..stage.ranking(tile, region.buckets, V::STABLE) };
        let slots = ranking.slots(buckets, on_run);
        if is_ordered && is_top && source == Source::NearlyOrderedPrimary {
            return;
        }

        if V::STABLE {
            stage.order_tags(tile, buckets, slots);
            if source == Source::NearlyOrderedPrimary {
                stage.load(tile.afresh(), params.primary, start.into(), 0);
                tile.block.sync();
            }
            stage.store(tile, to, start.into(), |slot| Tag::position(stage.words.load(slot)));
        } else {
            let keys = order.keys::<K, S>(ordinals);
            tile.rows(|i| stage.keys.store(slots[i], keys[i]));
            tile.block.sync();
            tile.write(to.keys.cast().skip(start), |slot| stage.keys.load(slot));
        }
    }

    /// Whether the buckets of the whole tile ascend. Starts and ends with a barrier.
    fn ascend(self, tile: Tile<S>, buckets: S::Items<u32>) -> bool {
        let (block, tile) = (tile.block, tile.afresh());
        block.sync();
        // Lane 0 follows lane 31 of the row before, and in its first row that of the warp before.
        let mut carried = self.stage.block_scan.previous(block, buckets[S::ITEMS - 1]);
        carried = if block.warp() == 0 { 0 } else { carried };
        let mut descends = false;
        tile.rows(|i| {
            let rotated = warp::shuffle(buckets[i], warp::lane() + 31);
            descends |=
                tile.has(i) & (buckets[i] < if warp::lane() == 0 { carried } else { rotated });
            carried = rotated;
        });
        !block.any(descends)
    }
}
