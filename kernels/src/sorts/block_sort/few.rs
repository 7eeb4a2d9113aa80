//! A keys-only tile with a few consecutive values needs only a histogram.

use crate::collective::{Sums, Tile, fill_in_warp};
use crate::data::Word;
use crate::simt::{Global, Shape, Shared, strided, warp};

/// The most values: one for each lane.
pub const VALUES: u32 = 32;

/// Writes `key(value)` to `to` once for each item with that value, in ascending order. Values are
/// below [`VALUES`].
pub fn count_and_fill<K: Word, S: Shape>(
    tile: Tile<S>,
    counters: Shared<u32>,
    values: S::Items<u32>,
    to: Global<K>,
    key: impl Fn(u32) -> K,
) {
    let block = tile.block;
    let values = tile.pad(values, |_| VALUES);
    block.cover(VALUES + 1).for_each(|value| counters.store(value, 0));
    block.sync();
    tile.rows(|i| counters.counter(values[i]).increment());
    block.sync();

    let count = counters.load(warp::lane());
    let start = Sums::of_warp(count, VALUES).before;
    for value in strided(block.warp(), VALUES, S::WARPS) {
        let (first, end) = (warp::shuffle(start, value), warp::shuffle(start + count, value));
        fill_in_warp(to, first..end, key(value));
    }
}
