//! The kernels of round 0, in the order of their launches, but for [`Plan`](super::plan::Plan),
//! which comes between the splits.

use super::finish::Finisher;
use super::runs::Gatherer;
use super::split::Splitter;
use super::survey::Surveyor;
use super::workspace::{List, Segment};
use super::{Params, presorted};
use crate::collective::Tile;
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Pending, Shape};

/// Chooses each span's map. If there is but one, the other blocks check whether it is in order.
pub struct Survey<K, S>(Surveyor<K, S>);

impl<K: Word, S: Shape> Kernel for Survey<K, S> {
    name!(Survey<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Surveyor::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        if params.checks_order && block.index() > 0 {
            return presorted::check::<K, S>(block, params, block.index() - 1, block.count() - 1);
        }
        let spans = params.spans.resolve();
        for number in block.jobs(spans.rows.count) {
            let span = spans.get(number, params.len());
            if span.len > 0 {
                self.survey(block, params, number, span);
            }
            if spans.are_listed() {
                self.list_tiles(block, params, number, span);
            }
        }
    }
}

impl<K: Word, S: Shape> Survey<K, S> {
    /// Ends with a barrier.
    fn survey(&self, block: Block<S>, params: &Params, number: u32, span: Span) {
        let (Self(surveyor), limits) = (self, params.limits);
        let is_top = span.len > limits.one_split;
        let ways = if is_top {
            limits.top(span.len)
        } else {
            limits.to_finish(span.len, limits.min_buckets)
        };
        let segment = Segment {
            span,
            ..surveyor.survey::<8>(block, params, params.data.from.keys, span, ways)
        };
        if is_top {
            surveyor.publish_top(block, params, number, segment);
        } else {
            let place = params.work.first_segments.skip(number);
            surveyor.publish_last(block, params, (0, params.split_tile), place, segment);
        }
        block.sync();
    }

    fn list_tiles(&self, block: Block<S>, params: &Params, number: u32, span: Span) {
        let count = span.len.div_ceil(params.split_tile);
        let [first] = block.reserve(self.0.mailbox, params.work.lengths(0), [(List::Tiles, count)]);
        for tile in block.cover(count) {
            params.work.tiles.store(first + tile, [number, tile * params.split_tile]);
        }
    }
}

/// Splits each tile of the input by its span's map.
pub struct SplitTop<K, V, S>(Splitter<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for SplitTop<K, V, S> {
    name!(SplitTop<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Splitter::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let findings = params.findings();
        let (Self(splitter), work, spans) = (self, &params.work, params.spans.resolve());
        let [number, skip] = match (spans.are_listed(), spans.rows.count) {
            (true, _) if block.index() >= work.length(0, List::Tiles).load(0u32) => return,
            (true, _) => work.tiles.load(block.index()),
            (false, 1) => [0, block.index() * S::TILE],
            (false, _) => {
                let tiles = spans.rows.width.div_ceil(S::TILE);
                [block.index() / tiles, block.index() % tiles * S::TILE]
            }
        };
        let span = spans.get(number, params.len());
        let (tile, start) =
            (Tile::starting_at(block, skip.into(), span.len.into()), span.start + skip);
        if tile.len == 0 || findings.direction().is_some() {
            return;
        }
        let segment = Pending::load(work.first_segments, number);
        let keys = splitter.stage.load(tile, params.data.from, start.into(), span.start.into());
        splitter.split(tile, keys, params, &segment.get(), start);
    }
}

/// Gathers each piece, and splits it by its segment's map.
pub struct SplitPieces<K, V, S> {
    splitter: Splitter<K, V, S>,
    gatherer: Gatherer<S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for SplitPieces<K, V, S> {
    name!(SplitPieces<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let splitter = Splitter::carve(arena);
        Self {
            splitter,
            gatherer: Gatherer::carve(arena, splitter.stage.words, splitter.stage.block_scan),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Self { splitter, gatherer }, work) = (self, &params.work);
        let piece = work.pieces.load(block.index());
        // A gap in the list. Testing both halves of the piece makes all its loads start at once.
        if (piece.column.rows == 0) | (piece.len == 0) {
            return;
        }
        let segment = Pending::load(work.segments, piece.segment);
        gatherer.locate(block, work.top.table, piece.column, piece.skip);
        let tile = Tile::new(block, piece.len);
        let keys = splitter.stage.gather(tile, params.primary, gatherer.indices(tile));
        splitter.split(tile, keys, params, &segment.get().last(), piece.target);
    }
}

/// Gathers each bucket, and sorts it into its place.
pub struct Finish<K, V, S>(Finisher<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for Finish<K, V, S> {
    name!(Finish<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Finisher::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        self.0.finish(block, params, 0);
    }
}
