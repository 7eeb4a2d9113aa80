//! Finds the same cuts as [`Partition`](super::partition::Partition), with less latency if there are
//! few tiles.
//!
//! Each round divides what is left of each run into equal chunks, one for each thread, and ranks the
//! chunks' last elements among each other. It then skips all the chunks that must precede the tile.

use super::Holder;
use super::pass::{MAX_FAN_IN, Pass, rank};
use crate::data::Fault;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Shape, Shared};

type Threads = Dims<8, 1, 0>;

/// Each block finds the cuts of one tile.
pub struct Search<H: Holder> {
    /// The last element of each thread's chunk.
    samples: Shared<H::Held>,
    /// How many chunks of each run are not empty.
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
        for run in block.cover(MAX_FAN_IN) {
            self.counts.store(run, 0);
            self.skipped.store(run, 0);
        }
        block.sync();

        let own = block.thread() / (Threads::THREADS / pass.fan_in);
        let (bounds, mut to_skip) = ([own, own + 1].map(|run| pass.run_start(number, run)), wanted);
        while to_skip > 0 {
            self.round(block, pass, own, bounds, to_skip);
            let skipped: u32 = (0..MAX_FAN_IN).map(|run| self.skipped.load(run)).sum();
            if skipped > wanted || wanted - skipped == to_skip {
                return pass.comparison.faults.report(Fault::Inconsistent);
            }
            to_skip = wanted - skipped;
        }
        for run in block.cover(MAX_FAN_IN) {
            pass.cuts.store(
                number * MAX_FAN_IN + run,
                pass.run_start(number, run) + self.skipped.load(run),
            );
        }
    }
}

impl<H: Holder> Search<H> {
    /// Skips most of `to_skip` elements. This thread has a chunk of run `own`. Ends with a barrier.
    fn round(
        &self,
        block: Block<Threads>,
        pass: &Pass<H::Comparator>,
        own: u32,
        [start, end]: [u32; 2],
        to_skip: u32,
    ) {
        let chunks_log = Threads::THREADS.ilog2() - pass.fan_in.ilog2();
        let (chunk, place) =
            (((to_skip - 1) >> chunks_log) + 1, block.thread() - (own << chunks_log));
        let cut = start + self.skipped.load(own);
        let [from, to] = [place, place + 1].map(|place| (place * chunk).min(end - cut));
        let sample = pass.from.cast().load((cut + to).max(1) - 1);
        if place == 0 {
            self.counts.store(own, (end - cut).div_ceil(chunk).min(1 << chunks_log));
        }
        self.samples.store(block.thread(), sample);
        block.sync();

        let read = |run: u32, i| self.samples.load((run.min(pass.fan_in - 1) << chunks_log) + i);
        let lens = (|run| self.counts.load(run), 1 << chunks_log);
        let whole_chunks = place + 1 + rank::<H>(&pass.comparison, (sample, own), lens, read);
        // Each other run may also have all but one element of a further chunk before the sample.
        let most =
            u64::from(whole_chunks) * u64::from(chunk) + u64::from((pass.fan_in - 1) * (chunk - 1));
        if most <= to_skip.into() {
            self.skipped.counter(own).fetch_add(to - from);
        }
        block.sync();
    }
}
