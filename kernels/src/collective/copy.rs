//! Moves any amount of data through a block.

use crate::simt::{Block, Shape, strided};

/// The most reads that a thread has in flight.
const BATCH: usize = 16;

impl<S: Shape> Block<S> {
    /// Calls `write(i, read(i))` for each `i` below `len`, with `REGISTERS` of reads in flight.
    /// A thread's reads ascend. Each warp takes rows of 32 that start where `i + skew` is a multiple
    /// of 32. No barrier.
    pub fn copy_batched<const REGISTERS: usize, T: Copy + Default>(
        self,
        len: u32,
        skew: u32,
        mut read: impl FnMut(u32) -> T,
        write: impl Fn(u32, T),
    ) {
        let batch = (REGISTERS * align_of::<T>().min(4) / size_of::<T>().max(1)).clamp(1, BATCH);
        for first in strided(self.thread(), len + skew, batch as u32 * S::THREADS) {
            let index = |j: usize| (first + j as u32 * S::THREADS).wrapping_sub(skew);
            let is_used = |j| j < batch && index(j) < len;
            let mut loaded = [T::default(); BATCH];
            (0..BATCH).filter(|&j| is_used(j)).for_each(|j| loaded[j] = read(index(j)));
            (0..BATCH).filter(|&j| is_used(j)).for_each(|j| write(index(j), loaded[j]));
        }
    }
}
