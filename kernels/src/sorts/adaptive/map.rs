//! Applies a segment's map from ordinals to buckets.

use super::workspace::{Level, Segment};
use crate::collective::{MAX_WAYS, Tile};
use crate::data::Word;
use crate::kernel::Shape;
use crate::simt::{Arena, Shared, strided};

/// Finds buckets. Its memory holds the cuts as a binary tree: node `n` has children `2n` and
/// `2n + 1`. Unlike those of a sorted array, the nodes of one depth lie in different banks.
#[derive(Clone, Copy)]
pub struct Map<K> {
    tree: Shared<K>,
}

impl<K: Word> Map<K> {
    pub fn carve(arena: &mut Arena) -> Self {
        Self { tree: arena.take(MAX_WAYS) }
    }

    /// The bucket of each ordinal. May include a barrier.
    pub fn buckets<S: Shape>(
        self,
        tile: Tile<S>,
        level: Level,
        segment: &Segment,
        ordinals: S::Items<K>,
    ) -> S::Items<u32> {
        if segment.searches == 0 {
            // Keys beyond what the sample saw go to the end buckets.
            let (min, max) = (K::truncate(segment.bounds.min), K::truncate(segment.bounds.max));
            return S::items(|i| segment.linear.way(ordinals[i].max(min).min(max) - min));
        }

        let depth = (segment.ways - 1).significant_bits();
        let cuts = level.cuts.cast::<K>().skip(segment.first_bucket);
        for node in strided(1 + tile.block.thread(), 1 << depth, S::THREADS) {
            let in_order = ((2 * node + 1) << (depth - node.significant_bits())) - (1 << depth) - 1;
            self.tree.store(
                node,
                if in_order < segment.ways - 1 { cuts.load(in_order) } else { K::MAX },
            );
        }
        tile.block.sync();

        let mut nodes = S::items(|_| 1);
        for _ in strided(0, depth, 1) {
            for i in 0..S::ITEMS {
                nodes[i] = 2 * nodes[i] + u32::from(ordinals[i] > self.tree.load(nodes[i]));
            }
        }
        S::items(|i| nodes[i] - (1 << depth))
    }
}

/// Whether `bucket` takes no ordinal but its own cut, given each `cut`.
pub fn has_one_ordinal<K: Word>(segment: &Segment, bucket: u32, cut: impl Fn(u32) -> K) -> bool {
    let is_cut = segment.searches != 0 && bucket + 1 < segment.ways;
    is_cut && cut(bucket) == if bucket == 0 { K::ZERO } else { cut(bucket - 1) + K::ONE }
}
