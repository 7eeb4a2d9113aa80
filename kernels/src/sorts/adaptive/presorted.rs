//! Input that is in order already, or in the reverse of it.

use super::Params;
use crate::data::{Payload, Word};
use crate::simt::{Block, Global, Plain, Shape, strided};

/// Pairs of keys that a thread has in flight.
const BATCH: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Ascending,
    /// With no ties, unless the keys are keys_only: reversing would change their order.
    Descending,
}

/// What [`check`] found. Its reader does not wait for memory until it asks for the direction.
pub struct Findings {
    is_checked: bool,
    breaks: u64,
}

impl Findings {
    pub fn load(params: &Params) -> Self {
        let breaks = params.work.breaks(Direction::Ascending).cast().load(0u32);
        Self { is_checked: params.checks_order, breaks }
    }

    /// The order that the input is in, if it needs no splitting.
    pub fn direction(&self) -> Option<Direction> {
        let holds = |&direction: &Direction| {
            self.is_checked & ((self.breaks >> (32 * direction as u32)) as u32 == 0)
        };
        Some(Direction::Ascending).filter(holds).or(Some(Direction::Descending).filter(holds))
    }
}

/// Compares neighbours in share `share` of `shares` of the input, until both directions are ruled
/// out. Unordered input costs one batch for each block.
pub fn check<K: Word, S: Shape>(block: Block<S>, params: &Params, share: u32, shares: u32) {
    let (keys, order) = (params.data.from.keys.cast::<K>(), &params.data.order);
    let (last, tile) = (params.len().saturating_sub(1), S::THREADS * BATCH as u32);
    let flags = [Direction::Ascending, Direction::Descending]
        .map(|direction| params.work.breaks(direction));
    let mut broken = [false; 2];
    for start in strided(share * tile, last, shares * tile) {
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
        for which in 0..2 {
            if !broken[which] && block.any(seen[which]) {
                broken[which] = true;
                block.cover(1).for_each(|_| flags[which].store_relaxed(1));
            }
        }
        if broken == [true; 2] {
            return;
        }
    }
}

/// Reverses the input in place, if that is all it needs.
pub fn finish<K: Word, V: Payload, S: Shape>(
    block: Block<S>,
    params: &Params,
    direction: Direction,
) {
    let columns = params.data.to;
    if direction == Direction::Descending {
        reverse(block, columns.keys.cast::<K>(), params.len());
        if V::STABLE && !columns.values.is_null() {
            reverse(block, columns.values.cast::<V>(), params.len());
        }
    }
}

fn reverse<T: Plain, S: Shape>(block: Block<S>, array: Global<T>, len: u32) {
    const PAIRS: usize = 2;
    let tile = S::THREADS * PAIRS as u32;
    for number in block.jobs((len / 2).div_ceil(tile)) {
        let lows: [_; PAIRS] =
            core::array::from_fn(|j| number * tile + j as u32 * S::THREADS + block.thread());
        let pairs =
            lows.map(|low| (low < len / 2).then(|| (array.load(low), array.load(len - 1 - low))));
        for j in 0..PAIRS {
            if let Some((first, second)) = pairs[j] {
                array.store(lows[j], second);
                array.store(len - 1 - lows[j], first);
            }
        }
    }
}
