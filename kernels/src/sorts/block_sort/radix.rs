//! Sorts a tile of keys with values that are clustered and repeat, as in text: a least-significant-digit
//! radix sort in shared memory. Its time depends only on how many bits differ among the keys, as it
//! skips the others.

use super::bins::position_bits;
use crate::collective::{Bounds, Ranking, Stage, Tile, restore_order};
use crate::data::{Payload, SortOrder, Word};
use crate::simt::{Shape, strided};

/// The width of a digit. Wider digits have more counters to scan than a warp has keys.
const BITS: u32 = 8;
const RADIX: u32 = 1 << BITS;

/// The counters that a pass needs in the stage's words.
pub fn counters<S: Shape>() -> u32 {
    Ranking::<S>::counters(RADIX, true)
}

/// A field of [`BITS`] bits, less the least value that it has in the tile.
#[derive(Clone, Copy)]
struct Digit {
    shift: u32,
    least: u32,
}

impl Digit {
    fn of<K: Word>(self, ordinal: K) -> u32 {
        (ordinal >> self.shift).low_u32().wrapping_sub(self.least) % RADIX
    }
}

/// The digits that are left to sort a tile by, from the lowest up.
struct Digits<K> {
    bounds: Bounds<K>,
    /// The bits that differ among the ordinals, and that no earlier digit covered.
    live: K,
}

impl<K: Word> Iterator for Digits<K> {
    type Item = Digit;

    /// Each digit starts at a bit that differs. The last one takes all the bits above it, which is
    /// possible as soon as they span few enough values, however many of them differ.
    fn next(&mut self) -> Option<Digit> {
        if self.live == K::ZERO {
            return None;
        }
        let shift = self.live.trailing_zeros();
        let (least, most) = (self.bounds.min >> shift, self.bounds.max >> shift);
        if (most - least).significant_bits() <= BITS {
            self.live = K::ZERO;
            return Some(Digit { shift, least: least.low_u32() });
        }
        self.live = self.live >> (shift + BITS) << (shift + BITS);
        Some(Digit { shift, least: 0 })
    }
}

/// Sorts the parked elements, whose ordinals have these `bounds` and are not all equal. Afterwards the
/// low [`position_bits`] of each of the stage's words say where the element for that slot is parked.
/// Starts and ends with a barrier.
///
/// A proxy holds two digits above its position, so the elements move once for each two passes.
pub fn sort<K: Word, V: Payload, S: Shape>(
    tile: Tile<S>,
    stage: Stage<K, V, S>,
    order: &SortOrder,
    bounds: Bounds<K>,
) {
    let ordinals =
        |tile: Tile<S>| order.ordinals::<K, S>(tile.map(|i| stage.keys.load(tile.position(i))));
    let (first, mut live) = (ordinals(tile), K::ZERO);
    tile.rows(|i| live = live | first[i] ^ bounds.min);
    tile.block.sync();
    let mut digits = Digits { bounds, live: stage.block_scan.union(tile.block, live) };

    let low_bit = position_bits::<S>();
    while let Some(low) = digits.next() {
        let (tile, high) = (tile.afresh(), digits.next());
        let (passes, high, ordinals) =
            (1 + u32::from(high.is_some()), high.unwrap_or(low), ordinals(tile));
        let mut proxies = S::items(|i| {
            (high.of(ordinals[i]) << BITS | low.of(ordinals[i])) << low_bit | tile.position(i)
        });
        for shift in strided(low_bit, low_bit + passes * BITS, BITS) {
            let tile = tile.afresh();
            if shift > low_bit {
                proxies = tile.map(|i| stage.words.load(tile.position(i)));
            }
            pass(tile, stage, proxies, shift);
        }
        if digits.live != K::ZERO {
            stage.permute(tile.afresh(), |slot| stage.words.load(slot) % (1 << low_bit));
        }
    }
}

/// Stages `proxies` in the stable order of the digit at `shift`. They must ascend by the bits below it.
/// Starts and ends with a barrier.
fn pass<K: Word, V: Payload, S: Shape>(
    tile: Tile<S>,
    stage: Stage<K, V, S>,
    proxies: S::Items<u32>,
    shift: u32,
) {
    let ranking = Ranking { expects_runs: true, ..stage.ranking(tile, RADIX, true) };
    let slots = ranking.slots(S::items(|i| (proxies[i] >> shift) % RADIX), |_, _| ());
    tile.rows(|i| stage.words.store(slots[i], proxies[i]));
    restore_order(tile.afresh(), stage.words, |proxy| proxy << (32 - BITS - shift));
}
