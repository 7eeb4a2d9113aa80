//! Reserves entries in lists that all blocks append to.

use crate::simt::{Block, Global, Shape, Shared};

impl<S: Shape> Block<S> {
    /// For each `(list, count)`, atomically adds the count to `lengths[list]`, once for the block.
    /// Returns the old lengths to every thread, through the first words of `mailbox`. Includes a
    /// barrier.
    pub fn reserve<const N: usize>(
        self,
        mailbox: Shared<u32>,
        lengths: Global<u32>,
        requests: [(impl Copy + Into<u32>, u32); N],
    ) -> [u32; N] {
        // Each request has its own thread, so that the atomics overlap. A thread picks its request
        // by arithmetic, because a dynamic index would move the array to local memory.
        let is_mine = |i| u32::from(N == 1 || self.thread() == i as u32);
        let list: u32 = (0..N).map(|i| is_mine(i) * requests[i].0.into()).sum();
        let count = (0..N).map(|i| is_mine(i) * requests[i].1).sum();
        if self.thread() < N as u32 {
            mailbox.store(self.thread(), lengths.skip(list).fetch_add(count));
        }
        self.sync();
        core::array::from_fn(|i| mailbox.load(i as u32))
    }
}
