//! Finds the cuts of a multiway merge: where each output tile begins in every run.

use core::marker::PhantomData;

use super::Holder;
use super::pass::{MAX_FAN_IN, Pass, Runs};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape};

/// Each thread finds the cuts of one tile. This does the least work, and so suits many tiles.
pub struct Partition<H>(PhantomData<H>);

impl<H: Holder> Kernel for Partition<H> {
    name!(Partition<H: Holder>);
    type Params = Pass<H::Comparator>;
    type Shape = Runs;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<Runs>, pass: &Self::Params) {
        let number = block.index() * Runs::THREADS + block.thread();
        if pass.follows_failure() || number >= pass.len.div_ceil(pass.tile) {
            return;
        }
        let ends = Runs::items(|run| pass.run_start(number, run + 1));
        let mut cuts = Runs::items(|run| pass.run_start(number, run));
        let mut to_skip = pass.tiles_before(number) * pass.tile;
        while to_skip > 0 {
            // With steps that are powers of two, neighbouring tiles probe the same elements, and so hit
            // the cache.
            let stride = 1 << to_skip.div_ceil(pass.fan_in).ilog2();
            let step = |cut: u32, end: u32| u32::min(stride, end - cut);
            let probe =
                |cut, end| pass.from.cast::<H::Held>().load((cut + step(cut, end)).max(1) - 1);
            let mut seen = Runs::items(|run| probe(cuts[run], ends[run]));
            // Each run is probed `stride` elements past its cut. Fewer than `to_skip` elements can come
            // before the least of those probes, so that run's cut can advance to it.
            while to_skip > pass.fan_in * (stride - 1) {
                // The winning run is a one-hot mask. With an index, the compiler would move the arrays
                // to local memory.
                let (mut least, mut winner, mut cut, mut end) = (seen[0], 1u32, cuts[0], ends[0]);
                for run in 1..MAX_FAN_IN {
                    if (cuts[run] < ends[run])
                        & ((cut == end) | H::less(&pass.comparison, &seen[run], &least))
                    {
                        (least, winner, cut, end) = (seen[run], 1 << run, cuts[run], ends[run]);
                    }
                }
                (to_skip, cut) = (to_skip - step(cut, end), cut + step(cut, end));
                let next = probe(cut, end);
                for run in 0..MAX_FAN_IN {
                    if winner >> run & 1 != 0 {
                        (cuts[run], seen[run]) = (cut, next);
                    }
                }
            }
        }
        (0..MAX_FAN_IN).for_each(|run| pass.cuts.store(number * MAX_FAN_IN + run, cuts[run]));
    }
}
