//! Finds where each tile of a merge of many runs starts in each of them.

use core::marker::PhantomData;

use super::Holder;
use super::pass::{MAX_FAN_IN, Pass, Runs};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape};

/// Finds the cuts of a tile in each thread, with the least work.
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
        let ends = Runs::items(|way| pass.run_start(number, way + 1));
        let mut cuts = Runs::items(|way| pass.run_start(number, way));
        let mut to_skip = pass.tiles_before(number) * pass.tile;
        while to_skip > 0 {
            // Powers of two make neighbouring tiles look at the same elements, which the cache has.
            let share = 1 << to_skip.div_ceil(pass.fan_in).ilog2();
            let step = |cut: u32, end: u32| u32::min(share, end - cut);
            let look =
                |cut, end| pass.from.cast::<H::Held>().load((cut + step(cut, end)).max(1) - 1);
            let mut seen = Runs::items(|way| look(cuts[way], ends[way]));
            // Fewer than `to_skip` elements can come before the least that is seen a share ahead in
            // any run. So that run can be skipped that far.
            while to_skip > pass.fan_in * (share - 1) {
                // The winner is a bit, as the compiler would turn an index into an array in memory.
                let (mut least, mut winner, mut cut, mut end) = (seen[0], 1u32, cuts[0], ends[0]);
                for way in 1..MAX_FAN_IN {
                    if (cuts[way] < ends[way])
                        & ((cut == end) | H::less(&pass.comparison, &seen[way], &least))
                    {
                        (least, winner, cut, end) = (seen[way], 1 << way, cuts[way], ends[way]);
                    }
                }
                (to_skip, cut) = (to_skip - step(cut, end), cut + step(cut, end));
                let next = look(cut, end);
                for way in 0..MAX_FAN_IN {
                    if winner >> way & 1 != 0 {
                        (cuts[way], seen[way]) = (cut, next);
                    }
                }
            }
        }
        (0..MAX_FAN_IN).for_each(|way| pass.cuts.store(number * MAX_FAN_IN + way, cuts[way]));
    }
}
