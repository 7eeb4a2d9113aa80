//! Sorting networks over registers. Their time does not depend on the keys.

use crate::simt::Shape;

/// Puts the lesser of two items at `low`, and the greater at `high`.
pub fn order<S: Shape, T: Copy + PartialOrd>(items: &mut S::Items<T>, low: u32, high: u32) {
    let (a, b) = (items[low], items[high]);
    (items[low], items[high]) = if b < a { (b, a) } else { (a, b) };
}

/// Sorts each `group` of a thread's items, a power of two, by Batcher's odd-even merges.
pub fn sort_groups<S: Shape, T: Copy + PartialOrd>(items: &mut S::Items<T>, group: u32) {
    const { assert!(S::ITEMS <= 32) };
    // Spelling the steps out gives every loop a length that the compiler can see.
    macro_rules! merge {
        ($($run:literal: $($distance:literal)*;)*) => {$(
            if $run < group {
                $(merge_step::<S, T, $run, $distance>(items);)*
            }
        )*};
    }
    merge!(1: 1; 2: 2 1; 4: 4 2 1; 8: 8 4 2 1; 16: 16 8 4 2 1;);
}

/// One step in the merge of each two runs of `RUN` items.
fn merge_step<S: Shape, T: Copy + PartialOrd, const RUN: u32, const DISTANCE: u32>(
    items: &mut S::Items<T>,
) {
    for high in DISTANCE..S::ITEMS {
        let low = high - DISTANCE;
        let in_one_merge = low / (2 * RUN) == high / (2 * RUN);
        if in_one_merge && (DISTANCE == RUN || low & DISTANCE != 0) {
            order::<S, T>(items, low, high);
        }
    }
}

/// Sorts a thread's items if they descend and then ascend. If their number is a power of two, any
/// bitonic sequence will do.
pub fn bitonic_merge<S: Shape, T: Copy + PartialOrd>(items: &mut S::Items<T>) {
    for step in 0..5 {
        let distance = 16 >> step;
        for low in 0..S::ITEMS {
            if low & distance == 0 && low + distance < S::ITEMS {
                order::<S, T>(items, low, low + distance);
            }
        }
    }
}
