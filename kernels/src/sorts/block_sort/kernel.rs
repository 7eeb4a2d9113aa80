//! The block sort's entry points, and its choice of method.

use super::bins::{Bins, Outcome, position_bits};
use super::groups::Groups;
use super::{few, ties};
use crate::collective::{Bounds, Ranked, Stage, Tile, merge_sort};
use crate::data::{Payload, SortArgs, SortOrder, Span, Spans, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, opaque};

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
    bins: Bins<K, V, S>,
    groups: Groups,
}

impl<K: Word, V: Payload, S: Shape> Kernel for BlockSort<K, V, S> {
    name!(BlockSort<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let stage = Stage::carve(arena, 0);
        let (bins, groups) = (Bins::carve(arena, stage), Groups::carve::<S>(arena));
        Self { stage, bins, groups }
    }

    fn run(self, block: Block<S>, Params { data, spans }: &Params) {
        let spans = spans.resolve();
        for number in block.jobs(spans.rows.count) {
            let Span { start, len } = spans.get(number, data.len.get() as u32);
            if len > 0 {
                let (tile, start) = (Tile::new(block, len), start.into());
                let keys = self.stage.load(tile, data.from, start, start);
                self.sort(tile, keys, data, start);
                block.sync();
            }
        }
    }
}

impl<K: Word, V: Payload, S: Shape> BlockSort<K, V, S> {
    const POSITION_BITS: u32 = position_bits::<S>();

    /// Sorts a tile that is not empty, and writes it to the output of `data` from `start` on.
    pub fn sort(self, tile: Tile<S>, keys: S::Items<K>, data: &SortArgs, start: u64) {
        let ordinals = data.order.for_values::<V>().ordinals::<K, S>(keys);
        let bounds = self.stage.block_scan.bounds(tile.block, tile.bounds(ordinals));
        match V::STABLE {
            true => self.sort_pairs(tile, (ordinals, bounds), data, start),
            false => self.sort_keys(tile, (ordinals, bounds), data, start),
        }
    }

    fn sort_keys(
        self,
        tile: Tile<S>,
        (ordinals, bounds): (S::Items<K>, Bounds<K>),
        SortArgs { order, to, .. }: &SortArgs,
        start: u64,
    ) {
        let (staged, keys) = (self.stage.keys, to.keys.cast().skip(start));
        if bounds.max - bounds.min < K::truncate(few::VALUES.into()) {
            let least = opaque(bounds.min.low_u32());
            let values = S::items(|i| ordinals[i].low_u32().wrapping_sub(least));
            let key = |value: u32| order.key(bounds.min.wrapping_add(K::truncate(value.into())));
            return few::count_and_fill(tile, self.stage.words, values, keys, key);
        }
        if self.bins.sort(tile, ordinals, bounds, false) == Outcome::OnlyBinned {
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

    fn sort_pairs(
        self,
        tile: Tile<S>,
        (ordinals, bounds): (S::Items<K>, Bounds<K>),
        data @ &SortArgs { ref order, mut to, .. }: &SortArgs,
        start: u64,
    ) {
        let (Stage { words, keys, .. }, span) = (self.stage, bounds.max - bounds.min);
        // Proxies are lossy if the keys differ in more bits than fit above a position.
        let is_lossy = span.significant_bits() > order.bits().start + 32 - Self::POSITION_BITS;
        let outcome = self.sort_proxies(tile, (ordinals, bounds), is_lossy, order);
        let ordinal = |proxy| order.ordinal(keys.load(Self::position(proxy).min(tile.len - 1)));
        let is_sorted = outcome != Outcome::OnlyBinned
            && (!is_lossy || ties::settle(tile, words, Self::POSITION_BITS, ordinal));

        if !is_sorted && outcome == Outcome::Sorted {
            let (tile, leading) = (tile.afresh(), |slot| words.load(slot) >> Self::POSITION_BITS);
            self.groups.flag_where(tile, |slot| leading(slot - 1) != leading(slot));
            self.groups.sort_parked(tile, self.stage, order, Self::position);
            if !to.keys.is_null() {
                tile.write(to.keys.cast().skip(start), |slot| keys.load(slot));
            }
            to.keys = Global::NULL;
        } else if !is_sorted {
            self.merge_proxies(tile, is_lossy, ordinal);
        } else if !S::COMPACT && !is_lossy && order.is_invertible::<K>() && !to.keys.is_null() {
            // A proxy holds all of its key, which saves a scattered read of the parked one.
            let offset = |slot| K::truncate((words.load(slot) >> Self::POSITION_BITS).into());
            tile.write(to.keys.cast().skip(start), |slot| order.key(bounds.min + offset(slot)));
            to.keys = Global::NULL;
        }
        self.stage.store(tile, to, start, |slot| Self::position(words.load(slot)));
        self.stage.store_wide_indices(tile, data, start, |slot| Self::position(words.load(slot)));
    }

    fn position(proxy: u32) -> u32 {
        proxy % (1 << Self::POSITION_BITS)
    }

    /// Sorts the proxies in the stage's words by the keys that they stand for. Ends with a barrier.
    fn merge_proxies(self, tile: Tile<S>, is_lossy: bool, ordinal: impl Fn(u32) -> K) {
        let (Stage { words, block_scan, .. }, block) = (self.stage, tile.block);
        if !is_lossy && !S::COMPACT {
            let write = |slot, proxy| words.store(slot, proxy);
            return merge_sort(block, block_scan, tile.len, |slot| words.load(slot), write);
        }
        let read = |slot| {
            let proxy = words.load(slot);
            let (ordinal, position) = (ordinal(proxy), Self::position(proxy));
            Ranked { ordinal: if position < tile.len { ordinal } else { K::MAX }, position }
        };
        let write = |slot, Ranked { position, .. }| words.store(slot, position);
        merge_sort(block, block_scan, tile.len, read, write);
    }

    /// Leaves proxies in the stage's words. Ends with a barrier.
    fn sort_proxies(
        self,
        tile: Tile<S>,
        (ordinals, bounds): (S::Items<K>, Bounds<K>),
        is_lossy: bool,
        order: &SortOrder,
    ) -> Outcome {
        let span = bounds.max - bounds.min;
        let shift = span.significant_bits().saturating_sub(32).max(order.bits().start);
        let (scale, kept) = if is_lossy { (1, 0) } else { (1 << Self::POSITION_BITS, u32::MAX) };
        let word = |offset: K, position: u32| {
            (offset >> shift).low_u32().wrapping_mul(scale) | position & kept
        };
        let proxies = S::items(|i| word(ordinals[i].wrapping_sub(bounds.min), tile.position(i)));
        if span == K::ZERO {
            self.stage.park(tile, self.stage.words, proxies);
            tile.block.sync();
            return Outcome::Sorted;
        }
        self.bins.sort(tile, proxies, Bounds { min: 0, max: word(span, tile.len - 1) }, is_lossy)
    }
}
