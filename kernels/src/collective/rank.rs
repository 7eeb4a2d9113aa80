//! Ranking: finding each key's slot in its tile, once the tile is ordered by digit. It does the job
//! of CUB's `BlockRadixRank`.
//!
//! A key gets its slot from one shared atomic on its digit's counter. For a stable ranking each
//! warp has counters of its own. GPUs serve a warp's atomics row by row and lane by lane, which is
//! the order of positions, but PTX does not promise it. So a caller that needs stability checks the
//! staged tile with [`restore_order`].

use core::ops::Range;

use super::{BlockScan, Sums, Tile};
use crate::simt::{Counter, Plain, Shape, Shared, opaque, strided, warp};

/// The most buckets that one split of the adaptive sort makes.
pub const MAX_BUCKETS: u32 = 512;

/// Lanes that add to one counter take turns. From this many on, it is faster to combine them.
const CONFLICTS: u32 = 8;

/// One ranking of a tile.
#[derive(Clone, Copy)]
pub struct Ranking<S> {
    /// The tile.
    pub tile: Tile<S>,
    /// Every digit is below this.
    pub radix: u32,
    /// Whether items with equal digits should keep their order.
    pub stable: bool,
    /// As many as [`Ranking::counters`] says.
    pub counters: Shared<u32>,
    /// The temporary storage of the scan.
    pub block_scan: BlockScan<S>,
}

impl<S: Shape> Ranking<S> {
    /// The counters that a ranking needs: `radix` for each set, and a dummy for each lane.
    pub fn counters(radix: u32, stable: bool) -> u32 {
        (if stable { S::WARPS } else { 1 }) * radix + 32
    }

    /// Turns each item's digit into its slot. Unused items get their own position. For each digit,
    /// one thread calls `on_run` with that digit's slots.
    ///
    /// Starts and ends with a barrier, so the counters may share memory with anything.
    pub fn slots(
        self,
        digits: S::Items<u32>,
        on_run: impl FnMut(u32, Range<u32>),
    ) -> S::Items<u32> {
        let (tile, block, mine) = (self.tile, self.tile.block, self.count(digits, on_run));
        let slots =
            if tile.warp_is_busy() { self.place(mine) } else { S::items(|i| mine[i].address()) };
        block.sync();
        tile.pad(slots, |position| position)
    }

    /// The first half of [`slots`](Self::slots), which calls `on_run`. Returns each item's counter.
    pub fn count(
        self,
        digits: S::Items<u32>,
        on_run: impl FnMut(u32, Range<u32>),
    ) -> S::Items<Counter> {
        let (tile, block) = (self.tile, self.tile.block);
        let set = if self.stable { block.warp() } else { 0 };
        let own = self.counters.skip(set * self.radix);
        let digits = tile.pad(digits, |_| (self.sets() - set) * self.radix + warp::lane());
        let mine = S::items(|i| own.counter(digits[i]));
        block.sync();
        if self.stable {
            strided(warp::lane(), self.radix, 32).for_each(|counter| own.store(counter, 0));
            warp::sync();
        } else {
            block.cover(self.radix).for_each(|counter| self.counters.store(counter, 0));
            block.sync();
        }
        tile.rows(|i| mine[i].increment());
        block.sync();
        self.turn_counts_into_starts(on_run);
        mine
    }

    /// Takes a slot for each item from its counter.
    fn place(self, counters: S::Items<Counter>) -> S::Items<u32> {
        let common = counters[0].of_first_lane();
        if warp::ballot(counters[0] == common).count_ones() >= CONFLICTS {
            let is_ordered = run_heads(counters[S::ITEMS / 2]).count_ones() <= 32 / CONFLICTS;
            // A third method slows the kernels for pairs on all inputs, so they do without it.
            return if is_ordered && !self.stable {
                self.place_runs(counters)
            } else {
                self.place_heavy(counters, common)
            };
        }
        S::items(|i| {
            self.start_row();
            counters[i].fetch_add(1)
        })
    }

    fn start_row(self) {
        if self.stable {
            warp::in_step();
        }
    }

    fn sets(self) -> u32 {
        if self.stable { S::WARPS } else { 1 }
    }

