//! The kernels of round 0, in the order of their launches. [`PlanPieces`](super::plan::PlanPieces)
//! runs between the two splits.

use super::finish::Finisher;
use super::gather::Gatherer;
use super::narrow::Histogram;
use super::params::Params;
use super::presorted;
use super::sampler::Sampler;
use super::split::TileSplit;
use super::survey::{Findings, Flag, Share};
use super::workspace::{List, Region};
use crate::collective::Tile;
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Pending, Shape};

/// Samples each span, and chooses how to split it. If there is only one span, the other blocks
/// survey it.
pub struct SampleSpans<K, S> {
    sampler: Sampler<K, S>,
    histogram: Histogram<K, S>,
}

impl<K: Word, S: Shape> Kernel for SampleSpans<K, S> {
    name!(SampleSpans<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { sampler: arena.overlay(Sampler::carve), histogram: arena.overlay(Histogram::carve) }
    }

    fn run(self, block: Block<S>, params: &Params) {
        if params.has_survey() && block.index() > 0 {
            let share = Share::of(block.index(), block.count());
            if params.checks_order {
                presorted::check::<K, S>(block, params, share);
            }
            if K::BITS >= 32 && params.narrow.is_tried() {
                self.histogram.run(block, params, share);
            }
            return;
        }
        let spans = params.spans.resolve();
        for number in block.jobs(spans.rows.count) {
            let span = spans.get(number, params.len());
            if span.len > 0 {
                self.sample(block, params, number, span);
            }
            if spans.are_listed() {
                self.list_tiles(block, params, number, span);
            }
        }
    }
}

impl<K: Word, S: Shape> SampleSpans<K, S> {
    /// Publishes the region of span `number`. Ends with a barrier.
    fn sample(&self, block: Block<S>, params: &Params, number: u32, span: Span) {
        let (sampler, limits) = (self.sampler, params.limits);
        let is_top = span.len > limits.one_split;
        let fan_out = match is_top {
            true => limits.top(span.len),
            false => limits.to_finish(span.len, limits.min_buckets),
        };
        let keys = params.data.from.keys;
        let (size, sampled) = sampler.sample_span::<8>(block, params, keys, span, fan_out);
        let is_nearly_ascending = params.has_survey() && sampler.mostly_ascends(block, size);
        let is_in_place = params.data.from == params.primary;
        if is_nearly_ascending && is_top && is_in_place && block.thread() == 0 {
            Flag::OrderedTiles.word(params).store(0u32, 1);
        }
        let region = sampler.choose(block, size, sampled, fan_out);
        let shift = if params.shift.is_null() { 0 } else { params.shift.load(0u32) };
        let span = Span { start: span.start + shift, ..span };
        let region = Region { span, is_nearly_ascending: is_nearly_ascending.into(), ..region };
        if is_top {
            sampler.publish_top(block, params, number, region);
        } else {
            let place = params.work.span_regions.skip(number);
            sampler.publish_last(block, params, (0, params.split_tile), place, region);
        }
        block.sync();
    }

    fn list_tiles(&self, block: Block<S>, params: &Params, number: u32, span: Span) {
        let count = span.len.div_ceil(params.split_tile);
        let [first] =
            block.reserve(self.sampler.mailbox, params.work.lengths(0), [(List::Tiles, count)]);
        for tile in block.cover(count) {
            params.work.tiles.store(first + tile, [number, tile * params.split_tile]);
        }
    }
}

/// Orders each tile of the input by the buckets of its span.
pub struct SplitTop<K, V, S>(TileSplit<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for SplitTop<K, V, S> {
    name!(SplitTop<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(TileSplit::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let findings = Findings::load(params);
        let (Self(split), work, spans) = (self, &params.work, params.spans.resolve());
        let [number, skip] = match (spans.are_listed(), spans.rows.count) {
            (true, _) if block.index() >= work.length(0, List::Tiles) => return,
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
        if tile.len == 0 || findings.shortcut().is_some() {
            return;
        }
        let region = Pending::load(work.span_regions, number);
        if findings.has_ordered_tiles()
            && split.leave_if_ordered(tile.afresh(), params, &region.get(), start)
        {
            return;
        }
        let keys = split.stage.load(tile, params.data.from, start.into(), span.start.into());
        let region = &region.get();
        split.run(tile, keys, params, region, region.span.start + skip);
    }
}

/// Gathers each piece of a top-level bucket, and orders it by the buckets of the next level.
pub struct SplitPieces<K, V, S> {
    split: TileSplit<K, V, S>,
    gatherer: Gatherer<S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for SplitPieces<K, V, S> {
    name!(SplitPieces<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let split = TileSplit::carve(arena);
        Self { split, gatherer: Gatherer::carve(arena, split.stage.words, split.stage.block_scan) }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Self { split, gatherer }, work) = (self, &params.work);
        let piece = work.pieces.load(block.index());
        // Skip a gap in the list. Testing a field from each half of the piece keeps the compiler
        // from delaying the second half's load until after the test.
        if (piece.bucket.rows == 0) | (piece.len == 0) {
            return;
        }
        let region = Pending::load(work.regions, piece.region);
        gatherer.locate(block, work.top.table, piece.bucket, piece.skip);
        let tile = Tile::new(block, piece.len);
        let keys = split.stage.gather(tile, params.primary, gatherer.indices(tile));
        let region = &region.get().not_top();
        split.run(tile, keys, params, region, piece.target);
    }
}

/// Gathers each bucket, and sorts it into its place in the output.
pub struct Finish<K, V, S>(Finisher<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for Finish<K, V, S> {
    name!(Finish<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Finisher::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (findings, count) = (Findings::load(params), params.work.length(0, List::Buckets));
        if block.index() >= count || findings.shortcut().is_some() {
            return;
        }
        // Prefetching the next entry is slower: the sort would spill the register that holds it.
        for number in block.jobs(count) {
            self.0.finish(block, params, 0, number, params.work.buckets.load(number));
        }
    }
}
