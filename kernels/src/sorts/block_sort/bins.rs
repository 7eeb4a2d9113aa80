//! The fast way to sort a tile of words.
//!
//! One counting pass spreads the words over as many bins as there are words. Unless they are
//! skewed, few bins then hold more than a handful, and exchanges between neighbours finish the job.

use super::{BlockSort, exchange};
use crate::collective::{Bounds, Tile};
use crate::data::{Payload, Word};
use crate::simt::{Block, Shape, opaque, warp};
use crate::sorts::linear::Linear;

impl<K: Word, V: Payload, S: Shape> BlockSort<K, V, S> {
    /// How often crowded bins are spread out, before a merge sort is the better bet. That cannot
    /// part equal words, so it pays for bare keys only where they are costly to compare.
    const RESPREADS: u32 = match (V::STABLE, K::BITS) {
        (true, _) => 3,
        (false, 64..) => 2,
        (false, _) => 0,
    };

    /// A word's *spot* is its bin above this many bits of its place within the bin.
    const FRACTION: u32 = if Self::RESPREADS > 0 { 32 - Self::POSITION_BITS } else { 0 };

    /// Leaves `words` in the stage's words, padded with the greatest. Returns whether they ascend;
    /// if a bin was too crowded, they are only in the order of their bins.
    ///
    /// If `is_lossy`, the words are windows of ordinals that leave no room for a position. Proxies
    /// are then made from their spots, which follow the keys' density and so tie less often.
    ///
    /// The stage's words must be free. Ends with a barrier.
    pub(super) fn sort_by_bins<W: Word>(
        self,
        tile: Tile<S>,
        mut words: S::Items<W>,
        bounds: Bounds<W>,
        is_lossy: bool,
    ) -> bool {
        // There is a bin for each position in use. Unused items keep to their own position.
        let (block, linear) = (tile.block, Linear::new(bounds.max - bounds.min, tile.len));
        let bin = |spot: u32| self.stage.words.counter(spot >> Self::FRACTION);
        let mut spots =
            S::items(|i| linear.fixed_point(words[i].wrapping_sub(bounds.min), Self::FRACTION));
        let proxy =
            |spot: u32, i| spot >> Self::POSITION_BITS << Self::POSITION_BITS | tile.position(i);
        if is_lossy {
            tile.rows(|i| words[i] = W::truncate(proxy(spots[i], i).into()));
        }
        let mut respreads = opaque(0);
        let crowded = loop {
            spots = tile.pad(spots, |position| position << Self::FRACTION);
            self.stage.park(tile, self.stage.words, S::items(|_| 0));
            self.crowds.clear(block);
            block.sync();
            tile.rows(|i| bin(spots[i]).increment());
            let is_last = Self::RESPREADS == 0 || respreads == Self::RESPREADS;
            let crowded = self.turn_counts_into_starts(tile, linear.is_exact(), is_last);
            if !crowded || is_last {
                break crowded;
            }
            tile.rows(|i| spots[i] = self.respread(tile, spots[i]));
            if is_lossy && respreads == 0 {
                // From here on the position counts too, which spreads equal keys.
                tile.rows(|i| spots[i] = proxy(spots[i], i));
                tile.rows(|i| words[i] = W::truncate(spots[i].into()));
            }
            respreads += 1;
            block.sync();
        };

        let mut slots = S::items(|i| bin(spots[i]).address());
        tile.rows(|i| slots[i] = bin(spots[i]).fetch_add(1));
        block.sync();
        let (staged, words) = (self.stage.words.cast(), tile.pad(words, |_| W::MAX));
        tile.rows(|i| staged.store(slots[i], words[i]));
        block.sync();

        if crowded && (V::STABLE || !self.crowds.thin_out(block, staged)) {
            return false;
        }
        if !linear.is_exact() {
            exchange::sort_bins(tile, staged);
        }
        true
    }

    /// Returns whether a bin that needs sorting is crowded, and for bare keys `lists` those that are.
    /// Starts and ends with a barrier.
    fn turn_counts_into_starts(self, tile: Tile<S>, bins_are_exact: bool, lists: bool) -> bool {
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
        let crowded = fullest > exchange::MAX_BIN && !bins_are_exact;
        if lists && !V::STABLE {
            self.list_crowds(block, crowded, start);
        }
        block.any(crowded)
    }

    /// Lists the crowded bins of each thread that has any, with a lane for each of its bins. They
    /// hold their starts, and the last stops at its `end`.
    fn list_crowds(self, block: Block<S>, crowded: bool, end: u32) {
        const { assert!(S::ITEMS <= 32) };
        let (mut owners, lane) = (warp::ballot(crowded), warp::lane());
        while owners != 0 {
            warp::sync();
            let owner = owners.ilog2();
            owners ^= 1 << owner;
            let starts = self.stage.words.skip((32 * block.warp() + owner) * S::ITEMS);
            let end = warp::shuffle(end, owner);
            let [start, end] =
                [lane, lane + 1].map(|bin| if bin < S::ITEMS { starts.load(bin) } else { end });
            if end - start > exchange::MAX_BIN {
                self.crowds.push(start..end);
            }
        }
    }

    /// Stretches each bin over as many bins as it holds words, and returns where `spot` lands.
    fn respread(self, tile: Tile<S>, spot: u32) -> u32 {
        let (starts, last) = (self.stage.words, tile.len - 1);
        let (bin, fraction) = ((spot >> Self::FRACTION).min(last), spot % (1 << Self::FRACTION));
        let (start, next) = (starts.load(bin), starts.load((bin + 1).min(last)));
        let end = if bin < last { next } else { tile.len };
        (start << Self::FRACTION) + fraction * (end - start)
    }
}
