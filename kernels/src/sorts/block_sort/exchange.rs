//! Odd-even exchanges in registers: the fastest way to finish a tile that is nearly in order.

use crate::collective::{Tile, network};
use crate::data::Word;
use crate::simt::{Dims, Shape, Shared, opaque, warp};

/// After each warp has sorted its own words, it sorts a window of this shape across its border with
/// the warp before.
type Border = Dims<1, 2, 0>;

/// A bin of up to this many words that crosses a border lies wholly inside that window.
pub const MAX_BIN: u32 = Border::TILE / 2;

/// Sorts `words`, which are in the order of their bins and padded with the greatest word. Ends with a barrier.
pub fn sort_bins<S: Shape, W: Word>(tile: Tile<S>, words: Shared<W>) {
    const { assert!(Tile::<S>::STRETCH >= Border::TILE, "windows must not overlap") };
    let start = tile.block.warp() * Tile::<S>::STRETCH;
    if tile.warp_is_busy() {
        sort_in_warp::<S, W>(words, start);
    }
    tile.block.sync();
    if tile.warp_is_busy() && start > 0 {
        sort_in_warp::<Border, W>(words, start - MAX_BIN);
    }
    tile.block.sync();
}

/// Sorts the `32 * S::ITEMS` words from `start` on.
fn sort_in_warp<S: Shape, W: Word>(words: Shared<W>, start: u32) {
    // Each lane takes consecutive words. An odd number of them avoids bank conflicts.
    let (lane, last) = (warp::lane(), S::ITEMS - 1);
    let first = opaque(start + lane * S::ITEMS);
    let mut mine = S::items(|i| words.load(first + i));
    loop {
        let disorder = round::<S, W>(&mut mine);
        let below = mine[last].shuffled(|part| warp::shuffle_up(part, 1));
        let above = mine[0].shuffled(|part| warp::shuffle(part, lane + 1));
        if warp::ballot(disorder | (lane > 0) & (below > mine[0])) == 0 {
            break;
        }
        mine[0] = if lane > 0 { mine[0].max(below) } else { mine[0] };
        mine[last] = if lane < 31 { mine[last].min(above) } else { mine[last] };
    }
    (0..S::ITEMS).for_each(|i| words.store(first + i, mine[i]));
}

/// Orders a thread's even pairs of items, and then its odd ones. Returns whether any are still out
/// of order.
fn round<S: Shape, T: Copy + PartialOrd>(items: &mut S::Items<T>) -> bool {
    for parity in 0..2 {
        for pair in 0..(S::ITEMS - parity) / 2 {
            network::order::<S, T>(items, 2 * pair + parity, 2 * pair + parity + 1);
        }
    }
    (0..S::ITEMS / 2)
        .fold(false, |disorder, pair| disorder | (items[2 * pair + 1] < items[2 * pair]))
}
