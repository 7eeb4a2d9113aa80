//! Applies a function to each element.

use core::marker::PhantomData;

use super::{Function, Pod};
use crate::collective::{BlockScan, Tile};
use crate::data::{Element, Integers, MAX_HELD_BYTES};
use crate::kernel::Kernel;
use crate::primitives::reduce::add_up;
use crate::simt::{Arena, Block, Dims, Global, Shape, guard};

/// A thread has few items, because the function is inlined once for each.
type Map = Dims<8, 8, 0>;

/// The parameters of [`Transform`] and [`CountIf`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params<F> {
    /// Set if the function panics.
    pub panicked: Global<u32>,
    /// The inputs.
    pub from: Global,
    /// How many there are.
    pub len: u64,
    /// The outputs, or for [`CountIf`] a zeroed count.
    pub to: Integers,
    /// The function.
    pub function: F,
}

impl<F: Function> Params<F> {
    /// Calls `take` with the number and the output of each of this thread's valid items, in the
    /// tile that begins at `start`.
    fn apply(&self, tile: Tile<Map>, start: u64, mut take: impl FnMut(u32, F::Output)) {
        let from = self.from.cast::<Element<F::Input>>();
        let mut call = |i, input: &Element<F::Input>| {
            if let Some(output) = guard(self.panicked, None, || Some(self.function.call(&input.0)))
            {
                take(i, output);
            }
        };
        if size_of::<F::Input>() <= MAX_HELD_BYTES {
            let inputs = tile.read(from, start);
            tile.each(|i| call(i, &inputs[i]));
        } else {
            tile.each(|i| from.skip(tile.index(start, i)).peek(|input| call(i, input)));
        }
    }
}

/// Applies the function to one tile per block, and writes the outputs.
pub struct Transform<F>(PhantomData<F>);

impl<F: Function<Output: Pod>> Kernel for Transform<F> {
    name!(Transform<F: Function>);
    type Params = Params<F>;
    type Shape = Map;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<Map>, params: &Params<F>) {
        let ((tile, start), to) =
            (Tile::numbered(block, block.index(), params.len), params.to.array.cast());
        params.apply(tile, start, |i, output| to.store(tile.index(start, i), Element(output)));
    }
}

/// Counts the inputs for which the function is true.
pub struct CountIf<F>(BlockScan<Map>, PhantomData<F>);

impl<F: Function<Output = bool>> Kernel for CountIf<F> {
    name!(CountIf<F: Function>);
    type Params = Params<F>;
    type Shape = Map;

    fn carve(arena: &mut Arena) -> Self {
        Self(BlockScan::carve(arena), PhantomData)
    }

    fn run(self, block: Block<Map>, params: &Params<F>) {
        add_up(block, self.0, params.len, params.to, |tile, start| {
            let mut terms = Map::items(|_| 0);
            params.apply(tile, start, |i, holds| terms[i] = holds.into());
            terms
        });
    }
}
