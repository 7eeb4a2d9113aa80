//! Rounds of survey, split and finish, in one cooperative launch.
//!
//! The host cannot know how many rounds the data will need, and most need none after the first. So
//! this kernel loops on the device, with a grid barrier in the place of each launch.

use super::finish::Finisher;
use super::split::Splitter;
use super::survey::{Surveyor, dividing};
use super::workspace::{Leftover, List, NO_SEGMENT, SURE_WAYS, Segment};
use super::{Params, presorted};
use crate::collective::{Bounds, GridBarrier, Tile};
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape};

/// Runs rounds until no bucket is left over. Its tile must be the capacity of a bucket.
pub struct Rounds<K, V, S> {
    surveyor: Surveyor<K, S>,
    splitter: Splitter<K, V, S>,
    finisher: Finisher<K, V, S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for Rounds<K, V, S> {
    name!(Rounds<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            surveyor: arena.overlay(Surveyor::carve),
            splitter: arena.overlay(Splitter::carve),
            finisher: arena.overlay(Finisher::carve),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let work = &params.work;
        let mut grid = GridBarrier::new(work.barrier_arrivals());
        let mut round = if params.one_launch { 0 } else { 1 };
        loop {
            if round > 0 {
                if work.length(round - 1, List::Strays).load(0u32) == 0 {
                    break;
                }
                self.finisher.bring_home(block, params, round - 1);
                if work.length(round - 1, List::Leftovers).load(0u32) == 0 {
                    break;
                }
                grid.sync(block);
            }
            self.survey(block, params, round);
            grid.sync(block);
            if work.length(round, List::Buckets).load(0u32) == 0
                || params.findings().direction().is_some()
            {
                break;
            }
            self.split(block, params, round);
            grid.sync(block);
            self.finisher.finish(block, params, round);
            grid.sync(block);
            round += 1;
        }
        if let Some(direction) = params.findings().direction() {
            presorted::finish::<K, V, S>(block, params, direction);
        }
    }
}

impl<K: Word, V: Payload, S: Shape> Rounds<K, V, S> {
    /// Round 0 has one segment, the input. Later ones have the leftovers of the round before.
    fn survey(&self, block: Block<S>, params: &Params, round: u32) {
        let (work, surveyor) = (&params.work, self.surveyor);
        if round == 0 && params.checks_order && (block.index() > 0 || block.count() == 1) {
            presorted::check::<K, S>(
                block,
                params,
                block.index().max(1) - 1,
                block.count().max(2) - 1,
            );
        }
        let segments =
            if round == 0 { 1 } else { work.length(round - 1, List::Leftovers).load(0u32) };
        for number in block.jobs(segments) {
            let whole = Leftover { start: 0, len: params.len(), first_stray: 0 };
            let leftover = if round == 0 { whole } else { work.leftovers.load(number) };
            let span = Span { start: leftover.start, len: leftover.len };
            let least = if round == 0 { params.limits.min_buckets } else { SURE_WAYS / 2 };
            let ways = params.limits.to_finish(span.len, least);
            let bounds = (round > 0).then(|| self.exact_bounds(block, params, leftover));

            let segment = match bounds {
                Some(Bounds { min, max }) if min == max => Segment::default(),
                // Dividing the true range makes progress whatever the sample would have said.
                Some(bounds) if round.is_multiple_of(2) => dividing(bounds, ways.most),
                _ => {
                    let keys = if round == 0 { params.data.from.keys } else { params.primary.keys };
                    surveyor.survey::<4>(block, params, keys, span, ways)
                }
            };
            let (place, segment) = (work.segments.skip(number), Segment { span, ..segment });
            surveyor.publish_last(block, params, (round, S::TILE), place, segment);
            block.sync();
        }
    }

    fn exact_bounds(&self, block: Block<S>, params: &Params, leftover: Leftover) -> Bounds<K> {
        let strays = params.work.stray_bounds.cast().skip(leftover.first_stray);
        let mut mine = Bounds::default();
        block
            .cover(leftover.len.div_ceil(S::TILE))
            .for_each(|stray| mine.include(strays.load(stray)));
        let bounds = self.surveyor.block_scan.bounds(block, mine);
        block.sync();
        bounds
    }

    /// Round 0 splits the tiles of the input. Later ones split the strays, now at home.
    fn split(&self, block: Block<S>, params: &Params, round: u32) {
        let (work, len) = (&params.work, params.len());
        let (from, tiles) = match round {
            0 => (params.data.from, len.div_ceil(S::TILE)),
            _ => (params.primary, work.length(round - 1, List::Strays).load(0u32)),
        };
        for number in block.jobs(tiles) {
            let (mut start, mut end, mut segment) = (number * S::TILE, len, 0);
            if round > 0 {
                let piece = work.strays.list.load(number);
                (start, end, segment) = (piece.target, piece.target + piece.len, piece.segment);
            }
            if segment == NO_SEGMENT {
                continue;
            }
            let segment = &work.segments.load(segment).last();
            if segment.ways > 0 {
                let tile = Tile::starting_at(block, start.into(), end.into());
                let keys = self.splitter.stage.load(tile, from, start.into(), 0);
                self.splitter.split(tile, keys, params, segment, start);
                block.sync();
            }
        }
    }
}
