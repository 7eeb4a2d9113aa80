//! Merging in shared memory, and a merge sort of a tile, which works for any keys.

use super::{BlockScan, network};
use crate::data::Word;
use crate::simt::{Block, Shape, opaque, strided};

/// The merge path search. Returns the slot that a stable merge of `start..middle` with `middle..end`
/// has reached in the left run after `taken` outputs. `less(a, b)` compares the elements in two slots.
///
/// Even if `less` is inconsistent, it is called only on slots in the runs, and the result is in range.
pub fn merge_cut<I: Word>(
    [start, middle, end]: [I; 3],
    taken: I,
    less: impl Fn(I, I) -> bool,
) -> I {
    let (mut low, mut high) = (taken - taken.min(end - middle), taken.min(middle - start));
    while low < high {
        let probe = (low + high) >> 1;
        let too_many = less(middle + taken - probe - I::ONE, start + probe);
        (low, high) = if too_many { (low, probe) } else { (probe + I::ONE, high) };
    }
    start + low
}

/// Sorts the `len` elements that `read` and `write` reach by their slots. Up to a multiple of
/// `S::ITEMS`, further slots must hold the greatest element. Ends with a barrier.
///
/// A thread skips each merge that would leave its elements in place, so nearly sorted input is cheaper.
pub fn merge_sort<S: Shape, T: Copy + Default + PartialOrd>(
    block: Block<S>,
    block_scan: BlockScan<S>,
    len: u32,
    read: impl Fn(u32) -> T,
    write: impl Fn(u32, T),
) {
    let (len, first) = (len.next_multiple_of(S::ITEMS), opaque(block.thread() * S::ITEMS));
    let publish = |items: S::Items<T>| (0..S::ITEMS).for_each(|i| write(first + i, items[i]));
    if first < len {
        let mut items = S::items(|i| read(first + i));
        network::sort_groups::<S, T>(&mut items, S::ITEMS.next_power_of_two());
        publish(items);
    }
    block.sync();

    for level in strided(0, (len / S::ITEMS).next_power_of_two().ilog2(), 1) {
        let start = (block.thread() & u32::MAX << (level + 1)) * S::ITEMS;
        let [middle, end] = [1, 2].map(|runs| (start + runs * (S::ITEMS << level)).min(len));
        // This thread's elements move only if the closest of them overlaps the other run.
        let (mut cut, right) = ((first + S::ITEMS).min(middle), first.max(middle));
        let moves = right < end && read(right) < read(cut - 1);
        if moves {
            cut =
                merge_cut([start, middle, end], first + S::ITEMS - start, |a, b| read(a) < read(b));
        }
        let previous_cut = block_scan.previous(block, cut);

        let mut items = S::items(|_| T::default());
        if moves {
            // The left run's share, reversed, and then the right run's, form a bitonic sequence.
            let from_left = cut - if first == start { start } else { previous_cut };
            let (down, up) = (cut.wrapping_sub(1), middle + first - cut);
            items = S::items(|i| read(if i < from_left { down - i } else { up + i }));
            network::bitonic_merge::<S, T>(&mut items);
        }
        if block.any(moves) {
            if moves {
                publish(items);
            }
            block.sync();
        }
    }
}
