//! Takes room in lists that all blocks append to.

use crate::simt::{Block, Global, Shape, Shared};

impl<S: Shape> Block<S> {
    /// For each `(list, count)`, adds the count to `lengths[list]` once. Tells every thread what the
    /// lengths were, through the first words of `mailbox`. Includes a barrier.
    pub fn reserve<const N: usize>(
        self,
        mailbox: Shared<u32>,
        lengths: Global<u32>,
        rooms: [(impl Copy + Into<u32>, u32); N],
    ) -> [u32; N] {
        // Each has a thread, so that their latencies overlap. An index would put them in memory.
        let is_mine = |i| u32::from(N == 1 || self.thread() == i as u32);
        let list: u32 = (0..N).map(|i| is_mine(i) * rooms[i].0.into()).sum();
        let count = (0..N).map(|i| is_mine(i) * rooms[i].1).sum();
        if self.thread() < N as u32 {
            mailbox.store(self.thread(), lengths.skip(list).fetch_add(count));
        }
        self.sync();
        core::array::from_fn(|i| mailbox.load(i as u32))
    }
}
