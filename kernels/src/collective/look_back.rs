//! Decoupled look-back (Merrill and Garland, 2016): a running sum from tile to tile, inside one launch.
//!
//! A tile publishes its own count at once. Later it adds up its predecessors' counts, walking back
//! until it meets one that has published a complete sum, and then publishes its own.

use super::Sums;
use crate::simt::{Block, Global, Shape, Shared, give_way, poll, warp};

/// A state has a status in its top byte and a count below. It is one word, so it needs no fence.
const COUNT_BITS: u32 = 56;

/// How many launches can share one look-back: each has two statuses, and zero is none.
pub const MAX_EPOCHS: u32 = 127;

/// The memory for `CHAINS` independent running sums. It must be zero before the first launch. Later
/// launches reuse the states as they are, because each has status values of its own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LookBack<const CHAINS: u32> {
    /// For each launch, the counter that hands out its tiles.
    pub tickets: Global<u32>,
    /// `CHAINS` states for each tile.
    pub states: Global<u64>,
    /// Which of the launches that share this memory this is. It is below [`MAX_EPOCHS`].
    pub epoch: u32,
}

impl<const CHAINS: u32> LookBack<CHAINS> {
    /// Takes the next tile by an atomic ticket. Blocks start in no defined order, and tickets make sure
    /// that a block waits only for blocks that are already running. Includes a barrier.
    pub fn claim<S: Shape>(self, block: Block<S>, mailbox: Shared<u32>) -> u32 {
        block.reserve(mailbox, self.tickets, [(self.epoch, 1)])[0]
    }

    /// Publishes a tile's own count. One thread calls this for each chain.
    pub fn announce(self, tile: u32, chain: u32, count: u64) {
        if tile > 0 {
            self.publish(tile, chain, self.partial() << COUNT_BITS | count);
        }
    }

    /// Returns the sum before `tile`, and publishes the sum after it. Tile 0 starts from `initial`.
    /// The thread reads `WINDOW` states at once, so that their latencies overlap.
    pub fn resolve<const WINDOW: usize>(
        self,
        tile: u32,
        chain: u32,
        count: u64,
        initial: u64,
    ) -> u64 {
        let before = if tile == 0 { initial } else { self.walk_back::<WINDOW>(tile - 1, chain) };
        self.conclude(tile, chain, before + count);
        before
    }

    /// Like [`resolve`](Self::resolve) from zero, but a whole warp reads the states of one chain. This
    /// is for short tiles, which start faster than one thread can walk back over them.
    pub fn resolve_in_warp(self, tile: u32, chain: u32, count: u64) -> u64 {
        let (mut mine, mut end) = (0, tile);
        while end > 0 {
            let mut state = 0;
            while warp::lane() < end && state >> COUNT_BITS < self.partial() {
                state = self.state(end - 1 - warp::lane(), chain).load_relaxed();
                if state >> COUNT_BITS < self.partial() {
                    poll();
                }
            }
            let complete = warp::ballot(state >> COUNT_BITS == self.complete());
            if complete & warp::lower_lanes() == 0 {
                mine += state % (1 << COUNT_BITS);
            }
            end = if complete == 0 { end - 32 } else { 0 };
        }
        let before = Sums::of_warp(mine, 32).total;
        if warp::lane() == 0 {
            self.conclude(tile, chain, before + count);
        }
        before
    }

    /// Zeroes the states of a tile, for a later launch. No barrier.
    pub fn clear<S: Shape>(self, block: Block<S>, tile: u32) {
        block.cover(CHAINS).for_each(|chain| self.state(tile, chain).store(0u32, 0));
    }

    fn conclude(self, tile: u32, chain: u32, sum: u64) {
        self.publish(tile, chain, self.complete() << COUNT_BITS | sum);
    }

    fn publish(self, tile: u32, chain: u32, state: u64) {
        give_way();
        self.state(tile, chain).store_relaxed(state);
    }

    fn walk_back<const WINDOW: usize>(self, mut tile: u32, chain: u32) -> u64 {
        let mut sum = 0;
        loop {
            // Tile 0 is never partial, so the walk ends there at the latest.
            let read = |back| self.state(tile.saturating_sub(back as u32), chain).load_relaxed();
            let states: [_; WINDOW] = core::array::from_fn(read);
            for &state in &states {
                let status = state >> COUNT_BITS;
                if status < self.partial() {
                    poll();
                    break;
                }
                sum += state % (1 << COUNT_BITS);
                if status == self.complete() {
                    return sum;
                }
                tile -= 1;
            }
        }
    }

    fn state(self, tile: u32, chain: u32) -> Global<u64> {
        self.states.skip(u64::from(tile) * u64::from(CHAINS)).skip(chain)
    }

    fn partial(self) -> u64 {
        u64::from(2 * self.epoch + 1)
    }

    fn complete(self) -> u64 {
        self.partial() + 1
    }
}
