//! Takes room in a list that all blocks append to.

use crate::kernel::Shape;
use crate::simt::{Block, Global, Shared};

impl<S: Shape> Block<S> {
    /// Adds `count` to `length` once, and tells every thread what it was, through the first word of
    /// `mailbox`. Includes a barrier.
    pub fn reserve(self, mailbox: Shared<u32>, length: Global<u32>, count: u32) -> u32 {
        if self.thread() == 0 {
            mailbox.store(0, length.fetch_add(count));
        }
        self.sync();
        mailbox.load(0)
    }
}
