//! Binary searches in sorted keys.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::{Canonical, Integers, Len, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`LowerBound`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The order that the keys are in.
    pub order: Order,
    /// The form in which keys and needles are compared.
    pub canonical: Canonical,
    /// The keys.
    pub keys: Global,
    /// The number of keys.
    pub len: Len,
    /// The values to look for.
    pub needles: Global,
    /// The number of needles.
    pub count: u64,
    /// Whether a key that equals a needle comes before it, which makes the result an upper bound.
    pub counts_equal: bool,
    /// If this is not zero, so many needles in a row search the same `len` keys, and the next ones
    /// search the keys after those. There are then at most 2^31 keys and as many needles.
    pub needles_per_row: u32,
    /// Gets, for each needle, the number of keys that come before it.
    pub bounds: Integers,
}

/// Searches for a tile of needles in each block. A thread's searches advance together, so that the
/// latencies of their loads overlap.
pub struct LowerBound<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for LowerBound<K, S> {
    name!(LowerBound<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let ((tile, start), order) =
            (Tile::numbered(block, block.index(), params.count), &params.order);
        let needles = params.canonical.keys::<K, S>(tile.read(params.needles.cast(), start));
        let needles = order.ordinals::<K, S>(needles);
        let row = |i| tile.index(start, i).min(params.count - 1) as u32 / params.needles_per_row;
        let rows = match params.needles_per_row {
            0 => S::items(|_| 0),
            _ => S::items(|i| row(i) * params.len.bound as u32),
        };
        // Each result lies between `bounds[i]` and `bounds[i] + open`.
        let (mut bounds, mut open) = (S::items(|_| 0u64), params.len.get());
        while open > 0 && tile.warp_is_busy() {
            let step = open.div_ceil(2);
            let probes =
                S::items(|i| params.keys.cast::<K>().skip(rows[i]).load(bounds[i] + step - 1));
            let probes = params.canonical.keys::<K, S>(probes);
            bounds = S::items(|i| {
                let probe = order.ordinal(probes[i]);
                let is_before = (probe < needles[i]) | params.counts_equal & (probe == needles[i]);
                bounds[i] + if is_before { step } else { 0 }
            });
            open -= step;
        }
        tile.each(|i| params.bounds.store(tile.index(start, i), bounds[i]));
    }
}
