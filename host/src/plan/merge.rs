//! The merge sort, by a user's comparator.

use gpusort_kernels::Comparator;
use gpusort_kernels::data::MAX_HELD_BYTES;
use gpusort_kernels::kernel::Entry;
use gpusort_kernels::simt::Global;
use gpusort_kernels::sorts::merge_sort::merge::Merge;
use gpusort_kernels::sorts::merge_sort::partition::Partition;
use gpusort_kernels::sorts::merge_sort::pass::{MAX_FAN_IN, Pass};
use gpusort_kernels::sorts::merge_sort::place::Place;
use gpusort_kernels::sorts::merge_sort::search::Search;
use gpusort_kernels::sorts::merge_sort::{Comparison, recover};
use gpusort_kernels::tuning::single::RECOVER;

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::Array;

/// Up to this many elements, one block is faster than several launches.
const ONE_BLOCK: u32 = 1792;

/// A shorter tile would leave threads idle, and take just as long.
const LEAST_TILE: u32 = 256;

/// A short sort takes another pass rather than a longer first tile than this.
const SHORT_TILE: u32 = 2560;

/// How the merge passes are done, in order of the input size that each suits.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    /// Each element finds its output position by binary searches of the other runs.
    Place,
    /// Blocks merge tiles. A whole block searches for the boundaries of each tile.
    Search,
    /// Blocks merge tiles. One thread searches for the boundaries of each tile.
    Partition,
}

/// A kernel, its number of blocks and its parameters.
type Launch<C> = (&'static Entry<Pass<C>>, u64, Pass<C>);

/// A sort or an argsort by a comparator, of at most 2^31 elements.
#[derive(Clone)]
pub(crate) struct MergeSort<C> {
    pub elements: Array,
    pub comparator: C,
    /// The columns that move in place with the elements.
    pub values: Vec<Array>,
    /// If this is an argsort, it gets each element's original position, and nothing else is written.
    pub indices: Option<Array>,
}

impl<C: Comparator> Operation for MergeSort<C> {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let (&Self { elements, comparator, indices, .. }, len) = (self, self.elements.len_or(None));
        if elements.len < 2 || elements.element_bytes == 0 {
            indices.inspect(|&indices| plan.count_up(indices, len));
            return Ok(());
        }
        let comparison = Comparison { faults: plan.faults(), elements: elements.start, comparator };
        let is_held = elements.element_bytes <= MAX_HELD_BYTES;
        if is_held && self.values.is_empty() && indices.is_none() {
            plan.merge_passes(comparison, elements, None);
            return Ok(());
        }
        let narrow = indices.filter(|indices| indices.element_bytes == 4);
        let order = narrow.unwrap_or_else(|| plan.take_indices(len));
        plan.count_up(order, len);
        plan.scoped(|plan| match (is_held, indices) {
            (true, Some(_)) => {
                let copy = plan.take_array(len.bound, elements.element_bytes);
                plan.copy(elements, copy, len)
                    .map(|()| plan.merge_passes(comparison, copy, Some(order)))
            }
            _ => {
                let (held, beside) = if is_held { (elements, Some(order)) } else { (order, None) };
                plan.merge_passes(comparison, held, beside);
                Ok(())
            }
        })?;
        match (indices, narrow) {
            (_, Some(_)) => Ok(()),
            (Some(wide), None) => plan.widen(order, wide),
            (None, None) => {
                let columns = self.values.iter().copied().chain((!is_held).then_some(elements));
                plan.permute_columns(columns, order, len)
            }
        }
    }
}

