//! NoValue keys of a few consecutive values need only be counted.

use super::BlockSort;
use crate::collective::{Sums, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Global, Shape, strided, warp};

/// A lane for each value.
pub const VALUES: u32 = 32;

impl<K: Word, V: Payload, S: Shape> BlockSort<K, V, S> {
    /// Writes `key(value)` to `to` once for each item with that value, in ascending order. Values
    /// are below [`VALUES`].
    pub(super) fn count_and_fill(
        self,
        tile: Tile<S>,
        values: S::Items<u32>,
        to: Global<K>,
        key: impl Fn(u32) -> K,
    ) {
        let (block, counters) = (tile.block, self.stage.words);
        let values = tile.pad(values, |_| VALUES);
        block.cover(VALUES + 1).for_each(|value| counters.store(value, 0));
        block.sync();
        tile.rows(|i| counters.counter(values[i]).increment());
        block.sync();

        let count = counters.load(warp::lane());
        let start = Sums::of_warp(count, VALUES).before;
        for value in strided(block.warp(), VALUES, S::WARPS) {
            let (first, end) = (warp::shuffle(start, value), warp::shuffle(start + count, value));
            let skew = to.skip(first).skew();
            for offset in strided(warp::lane(), end - first + skew, 32).filter(|&at| at >= skew) {
                to.store(first + offset - skew, key(value));
            }
        }
    }
}
