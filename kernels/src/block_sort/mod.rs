//! Sorts one tile inside a block, for keys of any width.
//!
//! Bare keys are sorted as their ordinals. Keys with values stay parked, and a 32-bit *proxy* is
//! sorted in the place of each: a window of its ordinal above its position. The position breaks
//! ties, which makes the sort stable. The window starts at the highest bit in which the tile's keys
//! differ, so it nearly always decides the order, and the few keys that it leaves tied are compared
//! in full.
//!
//! Either way the fast path is a counting pass, in `bins`. A tile that is too skewed for it gets a
//! merge sort.

mod bins;
mod exchange;
mod heavy;
pub(crate) mod merge;
mod ties;

use crate::collective::{Bounds, Stage, Tile};
use crate::data::{Columns, Transfer};
use crate::kernel::Kernel;
use crate::order::Order;
use crate::shape::Shape;
use crate::simt::{Arena, Block};
use crate::word::{Payload, Word};
use heavy::Crowds;

/// The sort of one tile. As a kernel, it sorts a whole input of at most `S::TILE` keys.
#[derive(Clone, Copy)]
pub struct BlockSort<K, V, S> {
    /// Its shared memory, through which the keys must be loaded.
    pub stage: Stage<K, V, S>,
    crowds: Crowds<K>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for BlockSort<K, V, S> {
    type Params = Transfer;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { stage: Stage::carve(arena, V::STABLE, 0), crowds: Crowds::carve::<S>(arena) }
    }

    fn run(self, block: Block<S>, data: &Transfer) {
        let tile = Tile::starting_at(block, 0, data.len.get());
        if tile.len > 0 {
            let keys = self.stage.load(tile, data.from, 0);
            self.sort(tile, keys, &data.order, data.to, 0);
        }
    }
}

impl<K: Word, V: Payload, S: Shape> BlockSort<K, V, S> {
    /// Enough that the position of a padding word is past any tile.
    const POSITION_BITS: u32 = S::TILE.ilog2() + 1;

    /// Sorts a tile that is not empty, and writes it to `to` from `start` on.
    pub fn sort(self, tile: Tile<S>, keys: S::Items<K>, order: &Order, to: Columns, start: u64) {
        let stage = self.stage;
        let ordinals = order.ordinals::<K, S>(keys);
        let bounds = stage.reducer.bounds(tile.block, tile.bounds(ordinals));
        if V::STABLE {
            self.sort_proxies(tile, ordinals, bounds, order);
            stage.store(tile, to, start, |slot| Self::position(stage.words.load(slot)));
            return;
        }

        let staged = stage.keys;
        if bounds.min == bounds.max {
            stage.park(tile, staged, ordinals);
            tile.block.sync();
        } else if !self.sort_by_bins(tile, ordinals, bounds) {
            merge::sort(
                tile,
                |slot| staged.load(slot),
                |slot, ordinal| staged.store(slot, ordinal),
            );
        }
        let keys = to.keys.cast().skip(start);
        if order.is_identity() && !S::COMPACT && K::BITS > 32 {
            tile.write(keys, |slot| staged.load(slot));
        } else {
            tile.write(keys, |slot| order.key(staged.load(slot)));
        }
    }

    fn position(proxy: u32) -> u32 {
        proxy % (1 << Self::POSITION_BITS)
    }

    /// Leaves proxies in the stage's words, in the order of the keys that they stand for.
    fn sort_proxies(self, tile: Tile<S>, ordinals: S::Items<K>, bounds: Bounds<K>, order: &Order) {
        let (Stage { words, keys, .. }, span, lowest) =
            (self.stage, bounds.max - bounds.min, order.bits().start);
        let shift = span.significant_bits().saturating_sub(32 - Self::POSITION_BITS).max(lowest);
        let proxy =
            |offset: K, position| (offset >> shift).low_u32() << Self::POSITION_BITS | position;
        let proxies = S::items(|i| proxy(ordinals[i].wrapping_sub(bounds.min), tile.position(i)));
        if span == K::ZERO {
            self.stage.park(tile, words, proxies);
            return tile.block.sync();
        }

        let ordinal = |proxy| order.ordinal(keys.load(Self::position(proxy).min(tile.len - 1)));
        let ascend =
            self.sort_by_bins(tile, proxies, Bounds { min: 0, max: proxy(span, tile.len - 1) });
        if ascend && (shift == lowest || ties::settle(tile, words, Self::POSITION_BITS, ordinal)) {
            return;
        }
        if shift == lowest && !S::COMPACT {
            merge::sort(tile, |slot| words.load(slot), |slot, proxy| words.store(slot, proxy));
        } else {
            let read = |slot| {
                let proxy = words.load(slot);
                let ordinal = ordinal(proxy);
                Ranked { ordinal: if proxy == u32::MAX { K::MAX } else { ordinal }, proxy }
            };
            merge::sort(tile, read, |slot, Ranked { proxy, .. }| words.store(slot, proxy));
        }
    }
}

/// A proxy, with the whole ordinal that it stands for.
#[derive(Clone, Copy, PartialEq)]
struct Ranked<K> {
    ordinal: K,
    proxy: u32,
}

impl<K: Word> PartialOrd for Ranked<K> {
    fn partial_cmp(&self, other: &Self) -> Option<core::cmp::Ordering> {
        Some((self.ordinal, self.proxy).cmp(&(other.ordinal, other.proxy)))
    }

    /// The same as a tuple's, without its branch.
    fn lt(&self, other: &Self) -> bool {
        (self.ordinal < other.ordinal)
            | (self.ordinal == other.ordinal) & (self.proxy < other.proxy)
    }
}
