//! Crowded bins in a keys-only sort. Such a bin often holds copies of one heavy key, and a few
//! outliers. Once the outliers are at its ends, a few exchanges sort it.

use core::ops::Range;

use super::exchange::MAX_BIN;
use crate::data::Word;
use crate::simt::{Arena, Block, Shape, Shared, strided, warp};

/// The crowded bins of a tile.
#[derive(Clone, Copy)]
pub struct CrowdedBins<K> {
    /// Their number, and then a word for each: its end in the high half, and its start in the low.
    list: Shared<u32>,
    /// Each warp's outliers.
    outliers: Shared<K>,
}

impl<K: Word> CrowdedBins<K> {
    /// Takes the memory, or almost none if the list is never used: shared memory comes out of L1.
    pub fn carve<S: Shape>(arena: &mut Arena, is_used: bool) -> Self {
        let [bins, outliers] =
            if is_used { [S::TILE / MAX_BIN, S::WARPS * MAX_BIN] } else { [0, 0] };
        Self { list: arena.take(1 + bins), outliers: arena.take(outliers) }
    }

    /// Empties the list. A barrier must follow.
    pub fn clear<S: Shape>(self, block: Block<S>) {
        block.cover(1).for_each(|_| self.list.store(0, 0));
    }

    /// Adds a bin. Any one thread may call this.
    pub fn push(self, slots: Range<u32>) {
        self.list.store(1 + self.list.counter(0).fetch_add(1), slots.end << 16 | slots.start);
    }

    /// Moves the outliers of each listed bin of `words` to its ends. Returns false if a bin has too
    /// many. Ends with a barrier.
    pub fn separate<S: Shape, W: Word>(self, block: Block<S>, words: Shared<W>) -> bool {
        let outliers = self.outliers.cast().skip(block.warp() * MAX_BIN);
        let failed = strided(block.warp(), self.list.load(0), S::WARPS).any(|number| {
            let bin = self.list.load(1 + number);
            let (start, end) = (bin & 0xffff, bin >> 16);
            !separate_in_warp(words.skip(start), end - start, outliers)
        });
        !block.any(failed)
    }
}

fn separate_in_warp<W: Word>(bin: Shared<W>, len: u32, outliers: Shared<W>) -> bool {
    let [first, middle, last] = [0, len / 2, len - 1].map(|slot| bin.load(slot));
    let (heavy, lane) = (if first == last { first } else { middle }, warp::lane());

    let mut count = 0;
    for row in strided(0, len, 32) {
        let word = if row + lane < len { bin.load(row + lane) } else { heavy };
        let is_outlier = word != heavy;
        let lanes = warp::ballot(is_outlier);
        let slot = count + warp::rank(lanes);
        count += lanes.count_ones();
        if count > MAX_BIN {
            return false;
        }
        if is_outlier {
            outliers.store(slot, word);
        }
    }
    warp::sync();
    let outlier = if lane < count { outliers.load(lane) } else { heavy };
    let (below, above) = (warp::ballot(outlier < heavy), warp::ballot(outlier > heavy));
    if outlier < heavy {
        bin.store(warp::rank(below), outlier);
    } else if outlier > heavy {
        bin.store(len - 1 - warp::rank(above), outlier);
    }
    strided(below.count_ones() + lane, len - above.count_ones(), 32)
        .for_each(|slot| bin.store(slot, heavy));
    warp::sync();
    true
}
