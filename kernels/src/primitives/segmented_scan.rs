//! Running sums of floats, and of any numbers by row or by segment, in one pass.
//!
//! Whole arrays of integers have the faster [`scan`], whose look-back may add in any order.

use core::marker::PhantomData;

use super::fold::{Fold, Operator, bits_at};
use super::scan;
use crate::collective::Tile;
use crate::data::{Fault, Faults, Integers, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, strided, warp};

/// A caller's segments, which are the parameters of [`MarkSegments`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Segments {
    /// Each segment runs from one of these to the next. They are null if there are no segments.
    pub offsets: Integers,
    /// The number of offsets, which is at least one.
    pub count: u32,
    /// The number of terms, which no offset may exceed.
    pub len: u32,
    /// Zeroed, and one word longer than the scan's tiles need. Gets a bit where each segment starts.
    pub heads: Global<u32>,
    /// A zeroed flag, which is set if the offsets are bad.
    pub is_refused: Global<u32>,
    /// Where to report bad offsets.
    pub faults: Faults,
}

impl Segments {
    /// No segments.
    pub const NONE: Self = Self {
        offsets: Integers::NONE,
        count: 0,
        len: 0,
        heads: Global::NULL,
        is_refused: Global::NULL,
        faults: Faults::NONE,
    };
}

/// Checks the offsets and marks the start of each segment, with a thread for each offset.
pub struct MarkSegments<S>(PhantomData<S>);

impl<S: Shape> Kernel for MarkSegments<S> {
    name!(MarkSegments<S: Shape>);
    type Params = Segments;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, segments: &Segments) {
        let offset =
            |number: u32| segments.offsets.load_or(number.min(segments.count - 1).into(), 0);
        let number = block.index() * S::THREADS + block.thread();
        let (start, end) = (offset(number), offset(number + 1));
        if start > end || end > segments.len.into() {
            segments.is_refused.store_relaxed(1);
            segments.faults.report(Fault::BadOffsets);
        } else if start < end {
            // Empty segments are skipped, so no bit is added twice.
            segments.heads.skip(start / 32).fetch_add(1 << (start % 32));
        }
    }
}

/// The parameters of [`SegmentedScan`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The terms and the sums. With rows or segments there are at most 2^31, and the sums of each
    /// start from the initial value.
    pub scan: scan::Params,
    /// Whether the terms are floats.
    pub of_floats: bool,
    /// The width of a row, or zero if there are no rows.
    pub width: u32,
    /// The segments, which have been marked.
    pub segments: Segments,
}

impl Params {
    /// A bit for each of the `S::ITEMS` terms from index `first` on that starts a row or a segment.
    fn heads<S: Shape>(&self, first: u32) -> u32 {
        if self.width > 0 {
            let next_row = self.width - 1 - (first + (self.width - 1)) % self.width;
            strided(next_row, S::ITEMS, self.width).fold(0, |heads, i| heads | 1 << i)
        } else if self.segments.heads.is_null() {
            0
        } else {
            bits_at::<S>(first, |word| self.segments.heads.load(word))
        }
    }

    /// The positions of the tile at `start` whose sums are written. Bad offsets leave none.
    fn written<S: Shape>(&self, tile: Tile<S>, start: u64) -> core::ops::Range<u32> {
        let Segments { offsets, count, is_refused, .. } = self.segments;
        if is_refused.is_null() {
            return 0..tile.len;
        }
        let position = |number: u32| {
            offsets.load_or(number.into(), 0).saturating_sub(start).min(tile.len.into()) as u32
        };
        if is_refused.load(0u32) == 0 { position(0)..position(count - 1) } else { 0..0 }
    }
}

/// Scans one tile of 32- or 64-bit words in each block.
pub struct SegmentedScan<W, S> {
    fold: Fold<W, S>,
    ticket: Shared<u32>,
}

impl<W: Word, S: Shape> Kernel for SegmentedScan<W, S> {
    name!(SegmentedScan<W: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { fold: Fold::carve(arena), ticket: arena.take(1) }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let scan = &params.scan;
        let add = if params.of_floats { Operator::AddFloats } else { Operator::AddIntegers };
        let (fold, number) = (self.fold, scan.look_back.claim(block, self.ticket));
        let (tile, start) = Tile::numbered(block, number, scan.len);
        let (striped, first) = (tile.read(scan.from.cast(), start), Fold::<W, S>::first(block));
        let heads = params.heads::<S>((start as u32).wrapping_add(first));
        let (written, terms) = (params.written(tile, start), fold.blocked(tile, striped));
        let own = Fold::<W, S>::of_thread(add, terms, heads);
        let within_tile = fold.begin(block, add, (scan.look_back, number), own);
        block.sync();

        let initial = W::truncate(scan.initial.into());
        let mut sum = add.apply(initial, fold.finish(add, within_tile));
        for i in 0..S::ITEMS {
            let before = if heads >> i & 1 != 0 { initial } else { sum };
            sum = add.apply(before, terms[i]);
            fold.staged.store(first + i, if scan.inclusive { sum } else { before });
        }
        warp::sync();
        let (to, tile) = (scan.to.cast(), tile.afresh());
        let sums = S::items(|i| fold.staged.load(tile.position(i)));
        (0..S::ITEMS)
            .filter(|&i| written.contains(&tile.position(i)))
            .for_each(|i| to.store(tile.index(start, i), sums[i]));
    }
}
