//! Decoupled look-back: a running sum from tile to tile, inside one launch.
//!
//! A tile publishes its own count at once. Later it adds up its predecessors' counts, walking back
//! until it meets one that has published a complete sum, and then publishes its own.

use super::Sums;
use crate::simt::{Block, Global, Shape, Shared, give_way, poll, warp};

/// A state is a status above a count. Being one word, it needs no fence to be read whole.
const COUNT_BITS: u32 = 56;

/// States read at once, to overlap their latencies.
const WINDOW: usize = 4;

/// The memory for `COLUMNS` running sums. It must be zero before pass 0; later passes reuse the
/// states as they are, since each has statuses of its own.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LookBack<const COLUMNS: u32> {
    /// A counter for each pass.
    pub tickets: Global<u32>,
    /// `COLUMNS` states for each tile.
    pub states: Global<u64>,
    /// Counts the launches that share this memory: below 127.
    pub pass: u32,
}

impl<const COLUMNS: u32> LookBack<COLUMNS> {
    /// Takes the next tile. Blocks start in no defined order, and this way a block only ever waits
    /// for ones that are already running. Includes a barrier.
    pub fn claim<S: Shape>(self, block: Block<S>, mailbox: Shared<u32>) -> u32 {
        block.reserve(mailbox, self.tickets, [(self.pass, 1)])[0]
    }

    /// Publishes a tile's own count. One thread calls this for each column.
    pub fn announce(self, tile: u32, column: u32, count: u64) {
        if tile > 0 {
            self.publish(tile, column, self.partial() << COUNT_BITS | count);
        }
    }

    /// Returns the sum before `tile`, and publishes the sum after it. Tile 0 starts from `initial`.
    pub fn resolve(self, tile: u32, column: u32, count: u64, initial: u64) -> u64 {
        let before = if tile == 0 { initial } else { self.walk_back(tile - 1, column) };
        self.conclude(tile, column, before + count);
        before
    }

    /// Like [`resolve`](Self::resolve) from zero, by a whole warp. Where tiles are quick and columns
    /// few, one thread could not walk back as fast as they start.
    pub fn resolve_in_warp(self, tile: u32, column: u32, count: u64) -> u64 {
        let (mut mine, mut end) = (0, tile);
        while end > 0 {
            let mut state = 0;
            while warp::lane() < end && state >> COUNT_BITS < self.partial() {
                state = self.state(end - 1 - warp::lane(), column).load_relaxed();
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
            self.conclude(tile, column, before + count);
        }
        before
    }

    fn conclude(self, tile: u32, column: u32, sum: u64) {
        self.publish(tile, column, self.complete() << COUNT_BITS | sum);
    }

    fn publish(self, tile: u32, column: u32, state: u64) {
        give_way();
        self.state(tile, column).store_relaxed(state);
    }

    fn walk_back(self, mut tile: u32, column: u32) -> u64 {
        let mut sum = 0;
        loop {
            // Tile 0 is never partial, so the walk ends there at the latest.
            let read = |back| self.state(tile.saturating_sub(back as u32), column).load_relaxed();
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

    fn state(self, tile: u32, column: u32) -> Global<u64> {
        self.states.skip(u64::from(tile) * u64::from(COLUMNS)).skip(column)
    }

    fn partial(self) -> u64 {
        u64::from(2 * self.pass + 1)
    }

    fn complete(self) -> u64 {
        self.partial() + 1
    }
}
