//! Orders one tile by bucket.

use core::ops::Range;

use super::classifier::Classifier;
use super::params::Params;
use super::workspace::{GROUP, Region};
use crate::collective::{MAX_BUCKETS, Ranking, Stage, Tag, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Arena, Shape};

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
        let (stage, work, order) = (self.stage, &params.work, &params.data.order);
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
}
