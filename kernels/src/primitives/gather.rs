//! Copies elements of any size: in order, from indices or to indices.

use core::marker::PhantomData;

use crate::data::{Fault, Faults, Flags, Integers, Len, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// An array whose elements are copied in *units* of the kernel's word type.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided {
    /// The first element. If a source is null, each element's index is copied in its place.
    pub array: Global,
    /// Units from one element to the next.
    pub stride: u32,
}

/// Which elements are copied, and between which places.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lookup {
    /// The indices. If there are none, each element keeps its index.
    pub indices: Integers,
    /// Whether the indices point into the destination, and not into the source.
    pub scatters: bool,
    /// The length of that array. An index that is not below it is reported, and skipped.
    pub bound: u64,
    /// If there are flags, an element whose flag is not set is skipped.
    pub flags: Flags,
    /// Where to report an index that is out of range.
    pub faults: Faults,
}

impl Lookup {
    /// Each element keeps its index.
    pub const IN_ORDER: Self = Self::trusted(Integers::NONE);

    /// A gather by indices that are known to be in range.
    pub const fn trusted(indices: Integers) -> Self {
        Self { indices, scatters: false, bound: u64::MAX, flags: Flags::NONE, faults: Faults::NONE }
    }
}

/// The parameters of [`Gather`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// What is read.
    pub from: Strided,
    /// What is written.
    pub to: Strided,
    /// The elements to copy.
    pub len: Len,
    /// Units to copy of each element: below 2^31.
    pub units: u32,
    /// Where each element comes from or goes.
    pub lookup: Lookup,
}

/// Copies tiles of units.
pub struct Gather<U, S>(PhantomData<(U, S)>);

impl<U: Word, S: Shape> Kernel for Gather<U, S> {
    name!(Gather<U: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let len = params.len.get();
        for number in block.jobs((len * u64::from(params.units)).div_ceil(S::TILE.into()) as u32) {
            let first = u64::from(number) * u64::from(S::TILE);
            Self::copy(params, len, Self::places(block, first, params.units));
        }
    }
}

impl<U: Word, S: Shape> Gather<U, S> {
    /// The element of each item and its unit there, in the tile that starts at unit `first`.
    fn places(block: Block<S>, first: u64, units: u32) -> S::Items<(u64, u32)> {
        let offset = |i| i * S::THREADS + block.thread();
        if units == 1 {
            return S::items(|i| (first + u64::from(offset(i)), 0));
        }
        // One 64-bit division for the tile leaves only 32-bit divisions for the items.
        let (element, unit) = (first / u64::from(units), (first % u64::from(units)) as u32);
        S::items(|i| (element + u64::from((unit + offset(i)) / units), (unit + offset(i)) % units))
    }

    fn copy(params: &Params, len: u64, places: S::Items<(u64, u32)>) {
        let Params { from, to, lookup, .. } = *params;
        let elements = S::items(|i| places[i].0.min(len - 1));
        let (indices, is_set) =
            (lookup.indices.load_all::<S>(elements), lookup.flags.load_all::<S>(elements));
        let is_wanted = |i| (places[i].0 < len) & is_set[i];
        let is_copied = |i| is_wanted(i) & (indices[i] < lookup.bound);
        if (0..S::ITEMS).fold(false, |any, i| any | is_wanted(i) & !is_copied(i)) {
            lookup.faults.report(Fault::IndexOutOfRange);
        }

        let (sources, targets) =
            if lookup.scatters { (elements, indices) } else { (indices, elements) };
        let unit = |array: Strided, element: u64, i| {
            array.array.cast::<U>().skip(element * u64::from(array.stride)).skip(places[i].1)
        };
        let loaded = S::items(|i| match is_copied(i) & !from.array.is_null() {
            true => unit(from, sources[i], i).load(0u32),
            false => U::truncate(sources[i].into()),
        });
        // The stores are relaxed atomics, because a scatter may name an index twice.
        (0..S::ITEMS)
            .filter(|&i| is_copied(i))
            .for_each(|i| unit(to, targets[i], i).store_relaxed(loaded[i]));
    }
}
