//! A tile's keys and values in shared memory, between their load and their store.
//!
//! Only one array is ever reordered there. In a keys-only sort it is the keys. Otherwise the keys and
//! the values stay *parked* in input order, and 32-bit words that hold their positions are reordered.

use core::ops::Range;

use super::{BlockScan, Ranking, Tile, restore_order};
use crate::data::{KeyValueArrays, Payload, SortArgs, Word};
use crate::simt::{Arena, Plain, Shape, Shared, opaque};

/// A word that stands for a parked key, with its digit in the high half and its position in the low
/// half. Tags ascend exactly when the tile is stably ordered by digit.
pub struct Tag;

impl Tag {
    /// The tag of the key at `position`.
    pub fn of(digit: u32, position: u32) -> u32 {
        digit << 16 | position
    }

    /// A tag's digit.
    pub fn digit(tag: u32) -> u32 {
        tag >> 16
    }

    /// A tag's position.
    pub fn position(tag: u32) -> u32 {
        tag & 0xffff
    }
}

/// The shared memory of one tile.
#[derive(Clone, Copy)]
pub struct Stage<K, V, S> {
    /// The words that are reordered. Before they are written, this memory holds counters and tables.
    pub words: Shared<u32>,
    /// The keys. Unless they are parked, this is the same memory as `words`.
    pub keys: Shared<K>,
    /// The parked values.
    pub values: Shared<V>,
    /// The temporary storage of the block scan.
    pub block_scan: BlockScan<S>,
}

impl<K: Word, V: Payload, S: Shape> Stage<K, V, S> {
    /// Takes the memory, and makes `words` at least `counters` long.
    pub fn carve(arena: &mut Arena, counters: u32) -> Self {
        let block_scan = BlockScan::carve(arena);
        let key_words = if V::STABLE { 0 } else { S::TILE * K::BITS.div_ceil(32) };
        let words = arena.take::<u32>(S::TILE.max(counters).max(key_words));
        let keys = if V::STABLE { arena.take(S::TILE) } else { words.cast() };
        Self { words, keys, values: arena.take(S::TILE), block_scan }
    }

    /// Reads the tile that starts at `start`, parks it unless the sort is keys-only, and returns the
    /// keys. Generated indices count from `origin`. Unused items are copies of others. No barrier.
    pub fn load(self, tile: Tile<S>, from: KeyValueArrays, start: u64, origin: u64) -> S::Items<K> {
        // Packed values come first, while the keys do not yet occupy registers.
        if let Some(values) = from.packed_values::<V>().filter(|_| tile.warp_is_busy()) {
            let tile = tile.afresh();
            let position = |i| tile.position(i);
            values.skip(start).load(self.values, (S::ITEMS, tile.len), position, position);
        }
        let keys = tile.read(from.keys.cast(), start);
        if V::STABLE && from.values.is_null() {
            let indices = S::items(|i| V::from_index(tile.index(start - origin, i)));
            self.park(tile, self.values, indices);
        } else if from.values_are_words::<V>() {
            self.park(tile, self.values, tile.read(from.values.cast(), start));
        }
        self.park_keys(tile, keys)
    }

    /// Like [`load`](Self::load), for the elements at `indices`.
    pub fn gather(
        self,
        tile: Tile<S>,
        from: KeyValueArrays,
        indices: S::Items<u32>,
    ) -> S::Items<K> {
        if let Some(values) = from.packed_values::<V>().filter(|_| tile.warp_is_busy()) {
            let tile = tile.afresh();
            self.park(tile, self.values, S::items(|i| V::from_index(indices[i].into())));
            self.park(tile, self.keys, S::items(|i| from.keys.cast().load(indices[i])));
            values.gather(self.values, S::ITEMS, |i| tile.position(i));
            // Reading the keys back keeps them out of the registers during the loop over values.
            return S::items(|i| self.keys.load(tile.position(i)));
        }
        let keys = tile.map(|i| from.keys.cast().load(indices[i]));
        if from.values_are_words::<V>() {
            self.park(tile, self.values, tile.map(|i| from.values.cast().load(indices[i])));
        }
        self.park_keys(tile, keys)
    }

