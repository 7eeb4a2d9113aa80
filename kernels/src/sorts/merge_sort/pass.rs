//! What the kernels of the merge sort share.

use super::{Comparison, Holder, recover};
use crate::simt::{Dims, Global, Shape};

/// A thread has an item for each run.
pub type Runs = Dims<1, 8, 0>;

/// The most runs that one pass merges.
pub const MAX_FAN_IN: u32 = Runs::ITEMS;

/// One pass of a merge sort. It merges each `ways` runs into one.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pass<C> {
    /// The order.
    pub comparison: Comparison<C>,
    /// The runs.
    pub from: Global,
    /// Where they are merged to.
    pub to: Global,
    /// The number of elements.
    pub len: u32,
    /// The elements that a block merges.
    pub tile: u32,
    /// The tiles in a run. Zero in the first pass, which sorts each tile from scratch.
    pub run_tiles: u32,
    /// A power of two.
    pub fan_in: u32,
    /// For each tile, its first index in each of [`MAX_FAN_IN`] runs.
    pub cuts: Global<u32>,
    /// For each place, how many passes of [`Place`](super::place::Place) have filled it.
    pub stamps: Global<u32>,
    /// How many merges came before this one.
    pub earlier: u32,
}

impl<C> Pass<C> {
    /// The first pass over `elements`, in place.
    pub fn first(comparison: Comparison<C>, elements: Global, len: u32, tile: u32) -> Self {
        let (from, to, cuts, stamps) = (elements, elements, Global::NULL, Global::NULL);
        Self { comparison, from, to, len, tile, run_tiles: 0, fan_in: 1, cuts, stamps, earlier: 0 }
    }

    /// Passes on any failure of the step before. Returns whether it had one.
    pub(super) fn follows_failure(&self) -> bool {
        recover::pass_on(self.comparison.faults)
    }

    /// How many tiles of its merge come before tile `number`.
    pub(super) fn tiles_before(&self, number: u32) -> u32 {
        number % (self.run_tiles * self.fan_in)
    }

    /// Where run `way` starts, in the merge that has tile `number`. Further runs are empty.
    pub(super) fn run_start(&self, number: u32, way: u32) -> u32 {
        let tiles = number - self.tiles_before(number) + way.min(self.fan_in) * self.run_tiles;
        (u64::from(tiles) * u64::from(self.tile)).min(self.len.into()) as u32
    }
}

/// How many elements of other runs come before `element`, which is in run `own`. Ties go to the
/// earlier run. `read(way, i)` is asked only for an `i` below that run's `len`, or else for zero.
///
/// The bisections keep in step, so that their latencies overlap. No run is longer than `longest`.
pub fn rank<H: Holder>(
    comparison: &Comparison<H::Comparator>,
    (element, own): (H::Held, u32),
    (len, longest): (impl Fn(u32) -> u32, u32),
    read: impl Fn(u32, u32) -> H::Held,
) -> u32 {
    type Others = Dims<1, { MAX_FAN_IN as usize - 1 }, 0>;
    let ways = Others::items(|i| i + u32::from(i >= own));
    let (lens, mut before) = (Others::items(|i| len(ways[i])), Others::items(|_| 0));
    let mut step = 1 << longest.ilog2();
    while step > 0 {
        let seen = Others::items(|i| read(ways[i], (before[i] + step).min(lens[i]).max(1) - 1));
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
