//! Applies a segment's map from ordinals to buckets.

use super::workspace::{Level, Segment};
use crate::collective::{MAX_BUCKETS, Tile};
use crate::data::Word;
use crate::simt::{Arena, Shape, Shared, opaque, strided};

/// Finds buckets. Its memory holds the cuts as a binary tree, row by row. A key's *path* has a bit
/// for each turn that it took, the first lowest, and is its place in the next row. So a step is a
/// load, a comparison and an addition, and the nodes of a short row lie in different banks.
#[derive(Clone, Copy)]
pub struct Map<K> {
    tree: Shared<K>,
}

impl<K: Word> Map<K> {
    pub fn carve(arena: &mut Arena) -> Self {
        Self { tree: arena.take(MAX_BUCKETS) }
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

        let depth = (segment.ways - 1).significant_bits().max(1);
        let cuts = level.cuts.cast::<K>().skip(segment.first_bucket);
        for node in strided(1 + tile.block.thread(), 1 << depth, S::THREADS) {
            let in_order = reversed(node, depth) - 1;
            self.tree.store(
                node,
                if in_order < segment.ways - 1 { cuts.load(in_order) } else { K::MAX },
            );
        }
        tile.block.sync();

        // Paths count bytes, which spares each load a multiplication.
        let (root, size) = (self.tree.load(1), size_of::<K>() as u32);
        let mut paths = S::items(|i| if ordinals[i] > root { size } else { 0 });
        for row in strided(1, depth, 1) {
            let nodes = self.tree.skip(1 << row).cast::<u8>();
            for i in 0..S::ITEMS {
                if ordinals[i] > nodes.skip(paths[i]).cast().load(0) {
                    // In plain sight, this becomes a selection and an addition.
                    paths[i] = opaque(paths[i] + (size << row));
                }
            }
        }
        S::items(|i| reversed(paths[i], depth + size.ilog2()))
    }
}

/// The low `bits` of `word`, in the opposite order.
fn reversed(word: u32, bits: u32) -> u32 {
    word.reverse_bits() >> (32 - bits)
}

/// Whether `bucket` takes no ordinal but its own cut, given each `cut`.
pub fn has_one_ordinal<K: Word>(segment: &Segment, bucket: u32, cut: impl Fn(u32) -> K) -> bool {
    let is_cut = segment.searches != 0 && bucket + 1 < segment.ways;
    is_cut && cut(bucket) == if bucket == 0 { K::ZERO } else { cut(bucket - 1) + K::ONE }
}