    fn park_keys(self, tile: Tile<S>, keys: S::Items<K>) -> S::Items<K> {
        if V::STABLE {
            self.park(tile, self.keys, keys);
        }
        keys
    }

    /// Puts each item at its position in `array`.
    pub fn park<T: Plain>(self, tile: Tile<S>, array: Shared<T>, items: S::Items<T>) {
        tile.rows(|i| array.store(tile.position(i), items[i]));
    }

    /// A ranking that keeps its counters in `words`.
    pub fn ranking(self, tile: Tile<S>, buckets: u32, stable: bool) -> Ranking<S> {
        Ranking { tile, radix: buckets, stable, counters: self.words, block_scan: self.block_scan }
    }

    /// Stages the [`Tag`]s of parked keys in stable order of their digits. See [`Ranking::slots`].
    pub fn order_tags(
        self,
        tile: Tile<S>,
        buckets: u32,
        digits: S::Items<u32>,
        on_run: impl FnMut(u32, Range<u32>),
    ) {
        let slots = self.ranking(tile, buckets, true).slots(digits, on_run);
        tile.rows(|i| self.words.store(slots[i], Tag::of(digits[i], tile.position(i))));
        restore_order(tile, self.words, |tag| tag);
    }

    /// Writes the parked elements to `to`, from `start` on. Slot `s` takes the one at
    /// `position(s)`. No barrier.
    pub fn store(
        self,
        tile: Tile<S>,
        to: KeyValueArrays,
        start: u64,
        position: impl Fn(u32) -> u32,
    ) {
        if !to.keys.is_null() {
            tile.write(to.keys.cast().skip(start), |slot| self.keys.load(position(slot)));
        }
        if to.values_are_words::<V>() {
            tile.write(to.values.cast().skip(start), |slot| self.values.load(position(slot)));
        } else {
            self.store_packed(tile, to, |slot| (position(slot), start + u64::from(slot)));
        }
    }

    /// Like [`store`](Self::store), for any [`SortArgs::wide_indices`]. Every write of final results
    /// must call this too.
    pub fn store_wide_indices(
        self,
        tile: Tile<S>,
        data: &SortArgs,
        start: u64,
        position: impl Fn(u32) -> u32,
    ) {
        if data.widens::<V>() {
            tile.write(data.wide_indices.skip(start), |slot| self.wide_index(position(slot)));
        }
    }

    fn wide_index(self, position: u32) -> u64 {
        self.values.cast::<u32>().load(position).into()
    }

    /// Writes the parked elements to the output of `data`, in the order of their staged [`Tag`]s. The
    /// one in slot `s` goes to `offsets[its digit] + s`, wrapping. No barrier.
    pub fn scatter(self, tile: Tile<S>, data: &SortArgs, offsets: Shared<u64>) {
        let (to, tags) = (data.to, tile.map(|i| self.words.load(tile.position(i))));
        let target = |i| offsets.load(Tag::digit(tags[i])).wrapping_add(tile.position(i).into());
        if !to.keys.is_null() {
            tile.each(|i| to.keys.cast().store(target(i), self.keys.load(Tag::position(tags[i]))));
        }
        if to.values_are_words::<V>() {
            tile.each(|i| {
                to.values.cast().store(target(i), self.values.load(Tag::position(tags[i])))
            });
        } else if data.widens::<V>() {
            tile.each(|i| {
                data.wide_indices.store(target(i), self.wide_index(Tag::position(tags[i])))
            });
        } else {
            self.store_packed(tile, to, |slot| {
                let tag = self.words.load(slot);
                (Tag::position(tag), offsets.load(Tag::digit(tag)).wrapping_add(slot.into()))
            });
        }
    }

    /// Writes the values if `to` has packed ones. `route` gives a slot's position and its index there.
    fn store_packed(self, tile: Tile<S>, to: KeyValueArrays, route: impl Fn(u32) -> (u32, u64)) {
        if let Some(values) = to.packed_values::<V>() {
            let threads = (opaque(tile.block.thread()), S::THREADS);
            values.store(threads, self.values, tile.len, |slot| Some(route(slot)));
        }
    }
}
