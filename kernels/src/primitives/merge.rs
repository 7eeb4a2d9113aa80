//! Merges two sorted arrays by merge path.
//!
//! [`Merge`] runs twice. The first launch finds the *cut* of each tile of the output: how many keys of
//! the first array precede that tile. The second merges each tile in shared memory.

use core::marker::PhantomData;

use crate::collective::{Tile, merge_cut};
use crate::data::{Canonical, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, opaque};

/// The two inputs and the output of a merge, for its keys or for its values.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Arrays {
    /// The input whose elements come first on ties.
    pub a: Global,
    /// The other input.
    pub b: Global,
    /// The output.
    pub to: Global,
}

/// The parameters of [`Merge`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The order that both inputs are in.
    pub order: Order,
    /// The form in which keys are compared.
    pub canonical: Canonical,
    /// The keys.
    pub keys: Arrays,
    /// The length of the first input.
    pub a_len: u64,
    /// The length of the output, which is not zero.
    pub len: u64,
    /// The values.
    pub values: Arrays,
    /// Values are copied in units. This is the base-2 logarithm of a unit's size in bytes.
    pub unit_log: u32,
    /// The units in a value: at most 2^16, and zero if there are no values.
    pub units: u32,
    /// The cut of each tile but the first.
    pub cuts: Global<u64>,
    /// Whether this is the first launch, which has a thread for each cut.
    pub finds_cuts: bool,
}

impl Params {
    /// How many keys of the first input are among the first `taken` of the output. Even if the
    /// inputs are not sorted, both have enough keys for the answer.
    fn find_cut<K: Word>(&self, taken: u64) -> u64 {
        let ordinal = |array: Global, index| {
            self.order.ordinal(self.canonical.key(array.cast::<K>().load(index)))
        };
        let less = |b, a| ordinal(self.keys.b, b - self.a_len) < ordinal(self.keys.a, a);
        merge_cut([0, self.a_len, self.len], taken, less)
    }
}

/// The inputs of one tile. Its slots hold `from_a` elements of the first input, and then the second's.
#[derive(Clone, Copy)]
struct Sources {
    a_start: u64,
    b_start: u64,
    from_a: u32,
}

impl Sources {
    fn of<S: Shape>(tile: Tile<S>, start: u64, params: &Params) -> Self {
        let (number, is_last) = (tile.block.index(), start + u64::from(tile.len) == params.len);
        let a_start = if number == 0 { 0 } else { params.cuts.load(number - 1) };
        let a_end = if is_last { params.a_len } else { params.cuts.load(number) };
        // Unsorted inputs can give cuts that decrease, or that are more than a tile apart.
        let from_a = a_end.saturating_sub(a_start).min(tile.len.into()) as u32;
        Self { a_start, b_start: start - a_start, from_a }
    }

    /// The address of the element in `slot`, if each element is `units` of `U`.
    fn locate<U>(self, arrays: Arrays, units: u32, slot: u32) -> Global<U> {
        let skip = |array: Global, start: u64| array.cast::<U>().skip(start * u64::from(units));
        let (a, b) = (skip(arrays.a, self.a_start), skip(arrays.b, self.b_start));
        let (array, index) = if slot < self.from_a { (a, slot) } else { (b, slot - self.from_a) };
        array.skip(index * units)
    }
}

/// Merges one tile in each block. An odd number of items avoids bank conflicts.
pub struct Merge<K, S> {
    /// The tile's keys: first by slot, and then in their merged order.
    keys: Shared<K>,
    /// The slot that each merged key came from.
    slots: Shared<u16>,
    shape: PhantomData<S>,
}

impl<K: Word, S: Shape> Kernel for Merge<K, S> {
    name!(Merge<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { keys: arena.take(S::TILE), slots: arena.take(S::TILE), shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        if params.finds_cuts {
            let cut = u64::from(block.index() * S::THREADS + block.thread());
            let taken = (cut + 1) * u64::from(S::TILE);
            if taken < params.len {
                params.cuts.store(cut, params.find_cut::<K>(taken));
            }
            return;
        }
        let (tile, start) = Tile::numbered(block, block.index(), params.len);
        let sources = Sources::of(tile, start, params);
        let slot = |i| tile.position(i).min(tile.len - 1);
        let loaded = S::items(|i| sources.locate::<K>(params.keys, 1, slot(i)).load(0u32));
        (0..S::ITEMS).for_each(|i| self.keys.store(tile.position(i), loaded[i]));
        block.sync();

        let first = opaque(block.thread() * S::ITEMS);
        let (Params { order, canonical, .. }, ends) = (params, [sources.from_a, tile.len]);
        let merged = if matches!(K::BITS, 16..=64) && !canonical.is_identity() {
            self.merge_items(ends, first, |key| order.ordinal(canonical.float(key)))
        } else if order.is_identity() {
            self.merge_items(ends, first, |key| key)
        } else {
            self.merge_items(ends, first, |key| order.ordinal(key))
        };
        block.sync();
        (0..S::ITEMS).for_each(|i| self.keys.store(first + i, merged[i]));
        block.sync();
        tile.write(params.keys.to.cast::<K>().skip(start), |at| self.keys.load(at));
        if params.units > 0 {
            with_unit!(params.unit_log, U => self.copy_values::<U>(tile, start, sources, params));
        }
    }
}

impl<K: Word, S: Shape> Merge<K, S> {
    /// Returns the merged keys from position `first` on, and notes their slots.
    fn merge_items(
        &self,
        [middle, end]: [u32; 2],
        first: u32,
        ordinal: impl Fn(K) -> K,
    ) -> S::Items<K> {
        let key = |slot: u32| self.keys.load(slot.min(end - 1));
        let less = |a: K, b: K| ordinal(a) < ordinal(b);
        let taken = first.min(end);
        let mut left = merge_cut([0, middle, end], taken, |a, b| less(key(a), key(b)));
        let mut right = middle + taken - left;
        let (mut left_key, mut right_key) = (key(left), key(right));
        S::items(|i| {
            let is_right = (right < end) & ((left >= middle) | less(right_key, left_key));
            let (slot, merged) = if is_right { (right, right_key) } else { (left, left_key) };
            self.slots.store(first + i, slot as u16);
            let next = key(slot + 1);
            (left, left_key) = if is_right { (left, left_key) } else { (slot + 1, next) };
            (right, right_key) = if is_right { (slot + 1, next) } else { (right, right_key) };
            merged
        })
    }

    fn copy_values<U: Word>(&self, tile: Tile<S>, start: u64, sources: Sources, params: &Params) {
        let Params { values, units, .. } = *params;
        let to = values.to.cast::<U>().skip(start * u64::from(units));
        let read = |at| {
            let (position, unit) = if units == 1 { (at, 0) } else { (at / units, at % units) };
            sources.locate::<U>(values, units, self.slots.load(position).into()).load(unit)
        };
        let write = |at, unit| to.store(at, unit);
        tile.block.copy_batched::<8, _>(tile.len * units, to.skew(), read, write);
    }
}
