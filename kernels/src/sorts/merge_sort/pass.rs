//! What the kernels of the merge sort share.

use super::{Comparison, Holder, recover};
use crate::simt::{Dims, Global, Shape};

/// A shape in which a thread has one item for each run.
pub type Runs = Dims<1, 8, 0>;

/// The most runs that one pass merges.
pub const MAX_FAN_IN: u32 = Runs::ITEMS;

/// One pass of a merge sort. It merges every `fan_in` neighbouring runs into one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass<C> {
    /// The order.
    pub comparison: Comparison<C>,
    /// The runs.
    pub from: Global,
    /// Where they are merged to.
    pub to: Global,
    /// Null, or each element's index in the sort's input. The first pass does not read these.
    pub from_indices: Global<u32>,
    /// Where those indices are moved to, with their elements.
    pub to_indices: Global<u32>,
    /// The number of elements.
    pub len: u32,
    /// The elements that a block merges.
    pub tile: u32,
    /// The tiles in a run. Zero in the first pass, which sorts each tile from scratch.
    pub run_tiles: u32,
    /// How many runs make one: a power of two.
    pub fan_in: u32,
    /// For each tile, its first index in each of [`MAX_FAN_IN`] runs.
    pub cuts: Global<u32>,
    /// For each output index, how many times [`Place`](super::place::Place) has written it.
    pub write_counts: Global<u32>,
    /// How many merging passes came before this one.
    pub merges_before: u32,
}

impl<C> Pass<C> {
    /// The first pass over `elements` and any `indices`, in place.
    pub fn first(
        comparison: Comparison<C>,
        (elements, indices): (Global, Global<u32>),
        len: u32,
        tile: u32,
    ) -> Self {
        let (from, to, cuts, write_counts) = (elements, elements, Global::NULL, Global::NULL);
        Self {
            comparison,
            from,
            to,
            from_indices: indices,
            to_indices: indices,
            len,
            tile,
            run_tiles: 0,
            fan_in: 1,
            cuts,
            write_counts,
            merges_before: 0,
        }
    }

    /// Whether the previous launch failed. If so, this launch reports the same faults.
    pub(super) fn follows_failure(&self) -> bool {
        recover::inherit_faults(self.comparison.faults)
    }

    /// How many tiles of its merge come before tile `number`.
    pub(super) fn tiles_before(&self, number: u32) -> u32 {
        number % (self.run_tiles * self.fan_in)
    }

    /// Where run `run` starts, in the merge that has tile `number`. Runs past the last are empty.
    pub(super) fn run_start(&self, number: u32, run: u32) -> u32 {
        let tiles = number - self.tiles_before(number) + run.min(self.fan_in) * self.run_tiles;
        (u64::from(tiles) * u64::from(self.tile)).min(self.len.into()) as u32
    }
}

/// How many elements of other runs come before `element`, which is in run `own`. Ties go to the
/// earlier run. `read(run, i)` is called only with an `i` below that run's `len`, or with zero.
///
/// The binary searches advance together, so that their loads overlap. No run is longer than `longest`.
pub fn rank<H: Holder>(
    comparison: &Comparison<H::Comparator>,
    (element, own): (H::Held, u32),
    (len, longest): (impl Fn(u32) -> u32, u32),
    read: impl Fn(u32, u32) -> H::Held,
) -> u32 {
    type Others = Dims<1, { MAX_FAN_IN as usize - 1 }, 0>;
    let others = Others::items(|i| i + u32::from(i >= own));
    let (lens, mut before) = (Others::items(|i| len(others[i])), Others::items(|_| 0));
    let mut step = 1 << longest.ilog2();
    while step > 0 {
        let seen = Others::items(|i| read(others[i], (before[i] + step).min(lens[i]).max(1) - 1));
        for i in 0..Others::ITEMS {
            let is_earlier = i < own;
            let (a, b) = if is_earlier { (element, seen[i]) } else { (seen[i], element) };
            let comes_first = H::less(comparison, &a, &b) != is_earlier;
            before[i] = if comes_first { (before[i] + step).min(lens[i]) } else { before[i] };
        }
        step /= 2;
    }
    (0..Others::ITEMS).map(|i| before[i]).sum()
}
