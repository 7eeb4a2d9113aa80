//! The classic radix sort, two bits to a pass, from the lowest bits up.
//!
//! Each pass is three launches:
//!
//! 1. [`Count`] counts the four digits in each tile. The counts are laid out digit by digit: all
//!    tiles' zeros, then all tiles' ones, and so on, which is the order of the output.
//! 2. [`Scan`](crate::primitives::scan::Scan) turns each count into the index at which those
//!    keys go.
//! 3. [`Scatter`] orders each tile by digit with a scan, and writes its four runs there.
//!
//! A pass keeps the order of keys with equal digits, so it keeps the work of the passes before it.

use core::marker::PhantomData;

use crate::collective::{BlockScan, Stage, Tag, Tile};
use crate::data::{Payload, SortArgs, Word, digit};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared};

/// The width of a digit.
pub const BITS: u32 = 2;

/// The values that a digit can have.
pub const RADIX: u32 = 1 << BITS;

/// The parameters of [`Count`] and [`Scatter`], which run a block for each tile.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The keys.
    pub data: SortArgs,
    /// An entry for each digit and tile.
    pub table: Global<u64>,
    /// The digit's lowest bit.
    pub shift: u32,
}

impl Params {
    fn digit<K: Word>(&self, key: K) -> u32 {
        digit(self.data.order.ordinal(key), self.shift, BITS)
    }

    fn entry<S: Shape>(&self, block: Block<S>, digit: u32) -> u64 {
        u64::from(digit) * u64::from(block.count()) + u64::from(block.index())
    }
}

/// A 16-bit count for each digit, packed so that one addition, or one scan, serves all four.
type Counts = u64;

fn one(digit: u32) -> Counts {
    1 << (16 * digit)
}

fn count_of(counts: Counts, digit: u32) -> u32 {
    (counts >> (16 * digit)) as u16 as u32
}

/// Counts each tile's digits.
pub struct Count<K, S> {
    block_scan: BlockScan<S>,
    key: PhantomData<K>,
}

impl<K: Word, S: Shape> Kernel for Count<K, S> {
    name!(Count<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { block_scan: BlockScan::carve(arena), key: PhantomData }
    }

    fn run(self, block: Block<S>, pass: &Params) {
        let (tile, start) = Tile::numbered(block, block.index(), pass.data.len.get());
        let keys = tile.read(pass.data.from.keys.cast::<K>(), start);
        let mut counts = 0;
        tile.each(|i| counts += one(pass.digit(keys[i])));
        let total = self.block_scan.exclusive_sum(block, counts).total;
        for digit in block.cover(RADIX) {
            pass.table.store(pass.entry(block, digit), count_of(total, digit).into());
        }
    }
}

/// Moves each tile's keys and values to where the scanned table says.
pub struct Scatter<K, V, S> {
    stage: Stage<K, V, S>,
    offsets: Shared<u64>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for Scatter<K, V, S> {
    name!(Scatter<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { stage: Stage::carve(arena, 0), offsets: arena.take(RADIX) }
    }

    fn run(self, block: Block<S>, pass: &Params) {
        let Self { stage, offsets } = self;
        let (tile, start) = Tile::numbered(block, block.index(), pass.data.len.get());
        stage.load(tile, pass.data.from, start, 0);
        block.sync();

        // Each thread takes consecutive keys, so that the order of threads is the order of keys.
        let first = block.thread() * S::ITEMS;
        let mine = || (0..S::ITEMS).filter(|i| first + i < tile.len);
        let digits = S::items(|i| pass.digit(stage.keys.load(first + i)));
        let sums =
            stage.block_scan.exclusive_sum(block, mine().map(|i| one(digits[i])).sum::<Counts>());

        // A key's slot follows all smaller digits, and its own digit in the threads before.
        let smaller: Counts = (sums.total << 16) + (sums.total << 32) + (sums.total << 48);
        let mut next = smaller + sums.before;
        mine().for_each(|i| {
            stage.words.store(count_of(next, digits[i]), Tag::of(digits[i], first + i));
            next += one(digits[i]);
        });
        for digit in block.cover(RADIX) {
            let target = pass.table.load(pass.entry(block, digit));
            offsets.store(digit, target.wrapping_sub(count_of(smaller, digit).into()));
        }
        block.sync();

        stage.scatter(tile, &pass.data, offsets);
    }
}
