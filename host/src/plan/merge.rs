//! The merge sort, by a user's comparator.

use gpusort_kernels::Comparator;
use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::kernel::Entry;
use gpusort_kernels::tuning::single::VERDICT;
use gpusort_kernels::user::merge::Merge;
use gpusort_kernels::user::partition::{MAX_WAYS, Partition, Pass};
use gpusort_kernels::user::{MAX_HELD_BYTES, Rule, verdict};

use super::{Array, Plan};
use crate::Result;

/// The search for a tile's cuts takes longer with more ways, however few the tiles. Below this many
/// tiles for each multiprocessor, half the ways make up for their extra passes.
const FEW_TILES: u64 = 8;

impl Plan<'_> {
    pub fn merge_sort<C: Comparator>(
        &mut self,
        elements: Array,
        len: u32,
        comparator: C,
    ) -> Result<()> {
        if len < 2 || elements.element_bytes == 0 {
            return Ok(());
        }
        if elements.element_bytes <= MAX_HELD_BYTES {
            return self.merge_passes(elements, elements, len, comparator);
        }
        let (whole, indices) = (Len::of(len.into()), self.take_array(len.into(), 4));
        self.count_up(indices, whole);
        self.scoped(|plan| plan.merge_passes(elements, indices, len, comparator))?;
        self.permute(elements, indices, whole)
    }

    /// Sorts what is `held` of the elements: themselves, or their indices.
    fn merge_passes<C: Comparator>(
        &mut self,
        elements: Array,
        held: Array,
        len: u32,
        comparator: C,
    ) -> Result<()> {
        let partition = const { &Entry::of_user::<Partition<C::Holder>, 2>(C::CODE, 0) };
        let merge = const { &Entry::of_user::<Merge<C::Holder>, 2>(C::CODE, 1) };
        let tile = Merge::<C::Holder>::TILE.min(self.tuning().max_merge_tile);
        let tiles = len.div_ceil(tile);
        let is_short = u64::from(tiles) < FEW_TILES * self.multiprocessors();
        let ways_logs = ways_logs(tiles, if is_short { MAX_WAYS / 2 } else { MAX_WAYS });
        let passes = ways_logs.len() as u32;

        let (spare, cuts) =
            (self.take_array(len.into(), held.element_bytes), self.take(tiles * MAX_WAYS));
        let words = self.zeroed(|plan| plan.take(verdict::words(passes)));
        let (mut from, mut to, mut run_tiles) = (held.start, spare.start, 0);
        for (number, log) in (0..).zip(ways_logs) {
            let [searching, merging] = verdict::words_of_pass(words, number).map(|panicked| {
                let rule = Rule { panicked, elements: elements.start, comparator };
                Pass { rule, from, to, len, tile, run_tiles, ways: 1 << log, cuts }
            });
            if number > 0 {
                self.launch(partition, tiles.div_ceil(partition.threads).into(), searching);
            }
            self.launch(merge, tiles.into(), merging);
            (from, to, run_tiles) = (to, from, run_tiles.max(1) << log);
        }

        let (away, faults) = (self.take::<u32>(1u32), self.gpu.stream.faults());
        self.launch(&VERDICT, 1, verdict::Params { words, passes, len, away, faults });
        let on_device = Integers { array: away.cast(), wide: false };
        self.copy(spare, held, Len { bound: len.into(), on_device })
    }
}

/// The logarithm of each pass's ways, as even as can be. The first pass merges no runs.
fn ways_logs(tiles: u32, most_ways: u32) -> Vec<u32> {
    let levels = tiles.next_power_of_two().ilog2();
    let merges = levels.div_ceil(most_ways.ilog2());
    [0].into_iter().chain((0..merges).map(|pass| (levels + merges - 1 - pass) / merges)).collect()
}