    fn turn_counts_into_starts(self, mut on_run: impl FnMut(u32, Range<u32>)) {
        let block = self.tile.block;
        let mut done = 0;
        // A thread takes two digits, whose counts share one scan as its low and its high half.
        for first in strided(0, self.radix, 2 * S::THREADS) {
            let digits = [0, 1].map(|half| first + half * S::THREADS + block.thread());
            let counter = |set, digit| set * self.radix + digit;
            let counts = digits.map(|digit| match digit < self.radix {
                true => {
                    S::steps(self.sets()).map(|set| self.counters.load(counter(set, digit))).sum()
                }
                false => 0u32,
            });
            let sums = self.block_scan.exclusive_sum(block, counts[1] << 16 | counts[0]);
            for half in 0..2 {
                let (digit, field) = (digits[half], |sum: u32| (sum >> (16 * half)) & 0xffff);
                if digit < self.radix {
                    let mut start = done + field(sums.before);
                    on_run(digit, start..start + counts[half]);
                    for set in S::steps(self.sets()) {
                        let count = self.counters.load(counter(set, digit));
                        self.counters.store(counter(set, digit), start);
                        start += count;
                    }
                }
                done += field(sums.total);
            }
            block.sync();
        }
    }

    /// A counter of this lane's own, for an atomic that must have no effect. The assembler would
    /// turn a conditional atomic into a branch.
    fn dummy_counter(self) -> Counter {
        self.counters.counter(self.sets() * self.radix + warp::lane())
    }

    /// Places a warp's items when neighbours mostly share a counter, as in input that is nearly
    /// ordered. Each run of such lanes takes one atomic.
    fn place_runs(self, counters: S::Items<Counter>) -> S::Items<u32> {
        let (lane, dummy) = (warp::lane(), self.dummy_counter());
        S::items(|i| {
            let heads = run_heads(counters[i]);
            let rank = lane - (heads & (warp::lower_lanes() << 1 | 1) | 1).ilog2();
            // The last lane of a run knows its length.
            let lasts = (heads >> 1 | 1 << 31) >> lane;
            let start = if lasts & 1 != 0 { counters[i] } else { dummy }.fetch_add(rank + 1);
            warp::shuffle(start, lane + lasts.trailing_zeros()) + rank
        })
    }

    /// Places a warp's items when one counter is `common` to many of them, as with a heavy key.
    /// Those items share a single atomic.
    fn place_heavy(self, counters: S::Items<Counter>, common: Counter) -> S::Items<u32> {
        const { assert!(S::ITEMS <= 32) };
        let bits = (0..S::ITEMS).map(|i| u32::from(counters[i] == common) << i).sum();
        // Hide the bits from LLVM, which would otherwise keep a predicate alive for each item.
        let (heavy, dummy) = (opaque(bits), self.dummy_counter());
        let has_bit = |bits: u32, i: u32| bits >> i & 1 != 0;
        let slots = S::items(|i| {
            self.start_row();
            if has_bit(heavy, i) { dummy } else { counters[i] }.fetch_add(1)
        });

        let (total, heavy) = (Sums::of_warp(heavy.count_ones(), 32).total, opaque(heavy));
        let mut next =
            warp::shuffle(if warp::lane() == 0 { common.fetch_add(total) } else { 0 }, 0);
        S::items(|i| {
            let row = warp::ballot(has_bit(heavy, i));
            let slot = next + warp::rank(row);
            next += row.count_ones();
            if has_bit(heavy, i) { slot } else { slots[i] }
        })
    }
}

/// A bit for lane 0, and for each lane whose counter differs from that of the lane before.
fn run_heads(counter: Counter) -> u32 {
    warp::ballot(warp::shuffle_up(counter.address(), 1) != counter.address()) | 1
}

/// Makes sure that `staged` ascends by `rank`, after a stable [`Ranking`] put it in order. Starts
/// and ends with a barrier.
///
/// Should the check ever fail, keys are near their slots, and exchanges between neighbours repair it.
pub fn restore_order<S: Shape, T: Plain, R: Ord>(
    tile: Tile<S>,
    staged: Shared<T>,
    rank: impl Fn(T) -> R,
) {
    let block = tile.block;
    let pairs = tile.shortened(1);
    block.sync();
    let mut disorder = false;
    pairs.each(|i| {
        disorder |= rank(staged.load(tile.position(i))) > rank(staged.load(tile.position(i) + 1))
    });
    while block.any(disorder) {
        disorder = false;
        for parity in 0..2 {
            for at in strided(2 * block.thread() + parity, pairs.len, 2 * S::THREADS) {
                let (left, right) = (staged.load(at), staged.load(at + 1));
                if rank(left) > rank(right) {
                    staged.store(at, right);
                    staged.store(at + 1, left);
                    disorder = true;
                }
            }
            block.sync();
        }
    }
}
