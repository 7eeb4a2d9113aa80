//! A barrier for all blocks of a cooperative launch.

use crate::simt::{Block, Global, Shape, poll};

/// One thread's view of the barrier.
pub struct GridBarrier {
    arrivals: Global<u32>,
    expected: u32,
}

impl GridBarrier {
    /// A barrier on a counter that was zero at the launch.
    pub fn new(arrivals: Global<u32>) -> Self {
        Self { arrivals, expected: 0 }
    }

    /// Waits for all threads of the grid, whose earlier accesses then precede all later ones.
    pub fn sync<S: Shape>(&mut self, block: Block<S>) {
        self.expected += block.count();
        // The block's barriers extend thread 0's release and acquire to the other threads.
        block.sync();
        if block.thread() == 0 {
            self.arrivals.increment_release();
            while self.arrivals.load_relaxed() < self.expected {
                poll();
            }
            // An acquire empties the L1 cache, so it is done once and not at every poll.
            self.arrivals.load_acquire();
        }
        block.sync();
    }
}
