//! The sure way to sort a tile: a merge sort, whose time hardly depends on the keys.

use super::exchange;
use crate::collective::Tile;
use crate::shape::Shape;
use crate::simt::{opaque, strided, warp};

/// Sorts the elements that `read` and `write` reach by their slots. From the tile's length up
/// to a multiple of `S::ITEMS`, they must hold the greatest element. Ends with a barrier.
pub fn sort<S: Shape, T: Copy + PartialOrd>(
    tile: Tile<S>,
    read: impl Fn(u32) -> T,
    write: impl Fn(u32, T),
) {
    let (block, len) = (tile.block, tile.len.next_multiple_of(S::ITEMS));
    let first = opaque(block.thread() * S::ITEMS);
    let publish = |items: S::Items<T>| {
        block.sync();
        if first < len {
            (0..S::ITEMS).for_each(|i| write(first + i, items[i]));
        }
        block.sync();
    };

    // Threads past the end repeat the last one's work, and publish nothing.
    let mine = first.min(len - S::ITEMS);
    let mut items = S::items(|i| read(mine + i));
    while warp::ballot(exchange::round::<S, T>(&mut items)) != 0 {}
    publish(items);

    for level in strided(0, (len / S::ITEMS).next_power_of_two().ilog2(), 1) {
        let start = ((mine / S::ITEMS) & u32::MAX << (level + 1)) * S::ITEMS;
        let [middle, end] = [1, 2].map(|runs| (start + runs * (S::ITEMS << level)).min(len));
        if tile.warp_is_busy() {
            items = merge::<S, T>(&read, start, middle, end, mine - start);
        }
        publish(items);
    }
}

/// A thread's part of the merge of `start..middle` with `middle..end`: what follows the first
/// `skip` elements of the result.
fn merge<S: Shape, T: Copy + PartialOrd>(
    read: impl Fn(u32) -> T,
    start: u32,
    middle: u32,
    end: u32,
    skip: u32,
) -> S::Items<T> {
    // Bisects for how many of the skipped elements come from the left run.
    let (mut low, mut high) = (skip.saturating_sub(end - middle), skip.min(middle - start));
    while low < high {
        let probe = (low + high) / 2;
        let too_many = read(middle + skip - probe - 1) < read(start + probe);
        (low, high) = if too_many { (low, probe) } else { (probe + 1, high) };
    }

    let (mut left, mut right) = (start + low, middle + skip - low);
    let (mut left_head, mut right_head) = (read(left.min(end - 1)), read(right.min(end - 1)));
    S::items(|_| {
        let from_right = (left >= middle) | (right < end) & (right_head < left_head);
        let taken = if from_right { right_head } else { left_head };
        (left, right) = (left + u32::from(!from_right), right + u32::from(from_right));
        let head = read(if from_right { right } else { left }.min(end - 1));
        (left_head, right_head) = if from_right { (left_head, head) } else { (head, right_head) };
        taken
    })
}
