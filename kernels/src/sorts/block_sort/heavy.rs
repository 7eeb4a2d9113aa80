//! Crowded bins of bare keys. Such a bin usually holds copies of one heavy key, and a few strays.
//! Moving the strays to its ends leaves nothing that a few exchanges cannot sort.

use core::ops::Range;

use super::exchange::MAX_BIN;
use crate::data::Word;
use crate::simt::{Arena, Block, Shape, Shared, strided, warp};

/// The crowded bins of a tile.
#[derive(Clone, Copy)]
pub struct Crowds<K> {
    /// Their number, and then each one's end above its start.
    list: Shared<u32>,
    /// Room for each warp's strays.
    strays: Shared<K>,
}

impl<K: Word> Crowds<K> {
    pub fn carve<S: Shape>(arena: &mut Arena) -> Self {
        Self { list: arena.take(1 + S::TILE / MAX_BIN), strays: arena.take(S::WARPS * MAX_BIN) }
    }

    /// Empties the list. A barrier must follow.
    pub fn clear<S: Shape>(self, block: Block<S>) {
        block.cover(1).for_each(|_| self.list.store(0, 0));
    }

    /// Adds a bin. Any one thread may call this.
    pub fn push(self, slots: Range<u32>) {
        self.list.store(1 + self.list.counter(0).fetch_add(1), slots.end << 16 | slots.start);
    }

    /// Tries to thin out each bin of `words`. Returns whether all could be. Ends with a barrier.
    pub fn thin_out<S: Shape, W: Word>(self, block: Block<S>, words: Shared<W>) -> bool {
        let strays = self.strays.cast().skip(block.warp() * MAX_BIN);
        let failed = strided(block.warp(), self.list.load(0), S::WARPS).any(|number| {
            let bin = self.list.load(1 + number);
            let (start, end) = (bin & 0xffff, bin >> 16);
            !thin_out_bin(words.skip(start), end - start, strays)
        });
        !block.any(failed)
    }
}

/// The work of one warp.
fn thin_out_bin<W: Word>(bin: Shared<W>, len: u32, strays: Shared<W>) -> bool {
    let [first, middle, last] = [0, len / 2, len - 1].map(|slot| bin.load(slot));
    let (heavy, lane) = (if first == last { first } else { middle }, warp::lane());

    let mut count = 0;
    for row in strided(0, len, 32) {
        let word = if row + lane < len { bin.load(row + lane) } else { heavy };
        let is_stray = word != heavy;
        let lanes = warp::ballot(is_stray);
        let slot = count + warp::rank(lanes);
        count += lanes.count_ones();
        if count > MAX_BIN {
            return false;
        }
        if is_stray {
            strays.store(slot, word);
        }
    }
    warp::sync();
    let stray = if lane < count { strays.load(lane) } else { heavy };
    let (below, above) = (warp::ballot(stray < heavy), warp::ballot(stray > heavy));
    if stray < heavy {
        bin.store(warp::rank(below), stray);
    } else if stray > heavy {
        bin.store(len - 1 - warp::rank(above), stray);
    }
    strided(below.count_ones() + lane, len - above.count_ones(), 32)
        .for_each(|slot| bin.store(slot, heavy));
    warp::sync();
    true
}
