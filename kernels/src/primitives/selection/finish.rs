//! Ranks a job's candidates in shared memory.

use core::ops::Range;

use super::band::{Band, Source};
use super::bins::{Bins, Region, find_rank};
use super::job::{Job, Problem};
use super::ranked_keys::RankedKeys;
use super::sampling::BATCH;
use super::scale::Scale;
use super::ties::{Indices, Ties, fullest_bin};
use crate::collective::{Bounds, Ranked};
use crate::data::{Span, Word};
use crate::simt::{Arena, Block, Shape, Shared};

/// The shared memory of a block that does whole jobs.
pub(super) struct Workspace<K, S> {
    /// The sample, then the positions of the candidates in their source, and then the candidates.
    pub keys: RankedKeys<K>,
    pub bins: Bins<S>,
    ties: Ties<K, S>,
    /// Three words that one thread posts for all.
    pub mailbox: Shared<u32>,
}

/// The keys of a source that are in a band.
pub(super) struct Candidates<K> {
    pub band: Band<K>,
    /// Their ranks in the row. If there are as many as the source has, no positions are listed.
    pub ranks: Span,
}

impl<K: Word, S: Shape> Workspace<K, S> {
    pub fn carve(arena: &mut Arena) -> Self {
        let keys = RankedKeys::carve(arena, S::TILE + BATCH as u32);
        Self { keys, bins: Bins::carve(arena), ties: Ties::carve(arena), mailbox: arena.take(3) }
    }

    /// Calls `emit(rank, key)` in some thread for each rank of the job's window. The bins must be zero.
    pub fn finish(
        &self,
        block: Block<S>,
        problem: &Problem,
        (job, source): (&Job<K>, &Source<K>),
        candidates: &Candidates<K>,
        emit: impl Fn(u32, Ranked<K>),
    ) {
        let Span { start: below, len } = candidates.ranks;
        let (first, end) = (job.window.start - below, job.window.start + job.window.len - below);
        let (items, bounds) = self.fetch(block, problem, source, len);
        let Bounds { min, max } = self.bins.block_scan.bounds(block, bounds);
        let scale = Scale::new::<S>(region(min, max, job.len, &candidates.band));
        let left = len.saturating_sub(block.thread());
        let has_item = |i| i * S::THREADS < left;
        let mut bins = S::items(|_| 0);
        Self::for_each_batch(len, |i| bins[i] = scale.bin(items[i]));

        let (mut is_spread, indices) = (false, Indices::new(job.len, candidates.band.high));
        let spread = |bin, key| self.ties.spread(&scale, indices, bin, key);
        let is_crowded = loop {
            Self::for_each_batch(len, |i| {
                if has_item(i) {
                    self.bins.counter(bins[i]).increment();
                }
            });
            block.sync();
            let (starts, is_crowded) =
                self.scan(block, first..end, fullest_bin::<S>() << u32::from(is_spread));
            if !is_crowded || is_spread {
                break is_crowded;
            }
            self.ties.record(block, starts);
            self.bins.set(block, [0; 4]);
            block.sync();
            if !scale.divides_ties() {
                Self::for_each_batch(len, |i| self.ties.offer(bins[i], items[i]));
                block.sync();
            }
            is_spread = true;
            Self::for_each_batch(len, |i| bins[i] = spread(bins[i], items[i]));
        };

        // Only the bins that overlap the window are filled and ranked.
        let [(from, first_bin), (to, last_bin)] =
            [0, 1].map(|i| self.mailbox.load(i)).map(|word| (word >> 16, word & 0xffff));
        let mut slots = S::items(|_| u32::MAX);
        Self::for_each_batch(len, |i| {
            if has_item(i) && first_bin <= bins[i] && bins[i] <= last_bin {
                slots[i] = self.bins.counter(bins[i]).fetch_add(1);
            }
        });
        Self::for_each_batch(len, |i| {
            if slots[i] != u32::MAX {
                self.keys.store(slots[i] - from, items[i]);
            }
        });
        if block.thread() < BATCH as u32 {
            self.keys.store(to - from + block.thread(), Band::ALL.high);
        }
        if is_crowded {
            self.keys.sort(block, self.bins.block_scan, to - from);
        } else {
            block.sync();
        }

        for slot in block.cover(to - from) {
            let (key, mut rank) = (self.keys.load(slot), from + slot);
            if !is_crowded {
                // Each filled bin's counter has moved on to its end.
                let bin = if is_spread { spread(scale.bin(key), key) } else { scale.bin(key) };
                let start = if bin == first_bin { from } else { self.bins.load(bin - 1) };
                let slots = start - from..self.bins.load(bin) - from;
                rank = start + self.keys.count_before::<{ BATCH as u32 }>(key, slots);
            }
            if first <= rank && rank < end {
                emit(below + rank, key);
            }
        }
    }

