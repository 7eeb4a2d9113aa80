//! Checks a caller's offsets, and lists the spans between them by class of length.
//!
//! [`Classify`] runs twice: once to check and count, and once to list. If the check fails it lists
//! nothing, and so no later kernel moves a key.

use core::marker::PhantomData;

use crate::collective::{Sums, Tile};
use crate::data::{Fault, Faults, Integers, Len, Span};
use crate::kernel::{Kernel, Shape};
use crate::simt::{Arena, Block, Global, Shared, warp};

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
    /// The span that starts at offset `number`. The last offset starts an empty one.
    fn span(&self, number: u32) -> Span {
        let [start, end] = [number, number + 1]
            .map(|number| self.offsets.load_or(number.min(self.count - 1).into(), 0));
        if start > end || end > self.len.bound {
            self.is_refused.store_relaxed(1);
            self.faults.report(Fault::BadOffsets);
        }
        Span { start: start as u32, len: end.min(self.len.get()).saturating_sub(start) as u32 }
    }

    fn class(&self, span: Span) -> u32 {
        let shorter = self.longest.iter().map(|&longest| u32::from(longest < span.len)).sum();
        if span.len < self.shortest { IDLE } else { shorter }
    }
}

/// Takes a tile of offsets in each block.
pub struct Classify<S> {
    counters: Shared<u32>,
    shape: PhantomData<S>,
}

impl<S: Shape> Kernel for Classify<S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { counters: arena.take(IDLE + 1), shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        if params.lists && params.is_refused.load(0u32) != 0 {
            return;
        }
        let (counters, start) = (self.counters, block.index() * S::TILE);
        let tile = Tile::starting_at(block, start.into(), params.count.into());
        let spans = S::items(|i| params.span(start + tile.position(i)));
        let classes = S::items(|i| params.class(spans[i]));
        block.cover(IDLE + 1).for_each(|class| counters.store(class, 0));
        block.sync();
        let ranks = S::items(|i| counters.counter(classes[i]).fetch_add(1));
        block.sync();

        if block.warp() == 0 {
            self.reserve(block, params);
        }
        block.sync();
        (0..S::ITEMS)
            .filter(|&i| params.lists && classes[i] != IDLE)
            .for_each(|i| params.list.store(counters.load(classes[i]) + ranks[i], spans[i]));
    }
}

impl<S: Shape> Classify<S> {
    /// Adds the block's counts to the tally, and turns them into places in the list. This is the
    /// work of one warp.
    fn reserve(&self, block: Block<S>, params: &Params) {
        let (class, [counted, listed]) = (warp::lane(), params.tallies);
        let total = if params.lists && class < IDLE { counted.load(class) } else { 0 };
        let start = Sums::of_warp(total, 32).before;
        if class < IDLE {
            let tally = if params.lists { listed } else { counted };
            self.counters
                .store(class, start + tally.skip(class).fetch_add(self.counters.load(class)));
        }
        if block.index() == 0 && class <= IDLE {
            params.starts.store(class, start);
        }
    }
}
