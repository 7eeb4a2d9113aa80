//! The fast way to sort a tile of words.
//!
//! One counting pass spreads the words over as many bins as there are words. Unless they are
//! skewed, few bins then hold more than a handful, and exchanges between neighbours finish the job.

use super::exchange::{self, MAX_BIN};
use super::heavy::CrowdedBins;
use crate::collective::{Bounds, Stage, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Arena, Block, Shape, opaque, warp};
use crate::sorts::linear::Linear;

/// If this many lanes of a warp find two equal keys among their own, some keys repeat often.
const MANY_REPEATS: u32 = 4;

/// The bits of a proxy that hold its position: enough that a padding word's is past any tile.
pub const fn position_bits<S: Shape>() -> u32 {
    S::TILE.ilog2() + 1
}

/// How far [`Bins::sort`] got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// The words ascend. Lossy proxies that tie were in one bin, so at most [`MAX_BIN`] do.
    Sorted,
    /// The words ascend, and any number of lossy proxies may tie.
    SortedWithLongTies,
    /// A bin was too crowded, so the words are only in the order of their bins.
    OnlyBinned,
}

#[derive(Clone, Copy)]
pub struct Bins<K, V, S> {
    stage: Stage<K, V, S>,
    crowded: CrowdedBins<K>,
}

impl<K: Word, V: Payload, S: Shape> Bins<K, V, S> {
    /// How often a crowded histogram is equalised before giving up. Narrow keys without values are so
    /// quick to merge that it would save nothing.
    const EQUALISATIONS: u32 = if V::STABLE || K::BITS >= 64 { 3 } else { 0 };

    /// A word's *spot* is its bin in fixed point, with this many bits after the point.
    const FRACTION: u32 = if Self::EQUALISATIONS > 0 { 32 - position_bits::<S>() } else { 0 };

    pub fn carve(arena: &mut Arena, stage: Stage<K, V, S>) -> Self {
        Self { stage, crowded: CrowdedBins::carve::<S>(arena, !V::STABLE) }
    }

    /// Leaves `words` in the stage's words, padded with the greatest, and sorted as far as it says.
    ///
    /// If `is_lossy`, the words are the leading bits of ordinals, with no space for a position. What
    /// is staged is then the leading bits of each one's spot, above its position. Spots follow the
    /// keys' density, and so tie less often than the words' own leading bits would.
    ///
    /// The stage's words must be free. Ends with a barrier.
    pub fn sort<W: Word>(
        self,
        tile: Tile<S>,
        mut words: S::Items<W>,
        bounds: Bounds<W>,
        is_lossy: bool,
    ) -> Outcome {
        // There is a bin for each position in use. Unused items keep to their own position.
        let (block, linear) = (tile.block, Linear::new(bounds.max - bounds.min, tile.len));
        let bin = |spot: u32| self.stage.words.counter(spot >> Self::FRACTION);
        let proxy = |spot: u32, i| spot & u32::MAX << position_bits::<S>() | tile.position(i);
        let mut spots =
            S::items(|i| linear.fixed_point(words[i].wrapping_sub(bounds.min), Self::FRACTION));
        let (mut equalisations, mut by_position) = (opaque(0), false);
        let is_crowded = loop {
            spots = tile.pad(spots, |position| position << Self::FRACTION);
            self.stage.park(tile, self.stage.words, S::items(|_| 0));
            self.crowded.clear(block);
            block.sync();
            tile.rows(|i| bin(spots[i]).increment());
            let (fullest, end) = self.turn_counts_into_starts(tile);
            let has_crowded_bin = fullest > MAX_BIN && !linear.is_exact();
            if !V::STABLE {
                self.list_crowded(block, has_crowded_bin, end);
            }
            let is_crowded = block.any(has_crowded_bin);
            if !is_crowded || Self::EQUALISATIONS == 0 || equalisations == Self::EQUALISATIONS {
                break is_crowded;
            }
            // Equalising cannot part equal keys, unless their positions become part of their spots.
            let repeats = equalisations == 0 && Self::has_many_repeats(tile, spots);
            if repeats && !V::STABLE {
                break true;
            }
            tile.rows(|i| spots[i] = self.equalise(tile, spots[i]));
            if repeats && is_lossy {
                tile.rows(|i| spots[i] = proxy(spots[i], i));
                tile.rows(|i| words[i] = W::truncate(spots[i].into()));
                by_position = true;
            }
            equalisations += 1;
            block.sync();
        };
        if is_lossy && !by_position {
            tile.rows(|i| words[i] = W::truncate(proxy(spots[i], i).into()));
        }

        let mut slots = S::items(|i| bin(spots[i]).address());
        tile.rows(|i| slots[i] = bin(spots[i]).fetch_add(1));
        block.sync();
        let (staged, words) = (self.stage.words.cast(), tile.pad(words, |_| W::MAX));
        tile.rows(|i| staged.store(slots[i], words[i]));
        block.sync();

        if is_crowded && (V::STABLE || !self.crowded.separate(block, staged)) {
            return Outcome::OnlyBinned;
        }
        if !linear.is_exact() {
            exchange::sort_bins(tile, staged);
        }
        if by_position { Outcome::SortedWithLongTies } else { Outcome::Sorted }
    }

