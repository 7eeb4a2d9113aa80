//! Checks a caller's offsets, and lists the spans between them by class of length.
//!
//! [`Classify`] runs twice: once to check and count, and once to list. If the check fails it lists
//! nothing, and so no later kernel moves a key.

use core::marker::PhantomData;

use crate::collective::{Sums, Tile};
use crate::data::{Fault, Faults, Integers, Len, Span};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The most classes.
pub const CLASSES: usize = 16;

/// The class of spans that need no sorting. It is not listed.
const IDLE: u32 = CLASSES as u32;

/// The parameters of [`Classify`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// Each span runs from one of these to the next.
    pub offsets: Integers,
    /// How many offsets there are: at least one.
    pub count: u32,
    /// The keys. No offset may pass its bound, and spans are cut off at its length.
    pub len: Len,
    /// The shortest span that needs sorting.
    pub shortest: u32,
    /// The longest span of each class, ascending.
    pub longest: [u32; CLASSES],
    /// Whether this is the second launch.
    pub lists: bool,
    /// Zero at first: set if the check fails.
    pub is_refused: Global<u32>,
    /// Zeros at first: the spans of each class, as counted and as listed.
    pub tallies: [Global<u32>; 2],
    /// Zeros at first: where each class starts in the list, and then where the last ends.
    pub starts: Global<u32>,
    /// The spans.
    pub list: Global<Span>,
    /// Where to report a failed check.
    pub faults: Faults,
}

impl Params {
    /// The span that starts at each offset of a tile. The last offset starts an empty one.
    fn spans<S: Shape>(&self, tile: Tile<S>, first: u64) -> S::Items<Span> {
        let numbers =
            |next: u64| S::items(|i| (tile.index(first, i) + next).min((self.count - 1).into()));
        let (starts, ends) =
            (self.offsets.load_all::<S>(numbers(0)), self.offsets.load_all::<S>(numbers(1)));
        if (0..S::ITEMS)
            .fold(false, |any, i| any | (starts[i] > ends[i]) | (ends[i] > self.len.bound))
        {
            self.is_refused.store_relaxed(1);
            self.faults.report(Fault::BadOffsets);
        }
        let len = self.len.get();
        S::items(|i| Span {
            start: starts[i] as u32,
            len: ends[i].min(len).saturating_sub(starts[i]) as u32,
        })
    }

    fn class(&self, span: Span) -> u32 {
        let shorter = self.longest.iter().map(|&longest| u32::from(longest < span.len)).sum();
        if span.len < self.shortest { IDLE } else { shorter }
    }
}

/// Takes tiles of offsets in each block.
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
        let (class, counted) = (warp::lane(), params.tallies[0]);
        let starts =
            Sums::of_warp(if params.lists && class < IDLE { counted.load(class) } else { 0 }, 32);
        if params.lists && (starts.total == 0 || params.is_refused.load(0u32) != 0) {
            return;
        }
        if block.index() == 0 && block.thread() <= IDLE {
            params.starts.store(class, starts.before);
        }
        for (tile, first) in Tile::share(block, params.count.into()) {
            let spans = params.spans(tile, first);
            // This barrier also keeps one tile from the counters of the last.
            if block
                .any((0..S::ITEMS).fold(false, |any, i| any | (spans[i].len >= params.shortest)))
            {
                self.tally(block, params, spans, starts.before);
            }
        }
    }
}

impl<S: Shape> Classify<S> {
    /// Counts a tile's spans, or lists them. Each lane has the `start` of the class of its number.
    fn tally(&self, block: Block<S>, params: &Params, spans: S::Items<Span>, start: u32) {
        let (counters, classes) = (self.counters, S::items(|i| params.class(spans[i])));
        block.cover(IDLE + 1).for_each(|class| counters.store(class, 0));
        block.sync();
        let ranks = S::items(|i| counters.counter(classes[i]).fetch_add(1));
        block.sync();
        let tally = if params.lists { params.tallies[1] } else { params.tallies[0] };
        let (class, count) = (block.thread(), counters.load(block.thread().min(IDLE)));
        if class < IDLE && count > 0 {
            counters.store(class, start + tally.skip(class).fetch_add(count));
        }
        block.sync();
        (0..S::ITEMS)
            .filter(|&i| params.lists && classes[i] != IDLE)
            .for_each(|i| params.list.store(counters.load(classes[i]) + ranks[i], spans[i]));
    }
}
