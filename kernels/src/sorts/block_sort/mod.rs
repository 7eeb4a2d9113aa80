//! Sorts one tile inside a block, for keys of any width.
//!
//! NoValue keys are sorted as their ordinals. Keys with values stay parked, and a 32-bit *proxy* is
//! sorted in the place of each: a window of its ordinal above its position. The position breaks
//! ties, which makes the sort stable. The window says where the key lies among the tile's others, so
//! it nearly always decides the order, and the few keys that it leaves tied are compared in full.
//!
//! Either way the fast path is a counting pass, in `bins`. A tile that is too skewed for it gets a
//! merge sort.

mod bins;
mod exchange;
mod few;
mod heavy;
mod ties;

use crate::collective::{Bounds, Ranked, Stage, Tile, merge_sort};
use crate::data::{KeyValueArrays, Order, Payload, SortArgs, Span, Spans, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, opaque};
use heavy::Crowds;

/// The parameters of [`BlockSort`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The keys.
    pub data: SortArgs,
    /// The parts of them to sort.
    pub spans: Spans,
}

/// The sort of one tile. As a kernel, it sorts spans of at most `S::TILE` keys.
#[derive(Clone, Copy)]
pub struct BlockSort<K, V, S> {
    /// Its shared memory, through which the keys must be loaded.
    pub stage: Stage<K, V, S>,
    crowds: Crowds<K>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for BlockSort<K, V, S> {
    name!(BlockSort<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { stage: Stage::carve(arena, 0), crowds: Crowds::carve::<S>(arena) }
    }

    fn run(self, block: Block<S>, Params { data, spans }: &Params) {
        let spans = spans.resolve();
        for number in block.jobs(spans.rows.count) {
            let Span { start, len } = spans.get(number, data.len.get() as u32);
            if len > 0 {
                let (tile, start) = (Tile::new(block, len), start.into());
                let keys = self.stage.load(tile, data.from, start, start);
                self.sort(tile, keys, &data.order, data.to, start);
                block.sync();
            }
        }
    }
}

impl<K: Word, V: Payload, S: Shape> BlockSort<K, V, S> {
    /// Enough that the position of a padding word is past any tile.
    const POSITION_BITS: u32 = S::TILE.ilog2() + 1;

    /// Sorts a tile that is not empty, and writes it to `to` from `start` on.
    pub fn sort(
        self,
        tile: Tile<S>,
        keys: S::Items<K>,
        order: &Order,
        to: KeyValueArrays,
        start: u64,
    ) {
        let stage = self.stage;
        let ordinals = order.ordinals::<K, S>(keys);
        let bounds = stage.block_scan.bounds(tile.block, tile.bounds(ordinals));
        if V::STABLE {
            let span_bits = (bounds.max - bounds.min).significant_bits();
            let is_lossy = span_bits > order.bits().start + 32 - Self::POSITION_BITS;
            self.sort_proxies(tile, ordinals, bounds, is_lossy, order);
            let mut to = to;
            // Where a proxy holds all of its key, that spares a scattered read.
            if !S::COMPACT
                && !is_lossy
                && order.bits().len() as u32 == K::BITS
                && !to.keys.is_null()
            {
                let offset =
                    |slot| K::truncate((stage.words.load(slot) >> Self::POSITION_BITS).into());
                tile.write(to.keys.cast().skip(start), |slot| order.key(bounds.min + offset(slot)));
                to.keys = Global::NULL;
            }
            return stage.store(tile, to, start, |slot| Self::position(stage.words.load(slot)));
        }

        let (staged, keys) = (stage.keys, to.keys.cast().skip(start));
        if bounds.max - bounds.min < K::truncate(few::VALUES.into()) {
            let least = opaque(bounds.min.low_u32());
            let values = S::items(|i| ordinals[i].low_u32().wrapping_sub(least));
            let key = |value: u32| order.key(bounds.min.wrapping_add(K::truncate(value.into())));
            return self.count_and_fill(tile, values, keys, key);
        }
        if !self.sort_by_bins(tile, ordinals, bounds, false) {
            let write = |slot, ordinal| staged.store(slot, ordinal);
            merge_sort(
                tile.block,
                self.stage.block_scan,
                tile.len,
                |slot| staged.load(slot),
                write,
            );
        }
        if order.is_identity() && !S::COMPACT && K::BITS > 32 {
            tile.write(keys, |slot| staged.load(slot));
        } else {
            tile.write(keys, |slot| order.key(staged.load(slot)));
        }
    }

    fn position(proxy: u32) -> u32 {
        proxy % (1 << Self::POSITION_BITS)
    }

    /// Leaves proxies in the stage's words, in the order of the keys that they stand for. They are
    /// lossy if the keys differ in more bits than fit above a position.
    fn sort_proxies(
        self,
        tile: Tile<S>,
        ordinals: S::Items<K>,
        bounds: Bounds<K>,
        is_lossy: bool,
        order: &Order,
    ) {
        let (Stage { words, keys, .. }, span) = (self.stage, bounds.max - bounds.min);
        let shift = span.significant_bits().saturating_sub(32).max(order.bits().start);
        let (scale, kept) = if is_lossy { (1, 0) } else { (1 << Self::POSITION_BITS, u32::MAX) };
        let word = |offset: K, position: u32| {
            (offset >> shift).low_u32().wrapping_mul(scale) | position & kept
        };
        let proxies = S::items(|i| word(ordinals[i].wrapping_sub(bounds.min), tile.position(i)));
        if span == K::ZERO {
            self.stage.park(tile, words, proxies);
            return tile.block.sync();
        }

        let ordinal = |proxy| order.ordinal(keys.load(Self::position(proxy).min(tile.len - 1)));
        let bounds = Bounds { min: 0, max: word(span, tile.len - 1) };
        let ascend = self.sort_by_bins(tile, proxies, bounds, is_lossy);
        if ascend && (!is_lossy || ties::settle(tile, words, Self::POSITION_BITS, ordinal)) {
            return;
        }
        if !is_lossy && !S::COMPACT {
            let write = |slot, proxy| words.store(slot, proxy);
            merge_sort(tile.block, self.stage.block_scan, tile.len, |slot| words.load(slot), write);
        } else {
            let read = |slot| {
                let proxy = words.load(slot);
                let (ordinal, position) = (ordinal(proxy), Self::position(proxy));
                Ranked { ordinal: if position < tile.len { ordinal } else { K::MAX }, position }
            };
            let write = |slot, Ranked { position, .. }| words.store(slot, position);
            merge_sort(tile.block, self.stage.block_scan, tile.len, read, write);
        }
    }
}