impl Plan<'_> {
    /// Sorts `held`, which has the elements themselves or, if those are large, their indices. In the
    /// first case, any `indices` must count up from zero, and move with the elements.
    fn merge_passes<C: Comparator>(
        &mut self,
        comparison: Comparison<C>,
        held: Array,
        indices: Option<Array>,
    ) {
        let buffer = |held: Array, indices: Option<Array>| {
            (held.start, indices.map_or(Global::NULL, |indices| indices.start.cast()))
        };
        let (primary, len) = (buffer(held, indices), held.len as u32);
        let most = Merge::<C::Holder>::TILE.min(self.tuning().max_merge_tile);
        if len <= most.min(ONE_BLOCK) {
            return self.launch(Kernels::MERGE, 1, Pass::first(comparison, primary, len, len));
        }
        let (method, tile) = self.merge_method(len, most);
        let (mut first, count) = (Pass::first(comparison, primary, len, tile), len.div_ceil(tile));

        let mut with_copy =
            |array: Array| (array, self.take_array(len.into(), array.element_bytes));
        let (held, indices) = (with_copy(held), indices.map(with_copy));
        let (logs, alternate) =
            (fan_in_logs(count), buffer(held.1, indices.map(|indices| indices.1)));
        let write_counts = if method == Method::Place { len } else { 0 };
        let most_steps = 1 + 2 * logs.len() as u32;
        let (words, write_counts) =
            self.zeroed(|plan| (plan.take(recover::words(most_steps)), plan.take(write_counts)));
        (first.write_counts, first.cuts) = (write_counts, self.take(count * MAX_FAN_IN));

        let (mut steps, mut reads_alternate) = (0, 0);
        for (kernel, blocks, mut pass) in Kernels::steps(method, first, &logs, alternate) {
            pass.comparison.faults = recover::faults_of(words, steps);
            (steps, reads_alternate) =
                (steps + 1, reads_alternate | u64::from(pass.from == alternate.0) << steps);
            self.launch(kernel, blocks, pass);
        }
        for (array, copy) in [held].into_iter().chain(indices) {
            let (alternate, primary) = (copy.start.cast(), array.start.cast());
            let (bytes, faults) = (array.bytes() as u64, comparison.faults);
            let params = recover::Params {
                words,
                steps,
                reads_alternate,
                alternate,
                primary,
                bytes,
                faults,
            };
            self.launch(&RECOVER, self.enough_blocks().min(count.into()), params);
        }
    }

    /// The method for `len` elements, and a tile of at most `most`.
    fn merge_method(&self, len: u32, most: u32) -> (Method, u32) {
        let (tuning, share) = (self.tuning(), len / self.multiprocessors() as u32);
        if share < tuning.most_placed {
            // Take the shortest tile that needs no more than this many passes.
            let passes = fan_in_logs(len.div_ceil(most.min(SHORT_TILE))).len().max(1);
            (Method::Place, len.div_ceil(MAX_FAN_IN.pow(passes as u32)).max(LEAST_TILE).min(most))
        } else {
            (if share < tuning.most_searched { Method::Search } else { Method::Partition }, most)
        }
    }
}

/// The kernels that a user's crate compiled around `C`.
struct Kernels<C>(C);

impl<C: Comparator> Kernels<C> {
    const MERGE: &'static Entry<Pass<C>> = &Entry::of_user::<Merge<C::Holder>, 4>(C::CODE, 0);
    const PLACE: &'static Entry<Pass<C>> = &Entry::of_user::<Place<C::Holder>, 4>(C::CODE, 1);
    const SEARCH: &'static Entry<Pass<C>> = &Entry::of_user::<Search<C::Holder>, 4>(C::CODE, 2);
    const PARTITION: &'static Entry<Pass<C>> =
        &Entry::of_user::<Partition<C::Holder>, 4>(C::CODE, 3);

    /// The first pass, and a merge for each of `logs`.
    fn steps(
        method: Method,
        mut pass: Pass<C>,
        logs: &[u32],
        alternate: (Global, Global<u32>),
    ) -> Vec<Launch<C>> {
        let (primary, len, count) =
            ((pass.from, pass.from_indices), pass.len.into(), pass.len.div_ceil(pass.tile).into());
        // The first pass can work in place, so the last can always write the primary buffer.
        let target = |merges_done: usize| {
            if (logs.len() - merges_done) % 2 == 1 { alternate } else { primary }
        };
        (pass.to, pass.to_indices) = target(0);
        let mut steps = vec![(Self::MERGE, count, pass)];
        for (earlier, log) in logs.iter().enumerate() {
            let (to, to_indices) = target(earlier + 1);
            pass = Pass {
                from: pass.to,
                to,
                from_indices: pass.to_indices,
                to_indices,
                run_tiles: pass.run_tiles.max(1) * pass.fan_in,
                fan_in: 1 << log,
                merges_before: earlier as u32,
                ..pass
            };
            steps.push(match method {
                Method::Place => (Self::PLACE, tiles(Self::PLACE, len), pass),
                Method::Search => (Self::SEARCH, count, pass),
                Method::Partition => {
                    (Self::PARTITION, count.div_ceil(Self::PARTITION.threads.into()), pass)
                }
            });
            steps.extend((method != Method::Place).then_some((Self::MERGE, count, pass)));
        }
        steps
    }
}

/// The logarithm of the fan-in of each merge pass. The passes share the levels evenly.
fn fan_in_logs(tiles: u32) -> Vec<u32> {
    let levels = tiles.next_power_of_two().ilog2();
    let merges = levels.div_ceil(MAX_FAN_IN.ilog2());
    (0..merges).map(|pass| (levels + merges - 1 - pass) / merges).collect()
}
