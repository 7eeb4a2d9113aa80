//! Sorts a tile of 32-bit words.
//!
//! One counting pass spreads the words over as many bins as there are words. Few bins then hold
//! more than a handful, and exchanges between neighbours finish the job. If a bin is crowded, radix
//! passes do it instead, in time that does not depend on the data.

use super::exchange;
use crate::collective::{MAX_WAYS, Stage, Tile, restore_order};
use crate::linear::Linear;
use crate::order::digit;
use crate::shape::Shape;
use crate::simt::{opaque, strided};
use crate::word::{Payload, Word};

/// Leaves `words`, none above `max`, ascending in the stage's words. They must already ascend in
/// their lowest `sorted_bits`. The stage's words must be free. Ends with a barrier.
pub fn sort<K: Word, V: Payload, S: Shape>(
    stage: Stage<K, V, S>,
    tile: Tile<S>,
    words: S::Items<u32>,
    max: u32,
    sorted_bits: u32,
) {
    let words = tile.pad(words, |_| u32::MAX);
    if max >> sorted_bits == 0 {
        stage.park(tile, stage.words, words);
        tile.block.sync();
    } else if !sort_by_bins(stage, tile, words, max) {
        sort_by_radix(stage, tile, sorted_bits, max.significant_bits());
    }
}

/// If a bin is too crowded, parks the words as they came and returns false.
fn sort_by_bins<K: Word, V: Payload, S: Shape>(
    stage: Stage<K, V, S>,
    tile: Tile<S>,
    words: S::Items<u32>,
    max: u32,
) -> bool {
    // There is a bin for each position in use. Unused items keep to their own position throughout.
    let (block, counters, linear) = (tile.block, stage.words, Linear::new(max, tile.len));
    let bins = tile.pad(S::items(|i| linear.way(words[i])), |position| position);
    let bins = S::items(|i| counters.counter(bins[i]));
    stage.park(tile, counters, S::items(|_| 0));
    block.sync();
    tile.rows(|i| bins[i].increment());
    block.sync();

    let first = opaque(block.thread() * S::ITEMS);
    let (mut sum, mut fullest) = (0, 0);
    tile.rows(|i| {
        let count = counters.load(first + i);
        (sum, fullest) = (sum + count, fullest.max(count));
    });
    let mut start = stage.reducer.scan(block, sum).before;
    tile.rows(|i| {
        let count = counters.load(first + i);
        counters.store(first + i, start);
        start += count;
    });
    if block.any(fullest > exchange::MAX_BIN && !linear.is_exact()) {
        stage.park(tile, stage.words, words);
        return false;
    }

    let mut slots = S::items(|i| bins[i].address());
    tile.rows(|i| slots[i] = bins[i].fetch_add(1));
    block.sync();
    tile.rows(|i| stage.words.store(slots[i], words[i]));
    block.sync();
    if !linear.is_exact() {
        exchange::sort_bins(tile, stage.words);
    }
    true
}

/// Sorts parked words by stable passes over bits `low..high`, from the lowest up.
fn sort_by_radix<K: Word, V: Payload, S: Shape>(
    stage: Stage<K, V, S>,
    tile: Tile<S>,
    low: u32,
    high: u32,
) {
    let passes = (high - low).div_ceil(MAX_WAYS.ilog2());
    let bits = (high - low).div_ceil(passes);
    for shift in strided(low, high, bits) {
        let tile = tile.afresh();
        let words = S::items(|i| stage.words.load(tile.position(i)));
        let digits = S::items(|i| digit(words[i], shift, bits));
        let slots = stage.ranking(tile, 1 << bits, true).slots(digits, |_, _| ());
        tile.rows(|i| stage.words.store(slots[i], words[i]));
        restore_order(tile, stage.words, |word| word << 32u32.saturating_sub(shift + bits));
    }
}
