//! Transposes a batch of matrices, which turns any axis of a dense tensor into rows, and back.
//!
//! The host fits the tile to the matrices, so that both the reads and the writes are coalesced even
//! if a matrix has only two rows or two columns.

use core::marker::PhantomData;

use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, opaque};

/// The size of a batch of row-major matrices, or of a tile of one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Matrices {
    /// The number of matrices.
    pub count: u32,
    /// The rows in each.
    pub rows: u32,
    /// The columns in each.
    pub columns: u32,
}

impl Matrices {
    /// The largest tile of at most `capacity` elements. It has several matrices only if they are whole.
    pub fn tile(self, capacity: u32) -> Self {
        let side = 1 << (capacity.ilog2() / 2);
        let columns = self.columns.min(capacity / self.rows.min(side));
        let rows = self.rows.min(capacity / columns);
        let is_whole = (rows, columns) == (self.rows, self.columns);
        Self { count: if is_whole { capacity / (rows * columns) } else { 1 }, rows, columns }
    }

    /// How many tiles cover each dimension.
    pub fn in_tiles(self, tile: Self) -> Self {
        Self {
            count: self.count.div_ceil(tile.count),
            rows: self.rows.div_ceil(tile.rows),
            columns: self.columns.div_ceil(tile.columns),
        }
    }

    /// The product of the three dimensions.
    pub fn volume(self) -> u32 {
        self.count * self.rows * self.columns
    }
}

/// The parameters of [`Transpose`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The matrices.
    pub from: Global,
    /// Gets their transposes.
    pub to: Global,
    /// The size of the source, which has at most 2^31 elements.
    pub matrices: Matrices,
    /// The part of it that one block takes.
    pub tile: Matrices,
    /// How many of the kernel's words make an element.
    pub words: u32,
    /// Whether each element is a 32-bit word that is written as 64 bits.
    pub widens: bool,
}

/// Divides numbers below 2^15 by one multiplication.
#[derive(Clone, Copy)]
struct Divisor {
    divisor: u32,
    reciprocal: u32,
}

impl Divisor {
    fn new(divisor: u32) -> Self {
        Self { divisor, reciprocal: (1 << 31) / divisor + 1 }
    }

    /// The quotient and the remainder.
    fn divide(self, number: u32) -> (u32, u32) {
        let quotient = ((u64::from(2 * number) * u64::from(self.reciprocal)) >> 32) as u32;
        (quotient, number - quotient * self.divisor)
    }
}

/// Each block transposes one word of each element of a tile, through shared memory.
pub struct Transpose<W, S> {
    staged: Shared<W>,
    shape: PhantomData<S>,
}

impl<W: Word, S: Shape> Kernel for Transpose<W, S> {
    name!(Transpose<W: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        // Rows are padded to an odd length, against bank conflicts. At worst, two columns become three.
        Self { staged: arena.take(S::TILE * 3 / 2), shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let Params { matrices: all, words, .. } = *params;
        let (first, tile) = Self::locate(block.index() / words, params);
        let matrix_start = first.count * all.rows * all.columns;
        let source_start = matrix_start + first.rows * all.columns + first.columns;
        let target_start = matrix_start + first.columns * all.rows + first.rows;
        let (rows, columns) = (Divisor::new(tile.rows), Divisor::new(tile.columns));
        let (pitch, len) = (tile.columns | 1, tile.volume());
        let position = |i| i * S::THREADS + block.thread();
        let used = || (0..S::ITEMS).filter(|&i| position(i) < len);

        let (word, index) =
            (block.index() % words, |element| u64::from(element) * u64::from(words));
        let (from, to) = (params.from.cast::<W>().skip(word), params.to.cast::<W>().skip(word));

        let places = S::items(|i| columns.divide(position(i).min(len - 1)));
        let loaded =
            S::items(|i| from.load(index(source_start + places[i].0 * all.columns + places[i].1)));
        used().for_each(|i| self.staged.store(places[i].0 * pitch + places[i].1, loaded[i]));
        block.sync();

        // A new thread index keeps the positions above out of the registers.
        let thread = opaque(block.thread());
        let write = |store: &dyn Fn(u32, W)| {
            for i in 0..S::ITEMS {
                let position = i * S::THREADS + thread;
                let (line, row) = rows.divide(position.min(len - 1));
                let (matrix, column) = columns.divide(line);
                let value = self.staged.load((matrix * tile.rows + row) * pitch + column);
                if position < len {
                    store(target_start + line * all.rows + row, value);
                }
            }
        };
        match W::BITS == 32 && params.widens {
            true => write(&|target, value| to.cast().store(target, u64::from(value.low_u32()))),
            false => write(&|target, value| to.store(index(target), value)),
        }
    }
}

impl<W: Word, S: Shape> Transpose<W, S> {
    /// Where tile `number` starts in each dimension, and its size there.
    fn locate(number: u32, &Params { matrices: all, tile, .. }: &Params) -> (Matrices, Matrices) {
        let grid = all.in_tiles(tile);
        let band = number / grid.columns;
        let first = Matrices {
            count: band / grid.rows * tile.count,
            rows: band % grid.rows * tile.rows,
            columns: number % grid.columns * tile.columns,
        };
        let size = Matrices {
            count: tile.count.min(all.count - first.count),
            rows: tile.rows.min(all.rows - first.rows),
            columns: tile.columns.min(all.columns - first.columns),
        };
        (first, size)
    }
}