    /// Turns each bin's count into its start, and posts the first and the last bin of the `window`, with
    /// the slots that they span. Returns this thread's starts, and whether any bin of the window has
    /// more than `fullest` keys. Ends with a barrier.
    fn scan(&self, block: Block<S>, window: Range<u32>, fullest: u32) -> ([u32; 5], bool) {
        let (starts, _) = self.bins.scan(block);
        self.bins.set(block, [starts[0], starts[1], starts[2], starts[3]]);
        let bin = |i| 4 * block.thread() + i;
        find_rank(starts, window.start, |i, start, _| self.mailbox.store(0, start << 16 | bin(i)));
        find_rank(starts, window.end - 1, |i, _, end| self.mailbox.store(1, end << 16 | bin(i)));
        let is_crowded = |i: usize| {
            (starts[i + 1] - starts[i] > fullest)
                & (starts[i] < window.end)
                & (starts[i + 1] > window.start)
        };
        (starts, block.any((0..4).fold(false, |any, i| any | is_crowded(i))))
    }

    /// Calls `visit` for each item up to the last batch in which any thread has one of `len` keys.
    fn for_each_batch(len: u32, mut visit: impl FnMut(u32)) {
        // The first item is a batch of its own, because a small k needs no more.
        visit(0);
        for batch in 0..(S::ITEMS - 1).div_ceil(BATCH as u32) {
            let first = 1 + batch * BATCH as u32;
            if first * S::THREADS < len {
                (0..BATCH as u32).filter(|j| first + j < S::ITEMS).for_each(|j| visit(first + j));
            }
        }
    }

    /// Loads this thread's candidates, and finds the bounds of their ordinals. Items past the end repeat
    /// the last candidate.
    fn fetch(
        &self,
        block: Block<S>,
        problem: &Problem,
        source: &Source<K>,
        len: u32,
    ) -> (S::Items<Ranked<K>>, Bounds<K>) {
        let (mut items, mut bounds) = (S::items(|_| Ranked::default()), Bounds::default());
        Self::for_each_batch(len, |i| {
            let slot = (i * S::THREADS + block.thread()).min(len - 1);
            items[i] =
                source.load(if len == source.len { slot } else { self.keys.words().load(slot) });
        });
        if !problem.canonical.is_identity() {
            Self::for_each_batch(len, |i| {
                items[i].ordinal = problem.canonical.float(items[i].ordinal)
            });
        }
        Self::for_each_batch(len, |i| {
            items[i].ordinal = problem.order.ordinal(items[i].ordinal);
            bounds.include(Bounds::of(items[i].ordinal));
        });
        (items, bounds)
    }
}

/// The least region that is known to hold candidates with these bounds, in a row of `len` keys. If
/// they all tie, the band's ends bound their indices.
fn region<K: Word>(min: K, max: K, len: u32, Band { low, high }: &Band<K>) -> Region<K> {
    let mut region = Region::new(min, max, len);
    if min == high.ordinal {
        region.extent.position = high.position.min(len) - 1;
    }
    if max == low.ordinal {
        region.first.position = low.position;
        region.extent.position -= low.position;
    }
    region
}
