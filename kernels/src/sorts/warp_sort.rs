//! Sorts short spans, many to a warp, by a sorting network.
//!
//! Each span gets a *group* of the warp's slots. The group's size is a power of two, and its unused
//! slots hold the greatest key.
//! A thread sorts its own consecutive slots, and bitonic merges across lanes do the rest.

use core::marker::PhantomData;

use crate::collective::{PackedValues, Ranked, network};
use crate::data::{Payload, SortArgs, Span, Spans, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared, opaque, strided, warp};

/// The parameters of [`WarpSort`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The keys.
    pub data: SortArgs,
    /// The spans of the first class of length. In a list, those of the other classes follow.
    pub spans: Spans,
    /// The base-2 logarithm of the first class's group size, which doubles with each further class.
    pub first_log: u32,
    /// The number of blocks for each class.
    pub blocks: u32,
}

/// The index of a slot that holds padding.
const UNUSED: u32 = u32::MAX;

/// Sorts spans of up to `32 * S::ITEMS` keys, which must be a power of two.
pub struct WarpSort<K, V, S> {
    keys: Shared<K>,
    values: Shared<V>,
    /// For each slot, the place of the key that belongs there.
    order: Shared<u16>,
    shape: PhantomData<S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for WarpSort<K, V, S> {
    name!(WarpSort<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let places = Self::place(S::TILE);
        let order = arena.take(if V::STABLE { places } else { 0 });
        Self { keys: arena.take(places), values: arena.take(places), order, shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (class, member) = (block.index() / params.blocks, block.index() % params.blocks);
        let spans = Spans { part: params.spans.part.skip(class), ..params.spans }.resolve();
        let (data, log) = (&params.data, params.first_log + class);
        let (len, at_once) = (data.len.get() as u32, (32 * S::ITEMS) >> log);
        // The network would take as long on padding as on keys.
        if len == 0 {
            return;
        }

        let warp = member * S::WARPS + block.warp();
        for first in strided(warp * at_once, spans.rows.count, params.blocks * S::WARPS * at_once) {
            let index = |span: Span, slot: u32| match slot & !(u32::MAX << log) {
                offset if offset < span.len => span.start + offset,
                _ => UNUSED,
            };
            // The index of the key in each of this lane's slots, which are striped.
            let indices = || {
                let lane = opaque(warp::lane());
                spans.map::<S, _>(
                    len,
                    |i| first + ((32 * i + lane) >> log),
                    |i, span| index(span, 32 * i + lane),
                )
            };
            self.load(block, data, indices(), log);
            self.sort(block, data, log);
            self.store(block, data, indices());
            if let Some(values) = data.to.packed_values::<V>() {
                let slots = (spans.rows.count - first).min(at_once) << log;
                self.store_packed(block, values, slots, |slot| {
                    index(spans.get(first + (slot >> log), len), slot)
                });
            }
            warp::sync();
        }
    }
}

impl<K: Word, V: Payload, S: Shape> WarpSort<K, V, S> {
    /// A slot's *place* in shared memory. Padding after each thread's slots avoids bank conflicts.
    fn place(slot: u32) -> u32 {
        slot + slot / S::ITEMS
    }

    /// The place of this lane's slot in each row of 32.
    fn striped(block: Block<S>) -> S::Items<u32> {
        let first = opaque(Self::place(block.warp() * 32 * S::ITEMS + warp::lane()));
        S::items(|i| first + Self::place(32 * i))
    }

    fn load(&self, block: Block<S>, data: &SortArgs, indices: S::Items<u32>, log: u32) {
        let (from, places, greatest) = (data.from, Self::striped(block), data.order.last_key());
        let is_used = |i| indices[i] != UNUSED;
        let keys =
            S::items(|i| if is_used(i) { from.keys.cast().load(indices[i]) } else { greatest });
        (0..S::ITEMS).for_each(|i| self.keys.store(places[i], keys[i]));
        let values = match from.values_are_words::<V>() {
            true => S::items(|i| {
                if is_used(i) { from.values.cast().load(indices[i]) } else { V::default() }
            }),
            // A generated index is the slot within its group. A packed value is fetched by its index.
            false => S::items(|i| match from.values.is_null() {
                true => V::from_index(((32 * i + warp::lane()) % (1 << log)).into()),
                false => V::from_index(indices[i].into()),
            }),
        };
        (0..S::ITEMS).for_each(|i| self.values.store(places[i], values[i]));
        if let Some(values) = from.packed_values::<V>() {
            values.gather(self.values, S::ITEMS, |i| places[0] + Self::place(32 * i));
        }
        warp::sync();
    }

    fn sort(&self, block: Block<S>, data: &SortArgs, log: u32) {
        let first = opaque(Self::place(block.thread() * S::ITEMS));
        let ordinals = data.order.ordinals::<K, S>(S::items(|i| self.keys.load(first + i)));
        let write = |i, ordinal, position: u32| match V::STABLE {
            true => self.order.store(first + i, position as u16),
            false => self.keys.store(first + i, data.order.key(ordinal)),
        };
        let position = |i| if V::STABLE { first + i } else { 0 };
        if K::BITS <= 16 {
            // A narrow ordinal shares a word with its position, which halves the work of an exchange.
            let word = |i| ordinals[i].low_u32() << 16 | position(i);
            let items = S::items(|i| Ranked { ordinal: word(i), position: 0 });
            let items = Self::sort_groups::<u32>(items, log);
            let words = S::items(|i| items[i].ordinal);
            (0..S::ITEMS).for_each(|i| write(i, K::truncate((words[i] >> 16).into()), words[i]));
        } else {
            let items = S::items(|i| Ranked { ordinal: ordinals[i], position: position(i) });
            let items = Self::sort_groups::<K>(items, log);
            (0..S::ITEMS).for_each(|i| write(i, items[i].ordinal, items[i].position));
        }
        warp::sync();
    }

    /// Sorts each group of `1 << log` consecutive slots.
    fn sort_groups<W: Word>(mut items: S::Items<Ranked<W>>, log: u32) -> S::Items<Ranked<W>> {
        network::sort_groups::<S, _>(&mut items, 1 << log);
        for level in strided(0, log.saturating_sub(S::ITEMS.ilog2()), 1) {
            // A bitonic merge starts by comparing one run with the reverse of the other.
            let theirs = S::items(|i| Self::partner(items[S::ITEMS - 1 - i], (2 << level) - 1));
            Self::keep(&mut items, 1 << level, |i, _| theirs[i]);
            for step in strided(1, level + 1, 1) {
                let distance = 1 << (level - step);
                Self::keep(&mut items, distance, |_, mine| Self::partner(mine, distance));
            }
            network::bitonic_merge::<S, _>(&mut items);
        }
        items
    }

    /// The item of the lane whose index differs in the bits of `mask`.
    fn partner<W: Word>(Ranked { ordinal, position }: Ranked<W>, mask: u32) -> Ranked<W> {
        let shuffle = |part| warp::shuffle_xor(part, mask);
        let position = if V::STABLE && K::BITS > 16 { shuffle(position) } else { 0 };
        Ranked { ordinal: ordinal.shuffled(shuffle), position }
    }

    /// Compares each item with its `rival`. Lanes that have `bit` set keep the greater, and the others
    /// keep the lesser.
    fn keep<W: Word>(
        items: &mut S::Items<Ranked<W>>,
        bit: u32,
        rival: impl Fn(u32, Ranked<W>) -> Ranked<W>,
    ) {
        let wants_lesser = warp::lane() & bit == 0;
        for i in 0..S::ITEMS {
            let rival = rival(i, items[i]);
            items[i] = if (rival < items[i]) == wants_lesser { rival } else { items[i] };
        }
    }

    fn store(&self, block: Block<S>, data: &SortArgs, indices: S::Items<u32>) {
        let (to, places) = (data.to, Self::striped(block));
        let sources =
            S::items(|i| if V::STABLE { self.order.load(places[i]).into() } else { places[i] });
        let used = || (0..S::ITEMS).filter(|&i| indices[i] != UNUSED);
        if !to.keys.is_null() {
            let keys = S::items(|i| self.keys.load(sources[i]));
            used().for_each(|i| to.keys.cast().store(indices[i], keys[i]));
        }
        if to.values_are_words::<V>() {
            let values = S::items(|i| self.values.load(sources[i]));
            used().for_each(|i| to.values.cast().store(indices[i], values[i]));
        } else if data.widens::<V>() {
            let values = S::items(|i| self.values.cast::<u32>().load(sources[i]));
            used().for_each(|i| data.wide_indices.store(indices[i], values[i].into()));
        }
    }

    /// Writes the values of the warp's first `slots`, each to `index(slot)`.
    fn store_packed(
        &self,
        block: Block<S>,
        to: PackedValues,
        slots: u32,
        index: impl Fn(u32) -> u32,
    ) {
        to.store((opaque(warp::lane()), 32), self.values, slots, |slot| {
            let source = self.order.load(Self::place(block.warp() * 32 * S::ITEMS + slot));
            Some(index(slot))
                .filter(|&index| index != UNUSED)
                .map(|index| (source.into(), index.into()))
        });
    }
}
