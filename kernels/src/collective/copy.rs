//! Copies any amount of data with a block or a warp, with several reads in flight in each thread.

use core::ops::Range;

use crate::simt::{Block, Global, Plain, Shape, strided, warp};

/// The most reads that a thread has in flight.
const MAX_BATCH: usize = 16;

/// The bytes between two prefetches.
const PREFETCH_BYTES: u32 = 128;

impl<S: Shape> Block<S> {
    /// Prefetches some `bytes` from byte `start` on, for the block that will read them. This keeps
    /// memory busy while a multiprocessor's few blocks are all between their loads. No barrier.
    pub fn prefetch(self, array: Global, start: u64, bytes: u32) {
        let (first, step) = (array.cast::<u8>().skip(start), PREFETCH_BYTES);
        strided(self.thread() * step, bytes, S::THREADS * step)
            .for_each(|at| first.skip(at).prefetch());
    }

    /// Calls `write(i, read(i))` for each `i` below `len`. A thread reads in ascending order, and
    /// spends `REGISTERS` registers on reads in flight. Each warp takes rows of 32 that start where
    /// `i + skew` is a multiple of 32. No barrier.
    pub fn copy_batched<const REGISTERS: usize, T: Copy + Default>(
        self,
        len: u32,
        skew: u32,
        read: impl FnMut(u32) -> T,
        write: impl Fn(u32, T),
    ) {
        let batch = REGISTERS * align_of::<T>().min(4) / size_of::<T>().max(1);
        copy((self.thread(), S::THREADS), batch.clamp(1, MAX_BATCH), len, skew, read, write);
    }
}

/// Like [`Block::copy_batched`] for one warp alone, with four reads in flight in each thread.
pub fn copy_in_warp<T: Copy + Default>(
    len: u32,
    skew: u32,
    read: impl FnMut(u32) -> T,
    write: impl Fn(u32, T),
) {
    copy((warp::lane(), 32), 4, len, skew, read, write);
}

/// Writes `value` to a range of `array` with one warp, in rows that are [aligned](Global::skew).
pub fn fill_in_warp<T: Plain>(array: Global<T>, range: Range<u32>, value: T) {
    let (array, len) = (array.skip(range.start), range.end - range.start);
    let head = (array.skew().wrapping_neg() % 32).min(len);
    if warp::lane() < head {
        array.store(warp::lane(), value);
    }
    strided(head + warp::lane(), len, 32).for_each(|index| array.store(index, value));
}

fn copy<T: Copy + Default>(
    (thread, threads): (u32, u32),
    batch: usize,
    len: u32,
    skew: u32,
    mut read: impl FnMut(u32) -> T,
    write: impl Fn(u32, T),
) {
    for first in strided(thread, len + skew, batch as u32 * threads) {
        let index = |j: usize| (first + j as u32 * threads).wrapping_sub(skew);
        let is_used = |j| j < batch && index(j) < len;
        let mut loaded = [T::default(); MAX_BATCH];
        (0..MAX_BATCH).filter(|&j| is_used(j)).for_each(|j| loaded[j] = read(index(j)));
        (0..MAX_BATCH).filter(|&j| is_used(j)).for_each(|j| write(index(j), loaded[j]));
    }
}
