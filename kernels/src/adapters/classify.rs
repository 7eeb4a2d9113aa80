//! Checks a caller's offsets, and lists the numbers of the segments, grouped into classes by length.
//!
//! [`Classify`] runs twice: once to check and count, and once to list. If the check fails it lists
//! nothing, and so no later kernel moves a key.

use core::marker::PhantomData;

use crate::collective::{Sums, Tile};
use crate::data::{Fault, Faults, Integers, Len};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The largest number of classes.
pub const CLASSES: usize = 16;

/// The class of spans that need no sorting. It is not listed.
const IDLE: u32 = CLASSES as u32;

/// The parameters of [`Classify`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// Each span runs from one of these to the next.
    pub offsets: Integers,
    /// The number of offsets.
    pub count: Len,
    /// Whether every second span is a gap, which is not sorted.
    pub has_gaps: bool,
    /// The number of keys. No offset may exceed the bound, and spans are cut off at the length.
    pub len: Len,
    /// The shortest span that needs sorting.
    pub shortest: u32,
    /// The longest span of each class, ascending.
    pub longest: [u32; CLASSES],
    /// Whether this is the second launch.
    pub lists: bool,
    /// A zeroed flag, which is set if the check fails.
    pub is_refused: Global<u32>,
    /// Zeroed counters for each class: one set for the first launch, and one for the second.
    pub counts: [Global<u32>; 2],
    /// Zeroed. Gets the start of each class in the list, and then the end of the last.
    pub starts: Global<u32>,
    /// Gets the number of each span that needs sorting.
    pub list: Global<u32>,
    /// Where to report a failed check.
    pub faults: Faults,
}

impl Params {
    /// The length of the span that starts at each offset of a tile. It is zero for a gap, and for the
    /// last offset.
    fn lengths<S: Shape>(&self, tile: Tile<S>, first: u64) -> S::Items<u32> {
        let last = self.count.get() - 1;
        let numbers = |next: u64| S::items(|i| (tile.index(first, i) + next).min(last));
        let (starts, ends) =
            (self.offsets.load_all::<S>(numbers(0)), self.offsets.load_all::<S>(numbers(1)));
        if (0..S::ITEMS)
            .fold(false, |any, i| any | (starts[i] > ends[i]) | (ends[i] > self.len.bound))
        {
            self.is_refused.store_relaxed(1);
            self.faults.report(Fault::BadOffsets);
        }
        let len = self.len.get();
        let is_gap = |i| self.has_gaps & (tile.index(first, i) % 2 == 1);
        S::items(|i| if is_gap(i) { 0 } else { ends[i].min(len).saturating_sub(starts[i]) as u32 })
    }

    fn class(&self, len: u32) -> u32 {
        let shorter = self.longest.iter().map(|&longest| u32::from(longest < len)).sum();
        if len < self.shortest { IDLE } else { shorter }
    }
}

/// Counts or lists the spans, with a grid-stride loop over tiles of offsets.
pub struct Classify<S> {
    counters: Shared<u32>,
    shape: PhantomData<S>,
}

impl<S: Shape> Kernel for Classify<S> {
    name!(Classify<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { counters: arena.take(IDLE + 1), shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (class, counted) = (warp::lane(), params.counts[0]);
        let starts =
            Sums::of_warp(if params.lists && class < IDLE { counted.load(class) } else { 0 }, 32);
        if params.lists && (starts.total == 0 || params.is_refused.load(0u32) != 0) {
            return;
        }
        if block.index() == 0 && block.thread() <= IDLE {
            params.starts.store(class, starts.before);
        }
        for (tile, first) in Tile::share(block, params.count.get()) {
            let lengths = params.lengths(tile, first);
            // This barrier also ends the previous tile's use of the counters.
            if block.any((0..S::ITEMS).fold(false, |any, i| any | (lengths[i] >= params.shortest)))
            {
                self.count(tile, first as u32, params, lengths, starts.before);
            }
        }
    }
}

impl<S: Shape> Classify<S> {
    /// Counts the spans of the tile that starts at offset `first`, and in the second launch lists them.
    /// In lane `i`, `start` is where class `i` starts in the list.
    fn count(
        &self,
        tile: Tile<S>,
        first: u32,
        params: &Params,
        lengths: S::Items<u32>,
        start: u32,
    ) {
        let (block, counters) = (tile.block, self.counters);
        let classes = S::items(|i| params.class(lengths[i]));
        block.cover(IDLE + 1).for_each(|class| counters.store(class, 0));
        block.sync();
        let ranks = S::items(|i| counters.counter(classes[i]).fetch_add(1));
        block.sync();
        let totals = if params.lists { params.counts[1] } else { params.counts[0] };
        let (class, count) = (block.thread(), counters.load(block.thread().min(IDLE)));
        if class < IDLE && count > 0 {
            counters.store(class, start + totals.skip(class).fetch_add(count));
        }
        block.sync();
        (0..S::ITEMS).filter(|&i| params.lists && classes[i] != IDLE).for_each(|i| {
            params.list.store(counters.load(classes[i]) + ranks[i], first + tile.position(i))
        });
    }
}
