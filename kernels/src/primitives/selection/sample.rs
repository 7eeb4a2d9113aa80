//! Finds a band from a sample.

use super::band::{Band, Source, stratified};
use super::bins::{Digits, Region, find_rank};
use super::finish::Workspace;
use super::job::{Job, NO_INDEX, Problem};
use super::sampling::{BATCH, Sampling};
use crate::collective::{Bounds, Ranked};
use crate::data::Word;
use crate::simt::{Block, Shape, opaque, strided};

/// The loads that a thread has in flight for a large sample, each of which goes to DRAM.
const LONG_BATCH: usize = 7;

/// A stratified sample of a source: one run of keys from each stretch of `stride` runs.
pub(super) struct Sample<'a, K, S> {
    pub block: Block<S>,
    pub workspace: &'a Workspace<K, S>,
    pub problem: &'a Problem,
    pub source: &'a Source<K>,
    pub plan: Sampling,
    pub seed: u32,
}

impl<K: Word, S: Shape> Sample<'_, K, S> {
    /// Finds the band. Each thread must have zeroed its bins, and they are left zero. Includes a
    /// barrier after the last use of the workspace's keys.
    pub fn band(&self, job: &Job<K>) -> Band<K> {
        let Sampling { size, first, last, .. } = self.plan;
        // A sample that fits is read once. Each thread reads back only what it has stored.
        let is_stored = size <= S::TILE;
        let mut bounds = Bounds::default();
        let mut store = |i, key: Ranked<K>| {
            self.workspace.keys.store(i, key);
            bounds.include(Bounds::of(key.ordinal));
        };
        if size <= S::TILE.min(2 * BATCH as u32 * S::THREADS) {
            self.for_each::<BATCH>(false, &mut store);
        } else if is_stored {
            self.for_each::<LONG_BATCH>(false, &mut store);
        }
        // Wide keys often share their top bits, and each 11 of those would cost a histogram.
        let Bounds { min, max } = if K::BITS > 32 && is_stored {
            self.workspace.bins.block_scan.bounds(self.block, bounds)
        } else {
            self.block.sync();
            Bounds { min: K::ZERO, max: K::MAX }
        };

        let mut band = Band::ALL;
        for end in strided((first == 0).into(), if last < size { 2 } else { 1 }, 1) {
            let (is_upper, all) = (end == 1, Region::new(min, max, job.len));
            match (self.narrow(is_stored, all, is_upper), is_upper) {
                (Some(region), true) => band.high = region.end(),
                (Some(region), false) => band.low = region.first,
                (None, _) => {}
            }
        }
        band
    }

    /// A radix select. Returns a region that holds the band's first or last sample, and few enough
    /// samples outside the band. Returns `None` if there is no such sample.
    fn narrow(&self, is_stored: bool, mut region: Region<K>, is_upper: bool) -> Option<Region<K>> {
        let (block, Workspace { bins, mailbox, .. }) = (self.block, self.workspace);
        let mut rank = if is_upper { self.plan.last } else { self.plan.first };
        loop {
            let digits = Digits::new::<S>(region);
            self.for_each::<BATCH>(is_stored, |_, key| {
                if region.contains(key) {
                    bins.counter(digits.bin(key)).increment();
                }
            });
            block.sync();
            let (starts, total) = bins.scan(block);
            bins.set(block, [0; 4]);
            find_rank(starts, rank, |i, start, end| {
                mailbox.store(0, 4 * block.thread() + i);
                mailbox.store(1, rank - start);
                mailbox.store(2, if is_upper { end - 1 - rank } else { rank - start });
            });
            block.sync();
            if rank >= total {
                return None;
            }
            (region, rank) = (digits.region_of(mailbox.load(0)), mailbox.load(1));
            if mailbox.load(2) <= self.plan.tolerance {
                return Some(region);
            }
        }
    }

    /// Calls `visit(i, key)` for this thread's share of the samples, `N` at a time. A sample past the end of
    /// the source has an index that no region contains.
    fn for_each<const N: usize>(&self, is_stored: bool, mut visit: impl FnMut(u32, Ranked<K>)) {
        let (Sampling { size, stride, run_log, .. }, len) = (self.plan, self.source.len);
        // Hide the thread from LLVM, which would hold every sample's number in a register throughout.
        for first in strided(opaque(self.block.thread()), size, N as u32 * S::THREADS) {
            let number = |j: usize| first + j as u32 * S::THREADS;
            let keys: [_; N] = if is_stored {
                core::array::from_fn(|j| {
                    self.workspace.keys.load(if number(j) < size { number(j) } else { first })
                })
            } else {
                let positions: [_; N] = core::array::from_fn(|j| {
                    let (stratum, in_run) = (number(j) >> run_log, number(j) % (1 << run_log));
                    (stratified(self.seed, stratum, stride) << run_log) + in_run
                });
                let keys = self.source.get(self.problem, positions.map(|at| at.min(len - 1)));
                core::array::from_fn(|j| {
                    let position = if positions[j] < len { keys[j].position } else { NO_INDEX };
                    Ranked { position, ..keys[j] }
                })
            };
            (0..N).filter(|&j| number(j) < size).for_each(|j| visit(number(j), keys[j]));
        }
    }
}
