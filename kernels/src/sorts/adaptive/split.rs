//! Orders one tile by bucket.

use core::ops::Range;

use super::Params;
use super::map::Map;
use super::workspace::{GROUP, Segment};
use crate::collective::{MAX_BUCKETS, Ranking, Stage, Tag, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Arena, Shape};

#[derive(Clone, Copy)]
pub struct Splitter<K, V, S> {
    /// The keys must be loaded through this.
    pub stage: Stage<K, V, S>,
    map: Map<K>,
}

impl<K: Word, V: Payload, S: Shape> Splitter<K, V, S> {
    pub fn carve(arena: &mut Arena) -> Self {
        let counters = Ranking::<S>::room(MAX_BUCKETS, V::STABLE).max(S::TILE + GROUP);
        Self { stage: Stage::carve(arena, counters), map: Map::carve(arena) }
    }

    /// Splits the tile of `segment` that starts at `start`, and writes it and its row of the table.
    pub fn split(
        self,
        tile: Tile<S>,
        keys: S::Items<K>,
        params: &Params,
        segment: &Segment,
        start: u32,
    ) {
        let (stage, work, order) = (self.stage, &params.work, &params.data.order);
        let is_top = segment.is_top != 0;
        let (level, to) =
            if is_top { (work.top, params.primary) } else { (work.last, params.alternate) };
        let ordinals = order.ordinals::<K, S>(keys);
        let buckets = self.map.buckets(tile, level, segment, ordinals);
        let row = (start - segment.span.start) / S::TILE;
        let entries = level.table.skip(segment.table + row * (segment.ways + 1));
        let on_run = |bucket: u32, slots: Range<u32>| {
            entries.store(bucket + 1, slots.end as u16);
            if bucket == 0 {
                entries.store(bucket, 0);
            }
            if is_top {
                let sum = segment.sums + row / GROUP * segment.ways + bucket;
                work.top_starts.skip(segment.first_bucket + bucket).fetch_add(slots.start);
                work.top_sums.skip(sum).fetch_add(slots.end - slots.start);
            }
        };

        if V::STABLE {
            stage.order_tags(tile, segment.ways, buckets, on_run);
            stage.store(tile, to, start.into(), |slot| Tag::position(stage.words.load(slot)));
        } else {
            let slots = stage.ranking(tile, segment.ways, false).slots(buckets, on_run);
            let keys = order.keys::<K, S>(ordinals);
            tile.rows(|i| stage.keys.store(slots[i], keys[i]));
            tile.block.sync();
            tile.write(to.keys.cast().skip(start), |slot| stage.keys.load(slot));
        }
    }
}
