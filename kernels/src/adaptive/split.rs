//! Orders one tile by bucket.

use core::ops::Range;

use super::map::Map;
use super::workspace::{GROUP, Level, Segment};
use crate::collective::{MAX_WAYS, Ranking, Stage, Tag, Tile};
use crate::data::Columns;
use crate::order::Order;
use crate::shape::Shape;
use crate::simt::{Arena, Global};
use crate::word::{Payload, Word};

#[derive(Clone, Copy)]
pub struct Splitter<K, V, S> {
    /// The keys must be loaded through this.
    pub stage: Stage<K, V, S>,
    map: Map<K>,
}

/// Where a tile and its row of the table go.
pub struct Target<'a> {
    pub level: Level,
    pub segment: &'a Segment,
    pub columns: Columns,
    pub start: u32,
    /// For the top split: where each bucket starts, and its keys in each group of rows.
    pub totals: Option<(Global<u32>, Global<u32>)>,
}

impl<K: Word, V: Payload, S: Shape> Splitter<K, V, S> {
    pub fn carve(arena: &mut Arena) -> Self {
        let counters = Ranking::<S>::room(MAX_WAYS, V::STABLE).max(S::TILE + GROUP);
        Self { stage: Stage::carve(arena, V::STABLE, counters), map: Map::carve(arena) }
    }

    pub fn split(self, tile: Tile<S>, keys: S::Items<K>, order: &Order, to: Target) {
        let (stage, segment) = (self.stage, to.segment);
        let ordinals = order.ordinals::<K, S>(keys);
        let buckets = self.map.buckets(tile, to.level, segment, ordinals);
        let row = (to.start - segment.start) / S::TILE;
        let entries = to.level.table.skip(segment.table + row * (segment.ways + 1));
        let on_run = |bucket: u32, slots: Range<u32>| {
            entries.store(bucket + 1, slots.end as u16);
            if bucket == 0 {
                entries.store(bucket, 0);
            }
            if let Some((starts, sums)) = to.totals {
                starts.skip(bucket).fetch_add(slots.start);
                sums.skip(row / GROUP * segment.ways + bucket).fetch_add(slots.end - slots.start);
            }
        };

        if V::STABLE {
            stage.order_tags(tile, segment.ways, buckets, on_run);
            stage.store(tile, to.columns, to.start.into(), |slot| {
                Tag::position(stage.words.load(slot))
            });
        } else {
            let slots = stage.ranking(tile, segment.ways, false).slots(buckets, on_run);
            let keys = order.keys::<K, S>(ordinals);
            tile.rows(|i| stage.keys.store(slots[i], keys[i]));
            tile.block.sync();
            tile.write(to.columns.keys.cast().skip(to.start), |slot| stage.keys.load(slot));
        }
    }
}
