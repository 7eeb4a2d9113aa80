//! Reduces segments that are given as starts and ends to segments between offsets.
//!
//! [`PackRanges`] makes a 64-bit key of each range, with the end above the start. Once sorted, those
//! keys read as the 32-bit offsets `start, end, start, end, ..`, which never decrease unless two ranges
//! overlap or one is reversed. [`Classify`](super::classify::Classify) checks that, and leaves out every
//! second span, which is a gap.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::Integers;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`PackRanges`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// Where each range starts.
    pub starts: Integers,
    /// Where each range ends.
    pub ends: Integers,
    /// The number of ranges.
    pub count: u64,
    /// The length of the key buffer, which is at most 2^31.
    pub bound: u64,
    /// Gets the key of each range.
    pub packed: Global<u64>,
}

/// Packs a tile of ranges in each block.
pub struct PackRanges<S>(PhantomData<S>);

impl<S: Shape> Kernel for PackRanges<S> {
    name!(PackRanges<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, &Params { starts, ends, count, bound, packed }: &Params) {
        let (tile, first) = Tile::numbered(block, block.index(), count);
        tile.each(|i| {
            let number = tile.index(first, i);
            // An offset that is out of range must still be so in 32 bits.
            let start = starts.load_or(number, 0).min(bound + 1);
            let end = ends.load_or(number, 0).min(bound + 1);
            // An empty range overlaps nothing, so it moves to where no other can contain it.
            let is_empty = start == end && end <= bound;
            packed.store(number, if is_empty { 0 } else { end << 32 | start });
        });
    }
}
