//! Finds the same cuts as [`Partition`](super::partition::Partition), sooner if there are few tiles.
//!
//! Each round divides what is left of each run into shares, and ranks the last elements of those
//! among each other. Then it skips all the shares that surely come before the tile.

use super::Holder;
use super::pass::{MAX_FAN_IN, Pass, rank};
use crate::data::Fault;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Shape, Shared};

type Threads = Dims<8, 1, 0>;

/// Finds the cuts of a tile in each block.
pub struct Search<H: Holder> {
    /// The last element of each thread's share.
    samples: Shared<H::Held>,
    /// How many shares of each run are not empty.
    counts: Shared<u32>,
    /// How many elements of each run were skipped.
    skipped: Shared<u32>,
}

impl<H: Holder> Kernel for Search<H> {
    name!(Search<H: Holder>);
    type Params = Pass<H::Comparator>;
    type Shape = Threads;

    fn carve(arena: &mut Arena) -> Self {
        let (counts, skipped) = (arena.take(MAX_FAN_IN), arena.take(MAX_FAN_IN));
        Self { samples: arena.take(Threads::THREADS), counts, skipped }
    }

    fn run(self, block: Block<Threads>, pass: &Self::Params) {
        if pass.follows_failure() {
            return;
        }
        let (number, wanted) = (block.index(), pass.tiles_before(block.index()) * pass.tile);
        for way in block.cover(MAX_FAN_IN) {
            self.counts.store(way, 0);
            self.skipped.store(way, 0);
        }
        block.sync();

        let own = block.thread() / (Threads::THREADS / pass.fan_in);
        let (run, mut to_skip) = ([own, own + 1].map(|way| pass.run_start(number, way)), wanted);
        while to_skip > 0 {
            self.round(block, pass, own, run, to_skip);
            let skipped: u32 = (0..MAX_FAN_IN).map(|way| self.skipped.load(way)).sum();
            if skipped > wanted || wanted - skipped == to_skip {
                return pass.comparison.faults.report(Fault::Inconsistent);
            }
            to_skip = wanted - skipped;
        }
        for way in block.cover(MAX_FAN_IN) {
            pass.cuts.store(
                number * MAX_FAN_IN + way,
                pass.run_start(number, way) + self.skipped.load(way),
            );
        }
    }
}

impl<H: Holder> Search<H> {
    /// Skips most of `to_skip` elements. This thread has a share of run `own`. Ends with a barrier.
    fn round(
        &self,
        block: Block<Threads>,
        pass: &Pass<H::Comparator>,
        own: u32,
        [start, end]: [u32; 2],
        to_skip: u32,
    ) {
        let shares_log = Threads::THREADS.ilog2() - pass.fan_in.ilog2();
        let (share, place) =
            (((to_skip - 1) >> shares_log) + 1, block.thread() - (own << shares_log));
        let cut = start + self.skipped.load(own);
        let [from, to] = [place, place + 1].map(|place| (place * share).min(end - cut));
        let sample = pass.from.cast().load((cut + to).max(1) - 1);
        if place == 0 {
            self.counts.store(own, (end - cut).div_ceil(share).min(1 << shares_log));
        }
        self.samples.store(block.thread(), sample);
        block.sync();

        let read = |way: u32, i| self.samples.load((way.min(pass.fan_in - 1) << shares_log) + i);
        let lens = (|way| self.counts.load(way), 1 << shares_log);
        let whole_shares = place + 1 + rank::<H>(&pass.comparison, (sample, own), lens, read);
        // Each other run may also have all but one element of a further share before the sample.
        let most =
            u64::from(whole_shares) * u64::from(share) + u64::from((pass.fan_in - 1) * (share - 1));
        if most <= to_skip.into() {
            self.skipped.counter(own).fetch_add(to - from);
        }
        block.sync();
    }
}
