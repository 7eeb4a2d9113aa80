//! Permutes several narrow columns with one random read for each element.
//!
//! A random read costs a whole memory sector, however few of its bytes are used. So one launch interleaves
//! the columns into 16-byte records, and a second gathers those and writes the columns back.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::{Integers, Len};
use crate::kernel::Kernel;
use crate::primitives::gather::Strided;
use crate::simt::{Arena, Block, Global, Shape};

/// The 32-bit words in a record.
pub const RECORD_WORDS: usize = 4;

/// The parameters of [`Interleave`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// Where each word of a record is in the columns. Unused ones repeat another.
    pub words: [Strided; RECORD_WORDS],
    /// How many of them are used.
    pub used: u32,
    /// The number of elements.
    pub len: Len,
    /// The records.
    pub records: Global<u128>,
    /// The record that each element of the columns gets. If there are none, the records are written.
    pub indices: Integers,
}

/// Copies columns to records, or gathers records into columns.
pub struct Interleave<S>(PhantomData<S>);

impl<S: Shape> Kernel for Interleave<S> {
    name!(Interleave<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Params { words, records, indices, .. }, len) = (params, params.len.get());
        for (tile, start) in Tile::share(block, len) {
            let elements = S::items(|i| tile.index(start, i).min(len - 1));
            let word = |number: usize, i| {
                let Strided { array, stride } = words[number];
                array.cast::<u32>().skip(elements[i] * u64::from(stride))
            };
            if indices.array.is_null() {
                let part = |number, i| u128::from(word(number, i).load(0u32)) << (32 * number);
                let loaded = S::items(|i| (0..RECORD_WORDS).fold(0, |all, n| all | part(n, i)));
                tile.each(|i| records.store(elements[i], loaded[i]));
            } else {
                let sources = indices.load_all::<S>(elements);
                let loaded = S::items(|i| records.load(sources[i]));
                (0..RECORD_WORDS).filter(|&number| number < params.used as usize).for_each(
                    |number| {
                        tile.each(|i| {
                            word(number, i).store(0u32, (loaded[i] >> (32 * number)) as u32)
                        });
                    },
                );
            }
        }
    }
}
