//! Ranking: finding each key's slot in its tile, once the tile is ordered by digit.
//!
//! A key gets its slot from one shared atomic on its digit's counter. For a stable ranking each
//! warp has counters of its own. GPUs serve a warp's atomics row by row and lane by lane, which is
//! the order of positions, but PTX does not promise it. So whoever needs stability checks the staged
//! tile with [`restore_order`].

use core::ops::Range;

use super::{BlockScan, Sums, Tile};
use crate::simt::{Counter, Plain, Shape, Shared, opaque, strided, warp};

/// The most values that a digit can have.
pub const MAX_BUCKETS: u32 = 512;

/// From this many lanes of a row on one counter, votes are cheaper than their taking turns.
const CLUMP: u32 = 8;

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
    /// Room for the scan.
    pub block_scan: BlockScan<S>,
}

impl<S: Shape> Ranking<S> {
    /// The counters that a ranking needs: `radix` for each set, and a spare one for each lane.
    pub fn counters(radix: u32, stable: bool) -> u32 {
        (if stable { S::WARPS } else { 1 }) * radix + 32
    }

    /// Turns each item's digit into its slot. Unused items get their own position. One thread is
    /// told each digit's slots, by `on_run`.
    ///
    /// Starts and ends with a barrier, so the counters may share memory with anything.
    pub fn slots(
        self,
        digits: S::Items<u32>,
        on_run: impl FnMut(u32, Range<u32>),
    ) -> S::Items<u32> {
        let (tile, block) = (self.tile, self.tile.block);
        let set = if self.stable { block.warp() } else { 0 };
        let own = self.counters.skip(set * self.radix);
        let digits = tile.pad(digits, |_| (self.sets() - set) * self.radix + warp::lane());
        let mine = S::items(|i| own.counter(digits[i]));
        block.sync();
        for counter in block.cover(self.sets() * self.radix) {
            self.counters.store(counter, 0);
        }
        block.sync();
        tile.rows(|i| mine[i].increment());
        block.sync();
        self.turn_counts_into_starts(on_run);

        let slots =
            if tile.warp_is_busy() { self.place(mine) } else { S::items(|i| mine[i].address()) };
        block.sync();
        tile.pad(slots, |position| position)
    }

    /// Takes a slot for each item from its counter.
    fn place(self, counters: S::Items<Counter>) -> S::Items<u32> {
        let common = counters[0].of_first_lane();
        if warp::ballot(counters[0] == common).count_ones() >= CLUMP {
            return self.place_clump(counters, common);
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

    /// Places a warp's items when many have one counter, as in ordered or repetitive input. Those
    /// share a single atomic.
    fn place_clump(self, counters: S::Items<Counter>, common: Counter) -> S::Items<u32> {
        const { assert!(S::ITEMS <= 32) };
        let bits = (0..S::ITEMS).map(|i| u32::from(counters[i] == common) << i).sum();
        // The compiler would keep a flag for each item, if it knew what these bits say.
        let (in_clump, spare) =
            (opaque(bits), self.counters.counter(self.sets() * self.radix + warp::lane()));
        let is_in_clump = |bits: u32, i: u32| bits >> i & 1 != 0;
        let slots = S::items(|i| {
            self.start_row();
            if is_in_clump(in_clump, i) { spare } else { counters[i] }.fetch_add(1)
        });

        let (total, in_clump) = (Sums::of_warp(in_clump.count_ones(), 32).total, opaque(in_clump));
        let mut next =
            warp::shuffle(if warp::lane() == 0 { common.fetch_add(total) } else { 0 }, 0);
        S::items(|i| {
            let row = warp::ballot(is_in_clump(in_clump, i));
            let slot = next + warp::rank(row);
            next += row.count_ones();
            if is_in_clump(in_clump, i) { slot } else { slots[i] }
        })
    }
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
