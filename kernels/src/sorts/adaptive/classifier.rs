//! Finds the bucket of each key.

use super::workspace::{Level, Region};
use crate::collective::{MAX_BUCKETS, Tile};
use crate::data::Word;
use crate::simt::{Arena, Shape, Shared, opaque, strided};

/// Holds a region's splitters in shared memory, as a binary search tree stored level by level.
///
/// A key's *path* has a bit for each turn that it took, with the first turn lowest. Each level is
/// stored in the order of those paths. So a step of the search is a load, a comparison and an
/// addition, and the nodes of a short level lie in different banks.
#[derive(Clone, Copy)]
pub struct Classifier<K> {
    tree: Shared<K>,
}

impl<K: Word> Classifier<K> {
    pub fn carve(arena: &mut Arena) -> Self {
        Self { tree: arena.take(MAX_BUCKETS) }
    }

    /// The bucket of each ordinal. May include a barrier.
    pub fn buckets<S: Shape>(
        self,
        tile: Tile<S>,
        level: Level,
        region: &Region,
        ordinals: S::Items<K>,
    ) -> S::Items<u32> {
        if region.has_splitters == 0 {
            // Keys outside the sampled range go to the first or the last bucket.
            let (min, max) = (K::truncate(region.bounds.min), K::truncate(region.bounds.max));
            return S::items(|i| region.linear.bin(ordinals[i].max(min).min(max) - min));
        }

        let depth = (region.buckets - 1).significant_bits().max(1);
        let splitters = level.splitters.cast::<K>().skip(region.first_bucket);
        for node in strided(1 + tile.block.thread(), 1 << depth, S::THREADS) {
            let rank = reversed(node, depth) - 1;
            let splitter = if rank < region.buckets - 1 { splitters.load(rank) } else { K::MAX };
            self.tree.store(node, splitter);
        }
        tile.block.sync();

        // Paths are kept as byte offsets, which saves a multiplication before each load.
        let (root, size) = (self.tree.load(1), size_of::<K>() as u32);
        let mut paths = S::items(|i| if ordinals[i] > root { size } else { 0 });
        for row in strided(1, depth, 1) {
            let nodes = self.tree.skip(1 << row).cast::<u8>();
            for i in 0..S::ITEMS {
                if ordinals[i] > nodes.skip(paths[i]).cast().load(0) {
                    // Hide the sum from LLVM, which would turn this predicated add into a select
                    // and an add.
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

/// Whether only keys that equal its splitter can fall in `bucket`.
pub fn is_equality_bucket<K: Word>(
    region: &Region,
    bucket: u32,
    splitter: impl Fn(u32) -> K,
) -> bool {
    let has_splitter = region.has_splitters != 0 && bucket + 1 < region.buckets;
    has_splitter
        && splitter(bucket) == if bucket == 0 { K::ZERO } else { splitter(bucket - 1) + K::ONE }
}
