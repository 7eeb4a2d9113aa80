//! Sorts one tile inside a block, for keys of any width.
//!
//! What is really sorted is always 32-bit words. A bare key that fits one is its own word. Any
//! other key stays parked, and a *proxy* stands in for it: a window of its ordinal above its
//! position. The position breaks ties, which makes the sort stable.
//!
//! The window starts at the highest bit in which the tile's keys differ, and so it nearly always
//! decides the order. The few keys that it leaves tied are compared in full. If they prove to be
//! many, the tile is sorted by every window in turn, from the lowest up.

mod exchange;
mod words;

use crate::collective::{Bounds, MAX_WAYS, Ranking, Stage, Tile};
use crate::data::{Columns, Transfer};
use crate::kernel::Kernel;
use crate::order::{Order, digit};
use crate::shape::Shape;
use crate::simt::{Arena, Block, Plain, Shared, opaque, strided};
use crate::word::{Payload, Word};

/// Rounds of exchanges among tied proxies before sorting by every window is the better bet.
const TIE_ROUNDS: u32 = 6;

/// The sort of one tile. As a kernel, it sorts a whole input of at most `S::TILE` keys.
#[derive(Clone, Copy)]
pub struct BlockSort<K, V, S> {
    /// Its shared memory, through which the keys must be loaded.
    pub stage: Stage<K, V, S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for BlockSort<K, V, S> {
    type Params = Transfer;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { stage: Stage::carve(arena, Self::BY_PROXY, Ranking::<S>::room(MAX_WAYS, true)) }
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
    const BY_PROXY: bool = V::STABLE || K::BITS > 32;
    const POSITION_BITS: u32 = S::TILE.next_power_of_two().ilog2();
    /// What a proxy has room for, and no more than two radix passes can sort.
    const WINDOW_BITS: u32 = {
        let (room, two_passes) = (32 - Self::POSITION_BITS, 2 * MAX_WAYS.ilog2());
        if room < two_passes { room } else { two_passes }
    };

    /// Sorts a tile that is not empty, and writes it to `to` from `start` on.
    pub fn sort(self, tile: Tile<S>, keys: S::Items<K>, order: &Order, to: Columns, start: u64) {
        let stage = self.stage;
        let ordinals = order.ordinals::<K, S>(keys);
        let Bounds { min, max } = stage.reducer.bounds(tile.block, tile.bounds(ordinals));

        if Self::BY_PROXY {
            self.sort_proxies(tile, ordinals, order, Bounds { min, max });
            stage.store(tile, to, start, |slot| Self::position(stage.words.load(slot)));
        } else {
            let offsets = S::items(|i| ordinals[i].wrapping_sub(min).low_u32());
            words::sort(stage, tile, offsets, (max - min).low_u32(), 0);
            let key = |offset: u32| order.key(min + K::truncate(offset.into()));
            tile.write(to.keys.cast().skip(start), |slot| key(stage.words.load(slot)));
        }
    }

    fn position(proxy: u32) -> u32 {
        proxy % (1 << Self::POSITION_BITS)
    }

    /// Leaves proxies in the stage's words, in the order of the keys that they stand for.
    fn sort_proxies(
        self,
        tile: Tile<S>,
        mut ordinals: S::Items<K>,
        order: &Order,
        bounds: Bounds<K>,
    ) {
        let span = bounds.max - bounds.min;
        let lowest = order.bits().start;
        let highest = span.significant_bits().saturating_sub(Self::WINDOW_BITS).max(lowest);
        let (mut shift, mut hopeful) = (highest, highest > lowest);
        loop {
            let tile = tile.afresh();
            let window =
                |ordinal: K| digit(ordinal.wrapping_sub(bounds.min), shift, Self::WINDOW_BITS);
            let proxies =
                S::items(|i| window(ordinals[i]) << Self::POSITION_BITS | tile.position(i));
            let top =
                if shift == highest { window(bounds.max) } else { (1 << Self::WINDOW_BITS) - 1 };
            let max = top << Self::POSITION_BITS | (tile.len - 1);
            words::sort(self.stage, tile, proxies, max, Self::POSITION_BITS);

            if shift == highest && (!hopeful || self.settle_ties(tile, order)) {
                return;
            }
            shift = if hopeful { lowest } else { (shift + Self::WINDOW_BITS).min(highest) };
            hopeful = false;
            if V::STABLE {
                self.follow_proxies(tile, self.stage.values);
            }
            let keys = self.follow_proxies(tile, self.stage.keys);
            ordinals = order.ordinals::<K, S>(keys);
        }
    }

    /// Orders neighbours with equal windows by their whole keys. Returns whether that is done.
    fn settle_ties(self, tile: Tile<S>, order: &Order) -> bool {
        const { assert!(S::ITEMS <= 32) };
        let (block, words) = (tile.block, self.stage.words);
        let first = opaque(block.thread() * S::ITEMS);

        // Bit `i` is set if slot `first + i` ties with the next.
        let mut ties = 0u32;
        if first < tile.len {
            let mut left = words.load(first);
            for i in 0..S::ITEMS {
                let right = words.load(if i + 1 < S::ITEMS {
                    first + i + 1
                } else {
                    (first + i + 1) % S::TILE
                });
                ties |= u32::from((left ^ right) >> Self::POSITION_BITS == 0) << i;
                left = right;
            }
            ties &= !u32::MAX.unbounded_shl(tile.len - 1 - first);
        }
        if !block.any(ties != 0) {
            return true;
        }

        let ordinal = |proxy| order.ordinal(self.stage.keys.load(Self::position(proxy)));
        let exchange = |parity: u32| {
            let (mut left_to_do, mut swapped) =
                (ties & 0x5555_5555 << ((first + parity) % 2), false);
            while left_to_do != 0 {
                let slot = first + left_to_do.trailing_zeros();
                left_to_do &= left_to_do - 1;
                let (left, right) = (words.load(slot), words.load(slot + 1));
                if ordinal(left) > ordinal(right) {
                    words.store(slot, right);
                    words.store(slot + 1, left);
                    swapped = true;
                }
            }
            swapped
        };
        // Once a step swaps nothing, the step before it has left nothing to swap either.
        for step in strided(0, 2 * TIE_ROUNDS, 1) {
            if !block.any(exchange(step)) && step > 0 {
                return true;
            }
        }
        false
    }

    /// Reorders a parked column as the proxies are ordered, and returns this thread's items.
    fn follow_proxies<T: Plain>(self, tile: Tile<S>, column: Shared<T>) -> S::Items<T> {
        let proxies = tile.pad(tile.map(|i| self.stage.words.load(tile.position(i))), |_| 0);
        let items = tile.map(|i| column.load(Self::position(proxies[i])));
        tile.block.sync();
        self.stage.park(tile, column, items);
        items
    }
}