    /// Scans the counts, of which each thread takes `S::ITEMS`. Returns the greatest of this thread's
    /// counts, and where its last bin ends. Starts with a barrier, and needs one after it.
    fn turn_counts_into_starts(self, tile: Tile<S>) -> (u32, u32) {
        let (block, counters) = (tile.block, self.stage.words);
        let first = opaque(block.thread() * S::ITEMS);
        let (mut sum, mut fullest) = (0, 0);
        block.sync();
        tile.rows(|i| {
            let count = counters.load(first + i);
            (sum, fullest) = (sum + count, fullest.max(count));
        });
        let mut start = self.stage.block_scan.exclusive_sum(block, sum).before;
        tile.rows(|i| {
            let count = counters.load(first + i);
            counters.store(first + i, start);
            start += count;
        });
        (fullest, start)
    }

    /// Whether some keys repeat so often that they would crowd any bin. Each thread compares its own
    /// spots, and a few equal pairs in the whole tile are enough. Includes a barrier.
    fn has_many_repeats(tile: Tile<S>, spots: S::Items<u32>) -> bool {
        let mut has_pair = false;
        tile.rows(|i| has_pair |= i > 0 && spots[i] == spots[i.max(1) - 1]);
        tile.block.any(warp::ballot(has_pair).count_ones() >= MANY_REPEATS)
    }

    /// Lists the crowded bins of each thread that has any, with a lane for each of its bins. Their
    /// counters hold their starts, and the last bin stops at its `end`.
    fn list_crowded(self, block: Block<S>, has_any: bool, end: u32) {
        const { assert!(S::ITEMS <= 32) };
        let (mut owners, lane) = (warp::ballot(has_any), warp::lane());
        while owners != 0 {
            warp::sync();
            let owner = owners.ilog2();
            owners ^= 1 << owner;
            let starts = self.stage.words.skip((32 * block.warp() + owner) * S::ITEMS);
            let end = warp::shuffle(end, owner);
            let [start, end] =
                [lane, lane + 1].map(|bin| if bin < S::ITEMS { starts.load(bin) } else { end });
            if end - start > MAX_BIN {
                self.crowded.push(start..end);
            }
        }
    }

    /// Histogram equalisation: stretches each bin over as many bins as it holds words, and returns
    /// where `spot` lands.
    fn equalise(self, tile: Tile<S>, spot: u32) -> u32 {
        let (starts, last) = (self.stage.words, tile.len - 1);
        let (bin, fraction) = ((spot >> Self::FRACTION).min(last), spot % (1 << Self::FRACTION));
        let (start, next) = (starts.load(bin), starts.load((bin + 1).min(last)));
        let end = if bin < last { next } else { tile.len };
        (start << Self::FRACTION) + fraction * (end - start)
    }
}
