//! Orders the few neighbours that their proxies leave tied.

use crate::collective::Tile;
use crate::kernel::Shape;
use crate::simt::{Shared, opaque, strided};

/// Steps of exchanges before a merge sort is the better bet.
const STEPS: u32 = 8;

/// Exchanges neighbours among `words` that agree above their lowest `position_bits` and are out of
/// order by `rank`. Returns whether none are left. Ends with a barrier.
pub fn settle<S: Shape, R: Ord>(
    tile: Tile<S>,
    words: Shared<u32>,
    position_bits: u32,
    rank: impl Fn(u32) -> R,
) -> bool {
    const { assert!(S::ITEMS <= 32) };
    let first = opaque(tile.block.thread() * S::ITEMS);

    // Bit `i` is set if slot `first + i` ties with the next.
    let mut ties = 0u32;
    if first < tile.len {
        let mut left = words.load(first);
        for i in 1..=S::ITEMS {
            let right =
                words.load(if i < S::ITEMS { first + i } else { (first + i).min(S::TILE - 1) });
            ties |= u32::from(left ^ right < 1 << position_bits) << (i - 1);
            left = right;
        }
        ties &= !u32::MAX.unbounded_shl(tile.len - 1 - first);
    }
    tile.block.sync();

    // Steps take the even and the odd slots in turn, so no two exchanges of a step share one.
    for step in strided(0, opaque(STEPS), 1) {
        let (mut left_to_do, mut swapped) = (ties & 0x5555_5555 << ((first + step) % 2), false);
        while left_to_do != 0 {
            let slot = first + left_to_do.ilog2();
            left_to_do ^= 1 << (slot - first);
            let (left, right) = (words.load(slot), words.load(slot + 1));
            if rank(left) > rank(right) {
                words.store(slot, right);
                words.store(slot + 1, left);
                swapped = true;
            }
        }
        // Once a step swaps nothing, the step before it has left nothing to swap either.
        if !tile.block.any(swapped) && step > 0 {
            return true;
        }
        // Disorder in a long run of ties would outlast the steps.
        if step == 1 && tile.block.any(swapped && ties.count_ones() == S::ITEMS) {
            break;
        }
    }
    false
}
