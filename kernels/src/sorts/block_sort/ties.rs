//! Orders the neighbours that their proxies leave tied, if those are few.

use crate::collective::Tile;
use crate::simt::{Shape, Shared, opaque, strided};

/// After this many steps of exchanges, another method is faster.
const STEPS: u32 = 6;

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
    let are_tied = |left: u32, right: u32| left ^ right < 1 << position_bits;
    let (mut ties, mut continues) = (0u32, false);
    if first < tile.len {
        let mut left = words.load(first);
        continues = first > 0 && are_tied(words.load(first - 1), left);
        for i in S::steps(S::ITEMS) {
            let next = first + i + 1;
            let right = words.load(if i + 1 < S::ITEMS { next } else { next.min(S::TILE - 1) });
            ties |= u32::from(are_tied(left, right)) << i;
            left = right;
        }
        ties &= !u32::MAX.unbounded_shl(tile.len - 1 - first);
    }
    let are_pairs = !tile.block.any(ties & (ties << 1 | u32::from(continues)) != 0);

    // No two exchanges of a step may share a slot. Unless ties come only in pairs, as they mostly
    // do, steps take the even and the odd slots in turn.
    for step in strided(0, opaque(STEPS), 1) {
        let turn = if are_pairs { u32::MAX } else { 0x5555_5555 << ((first + step) % 2) };
        let (mut left_to_do, mut swapped) = (ties & turn, false);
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
        if !tile.block.any(swapped) && step > 0 || are_pairs {
            return true;
        }
        // Disorder among many ties would outlast the steps.
        if step == 0 && tile.block.any(swapped && ties & ties << 1 & ties << 2 & ties << 3 != 0) {
            break;
        }
    }
    false
}
