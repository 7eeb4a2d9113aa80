//! The kernels of a sort with two splits, in the order of their launches, but for
//! [`Plan`](super::plan::Plan), which comes between the splits. They make up round 0.

use super::finish::Finisher;
use super::runs::Gatherer;
use super::split::{Splitter, Target};
use super::survey::Surveyor;
use super::workspace::List;
use super::{Params, presorted, sample};
use crate::collective::Tile;
use crate::kernel::Kernel;
use crate::shape::Shape;
use crate::simt::{Arena, Block, Pending};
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
            presorted::check::<K, S>(block, params, block.index() - 1, block.count() - 1);
        } else {
            let size = Surveyor::<K, S>::sample_size(len, ways.uneven);
            let index = |i| sample::position(i, size, len);
            let sampled = surveyor.fetch::<8>(block, params, params.data.from.keys, size, index);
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
        if tile.len == 0 || params.presorted().is_some() {
            return;
        }
        let segment = Pending::load(work.top.segments, 0);
        let keys = splitter.stage.load(tile, params.data.from, start.into());
        let segment = &segment.get();
        let to = Target {
            level: work.top,
            segment,
            columns: params.home,
            start,
            totals: Some((work.top_starts(), work.top_sums)),
        };
        splitter.split(tile, keys, &params.data.order, to);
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
        let (count, piece) =
            (work.length(0, List::Pieces).load(0u32), work.pieces.load(block.index()));
        if block.index() >= count {
            return;
        }
        let segment = Pending::load(work.last.segments, piece.segment);
        gatherer.locate(block, work.top.table, piece.column, piece.skip);
        let tile = Tile::new(block, piece.len);
        let keys = splitter.stage.gather(tile, params.home, gatherer.indices(tile));
        let (segment, columns, start) = (&segment.get(), params.spare, piece.target);
        let to = Target { level: work.last, segment, columns, start, totals: None };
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
