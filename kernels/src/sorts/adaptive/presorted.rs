//! Detects input that is already in order, or in reverse order.

use super::params::Params;
use super::survey::{Flag, Share};
use crate::data::{Payload, Word};
use crate::simt::{Block, Global, Plain, Shape, strided};

/// How many pairs of neighbours a thread loads at once while it checks.
const BATCH: usize = 4;

/// How many pairs of elements a thread swaps at once while it reverses.
const SWAPS: usize = 2;

/// Compares neighbours in a share of the input, until both directions are ruled
/// out. Unordered input costs one batch for each block.
pub fn check<K: Word, S: Shape>(block: Block<S>, params: &Params, share: Share) {
    let (keys, order) = (params.data.from.keys.cast::<K>(), &params.data.order);
    let (last, tile) = (params.len().saturating_sub(1), S::THREADS * BATCH as u32);
    let flags = [Flag::NotAscending, Flag::NotDescending].map(|flag| flag.word(params));
    let mut ruled_out = [false; 2];
    // Each share is contiguous, so that disorder in any long stretch is found by some first batch.
    let share_len = last.div_ceil(share.count * tile) * tile;
    for start in strided(share.index * share_len, last.min((share.index + 1) * share_len), tile) {
        let pairs: [_; BATCH] = core::array::from_fn(|j| {
            let left = keys.skip((start + j as u32 * S::THREADS + block.thread()).min(last - 1));
            (left.load(0u32), left.load(1u32))
        });
        let mut seen = flags.map(|flag| block.thread() == 0 && flag.load_relaxed() != 0);
        for &(left, right) in &pairs {
            let (left, right) = (order.ordinal(left), order.ordinal(right));
            seen[0] |= left > right;
            seen[1] |= (left < right) | (left == right) & !params.keys_only;
        }
        for direction in 0..2 {
            if !ruled_out[direction] && block.any(seen[direction]) {
                ruled_out[direction] = true;
                block.cover(1).for_each(|_| flags[direction].store_relaxed(1));
            }
        }
        if ruled_out == [true; 2] {
            return;
        }
    }
}

/// How many calls of [`reverse`] the input needs.
pub fn reversal_tiles<S: Shape>(params: &Params) -> u32 {
    (params.len() / 2).div_ceil(S::THREADS * SWAPS as u32)
}

/// Swaps tile `number` of the input's first half with its mirror image in the second.
pub fn reverse<K: Word, V: Payload, S: Shape>(block: Block<S>, params: &Params, number: u32) {
    let (arrays, len) = (params.data.to, params.len());
    swap_tile(block, arrays.keys.cast::<K>(), len, number);
    if arrays.values_are_words::<V>() {
        swap_tile(block, arrays.values.cast::<V>(), len, number);
    } else if let Some(values) = arrays.packed_values::<V>() {
        let lows = low_indices(block, number);
        (0..SWAPS)
            .filter(|&j| lows[j] < len / 2)
            .for_each(|j| values.swap(lows[j].into(), (len - 1 - lows[j]).into()));
    }
}

/// This thread's indices in tile `number` of the first half.
fn low_indices<S: Shape>(block: Block<S>, number: u32) -> [u32; SWAPS] {
    core::array::from_fn(|j| (number * SWAPS as u32 + j as u32) * S::THREADS + block.thread())
}

fn swap_tile<T: Plain, S: Shape>(block: Block<S>, array: Global<T>, len: u32, number: u32) {
    let lows = low_indices(block, number);
    let pairs =
        lows.map(|low| (low < len / 2).then(|| (array.load(low), array.load(len - 1 - low))));
    for j in 0..SWAPS {
        if let Some((first, second)) = pairs[j] {
            array.store(lows[j], second);
            array.store(len - 1 - lows[j], first);
        }
    }
}
