//! Copies elements of any size, in order or by index.

use core::marker::PhantomData;

use crate::data::{Integers, Len};
use crate::kernel::Kernel;
use crate::shape::Shape;
use crate::simt::{Arena, Block, Global};
use crate::word::Word;

/// An array whose elements are made of units, the kernel's word.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided {
    /// The first element.
    pub array: Global,
    /// Units from one element to the next.
    pub stride: u32,
}

/// The parameters of [`Gather`]: `to[i] = from[indices[i]]`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// What is read.
    pub from: Strided,
    /// The elements in `from`.
    pub from_len: u64,
    /// What is written.
    pub to: Strided,
    /// The elements to write.
    pub len: Len,
    /// Without these, elements keep their index.
    pub indices: Integers,
    /// Units to copy of each element: below 2^31.
    pub units: u32,
    /// Set to 1 if an index is out of range. That element is skipped.
    pub out_of_range: Global<u32>,
}

/// Copies a tile of units in each block.
pub struct Gather<U, S>(PhantomData<(U, S)>);

impl<U: Word, S: Shape> Kernel for Gather<U, S> {
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let Params { from, to, units, .. } = *params;
        let (first, len) = (u64::from(block.index()) * u64::from(S::TILE), params.len.get());
        // One long division for the block leaves short ones for the items.
        let (first_element, first_unit) =
            (first / u64::from(units), (first % u64::from(units)) as u32);
        let places = S::items(|i| {
            let unit = first_unit + i * S::THREADS + block.thread();
            (first_element + u64::from(unit / units), u64::from(unit % units))
        });
        let sources = S::items(|i| {
            let element = places[i].0;
            (element < len).then(|| params.indices.load_or(element, element))
        });
        let loaded = S::items(|i| {
            let source = sources[i].filter(|&source| source < params.from_len)?;
            Some(from.array.cast::<U>().load(source * u64::from(from.stride) + places[i].1))
        });
        for i in 0..S::ITEMS {
            let (element, unit) = places[i];
            match (loaded[i], sources[i]) {
                (Some(bits), _) => {
                    to.array.cast().store(element * u64::from(to.stride) + unit, bits)
                }
                (None, Some(_)) => params.out_of_range.store_relaxed(1),
                (None, None) => {}
            }
        }
    }
}
