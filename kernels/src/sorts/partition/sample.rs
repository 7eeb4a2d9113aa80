//! The first step of the partition.

use core::marker::PhantomData;

use super::params::Params;
use crate::collective::Tile;
use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape};
use crate::sorts::adaptive::random_bits;

/// Draws the samples, and then looks for two neighbours that are out of order. The grid may have any
/// size.
pub struct Sample<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Sample<K, S> {
    name!(Sample<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        Self::draw(block, params);
        if params.data.from != params.data.to || Self::finds_descent(block, params) {
            block.cover(1).for_each(|_| params.needs_sorting.store_relaxed(1));
        }
    }
}

impl<K: Word, S: Shape> Sample<K, S> {
    fn draw(block: Block<S>, params: &Params) {
        let Params { data, stride, seed, .. } = *params;
        let (keys, len, stride) = (data.from.keys.cast::<K>(), data.len.get(), u64::from(stride));
        for (tile, first) in Tile::share(block, (params.parts * params.part_samples).into()) {
            // Samples past a length on the device sort last, which leaves the last parts empty.
            let drawn = tile.map(|i| {
                let number = tile.index(first, i);
                let offset = (u64::from(random_bits(seed, number as u32)) * stride) >> 32;
                let index = number * stride + offset;
                (index < len).then(|| keys.load(index))
            });
            tile.each(|i| {
                let ordinal = drawn[i].map_or(K::MAX, |key| data.order.ordinal(key));
                params.samples.cast().store(tile.index(first, i), ordinal);
            });
        }
    }

    /// Reads this block's share of the input until it or another block finds a descent.
    fn finds_descent(block: Block<S>, Params { data, needs_sorting, .. }: &Params) -> bool {
        Tile::share(block, data.len.get().saturating_sub(1)).any(|(tile, start)| {
            let [left, right] =
                [0, 1].map(|next| tile.read(data.from.keys.cast::<K>(), start + next));
            let mut found = block.thread() == 0 && needs_sorting.load_relaxed() != 0;
            tile.rows(|i| found |= data.order.ordinal(left[i]) > data.order.ordinal(right[i]));
            block.any(found)
        })
    }
}
