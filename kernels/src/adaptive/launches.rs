//! The kernels of a sort with two splits, in the order of their launches. They make up round 0.

use super::finish::Finisher;
use super::runs::{Cutting, Extent, Gatherer};
use super::split::{Splitter, Target};
use super::survey::{Job, Surveyor, check_order};
use super::workspace::{Column, List, NO_SEGMENT, Piece};
use super::{Params, map, sample};
use crate::collective::{Bounds, Tile};
use crate::kernel::Kernel;
use crate::shape::Shape;
use crate::simt::{Arena, Block, Global, Shared};
use crate::word::{Payload, Word};

/// Block 0 chooses the top map, while the others check whether the input is in order already.
pub struct Survey<K, S>(Surveyor<K, S>);

impl<K: Word, S: Shape> Kernel for Survey<K, S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Surveyor::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Self(surveyor), len, ways) = (self, params.len(), params.limits.top());
        if block.index() > 0 {
            check_order::<K, S>(block, params, block.index() - 1, block.count() - 1);
        } else {
            let size = Surveyor::<K, S>::sample_size(len, ways);
            let index = |i| sample::position(i, size, len);
            let sampled = surveyor.fetch(block, params, params.data.from.keys, size, index);
            surveyor.publish(
                block,
                params.work.top,
                0,
                surveyor.choose(block, size, sampled, ways),
            );
        }
    }
}

/// Splits each tile of the input by the top map.
pub struct SplitTop<K, V, S>(Splitter<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for SplitTop<K, V, S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Splitter::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Self(splitter), work, start) = (self, &params.work, block.index() * S::TILE);
        let tile = Tile::starting_at(block, start.into(), params.len().into());
        if tile.len == 0 || params.is_done() {
            return;
        }
        let segment = &work.top.segments.load(0u32);
        let keys = splitter.stage.load(tile, params.data.from, start.into());
        let to = Target {
            level: work.top,
            segment,
            columns: params.home,
            start,
            starts: work.top_starts(),
        };
        splitter.split(tile, keys, &params.data.order, to);
    }
}

/// Makes a segment of each top bucket: cuts it into pieces, samples it, and chooses its map.
pub struct Plan<K, S> {
    surveyor: Surveyor<K, S>,
    mailbox: Shared<u32>,
}

/// The parameters of [`Plan`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PlanParams {
    /// The sort.
    pub sort: Params,
    /// The tile of [`SplitTop`] and [`SplitPieces`].
    pub split_tile: u32,
    /// Whether the keys are bare, so that equal ones can be written without being read.
    pub bare: bool,
}

impl<K: Word, S: Shape> Kernel for Plan<K, S> {
    type Params = PlanParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { surveyor: Surveyor::carve(arena), mailbox: arena.take(1) }
    }

    fn run(self, block: Block<S>, plan: &PlanParams) {
        let (params, work, number) = (&plan.sort, &plan.sort.work, block.index());
        let top = work.top.segments.load(0u32);
        if number >= top.ways || params.is_done() {
            return;
        }
        let start = work.top_starts().load(number);
        let end =
            if number + 1 < top.ways { work.top_starts().load(number + 1) } else { params.len() };
        let extent = Extent { start, len: end - start };
        if extent.len == 0 {
            return;
        }

        let column =
            Column::of(&top, number, params.len().div_ceil(plan.split_tile), plan.split_tile);
        let cutting = Cutting {
            column,
            extent,
            piece_len: plan.split_tile,
            segment: number,
            pieces: work.pieces,
        };
        match map::only_ordinal::<K>(work.top, &top, number) {
            Some(ordinal) if plan.bare => self.plan_fill(block, params, cutting, ordinal),
            _ => self.plan_split(block, params, cutting),
        }
    }
}

impl<K: Word, S: Shape> Plan<K, S> {
    /// Takes `count` places in a list of round 0. Includes a barrier.
    fn append(&self, block: Block<S>, params: &Params, list: List, count: u32) -> u32 {
        if block.thread() == 0 {
            self.mailbox.store(0, params.work.length(0, list).fetch_add(count));
        }
        block.sync();
        self.mailbox.load(0)
    }

    fn plan_fill(&self, block: Block<S>, params: &Params, cutting: Cutting, ordinal: K) {
        let cutting = Cutting { piece_len: params.limits.capacity, segment: NO_SEGMENT, ..cutting };
        let count = cutting.extent.len.div_ceil(cutting.piece_len);
        let first = self.append(block, params, List::Strays, count);
        for i in block.cover(count) {
            params.work.strays.store(first + i, cutting.piece(i * cutting.piece_len));
            params.work.stray_bounds.cast().store(first + i, Bounds::of(ordinal));
        }
    }

    fn plan_split(&self, block: Block<S>, params: &Params, cutting: Cutting) {
        let (surveyor, Extent { start, len }) = (self.surveyor, cutting.extent);
        let first = self.append(block, params, List::Pieces, len.div_ceil(cutting.piece_len));
        let pieces: Global<Piece> = cutting.pieces.skip(first);

        // Each sample's place holds its index until it is fetched.
        let ways = params.limits.to_finish(len, 1);
        let size = Surveyor::<K, S>::sample_size(len, ways);
        Cutting { pieces, ..cutting }.cut(
            block,
            surveyor.reducer,
            params.work.top.table,
            |ranks, index| {
                for (i, rank) in sample::between(ranks.start, ranks.end, size, len) {
                    surveyor.samples.store(i, K::truncate((index + rank - ranks.start).into()));
                }
            },
        );
        let index = |i| surveyor.samples.load(i).low_u32();
        let sampled = surveyor.fetch(block, params, params.home.keys, size, index);

        let job = Job { round: 0, number: cutting.segment, start, len, tile: cutting.piece_len };
        surveyor.publish_last(block, params, job, surveyor.choose(block, size, sampled, ways));
    }
}

/// Gathers each piece, and splits it by its segment's map.
pub struct SplitPieces<K, V, S> {
    splitter: Splitter<K, V, S>,
    gatherer: Gatherer<S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for SplitPieces<K, V, S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let splitter = Splitter::carve(arena);
        Self {
            splitter,
            gatherer: Gatherer::carve(arena, splitter.stage.words, splitter.stage.reducer),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Self { splitter, gatherer }, work) = (self, &params.work);
        if block.index() >= work.length(0, List::Pieces).load(0u32) {
            return;
        }
        let piece = gatherer.locate_piece(block, work.top.table, work.pieces, block.index());
        let segment = &work.last.segments.load(piece.segment);
        let tile = Tile::new(block, piece.len.into());
        let keys = splitter.stage.gather(tile, params.home, gatherer.indices(tile));
        let (columns, start) = (params.spare, piece.target);
        let to = Target { level: work.last, segment, columns, start, starts: Global::NULL };
        splitter.split(tile, keys, &params.data.order, to);
    }
}

/// Gathers each bucket, and sorts it into its place.
pub struct Finish<K, V, S>(Finisher<K, V, S>);

impl<K: Word, V: Payload, S: Shape> Kernel for Finish<K, V, S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Finisher::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        self.0.finish(block, params, 0);
    }
}
