//! The two ways for a bucket to get from the spare copy to its place: sorted, or piece by piece.

use super::Params;
use super::cutting::{Cutting, list_fill};
use super::runs::Gatherer;
use super::workspace::{Column, Leftover, List, ONE_ORDINAL};
use crate::collective::{Bounds, Tile};
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Pending, Shape, Shared};
use crate::sorts::block_sort::BlockSort;

/// A block fills this many tiles in about the time that it takes to sort one.
const FILL_TILES: u32 = 4;

#[derive(Clone, Copy)]
pub struct Finisher<K, V, S> {
    sort: BlockSort<K, V, S>,
    gatherer: Gatherer<S>,
    mailbox: Shared<u32>,
}

impl<K: Word, V: Payload, S: Shape> Finisher<K, V, S> {
    pub fn carve(arena: &mut Arena) -> Self {
        let sort = BlockSort::carve(arena);
        let gatherer = Gatherer::carve(arena, sort.stage.words, sort.stage.block_scan);
        Self { sort, gatherer, mailbox: arena.take(2) }
    }

    /// Sorts this block's share of a round's buckets, and lists those that are too large.
    pub fn finish(self, block: Block<S>, params: &Params, round: u32) {
        let work = &params.work;
        // The barrier that `locate` starts with keeps one bucket from the memory of the last.
        let (findings, count) = (params.findings(), work.length(round, List::Buckets).load(0u32));
        if block.index() >= count || findings.direction().is_some() {
            return;
        }
        let fetch = |number: u32| Pending::load(work.buckets, number.min(count - 1));
        let mut next = fetch(block.index());
        for number in block.jobs(count) {
            let mut column = core::mem::replace(&mut next, fetch(number + block.count())).get();
            let is_one_key = !V::STABLE && column.stride & ONE_ORDINAL != 0;
            column.stride &= !ONE_ORDINAL;
            let extent = self.gatherer.locate(block, work.last.table, column, 0);
            if is_one_key {
                self.fill(block, params, round, extent, work.last.cuts.cast().load(number));
            } else if extent.len > S::TILE {
                self.leave_over(block, params, round, column, extent);
            } else if extent.len > 0 {
                let tile = Tile::new(block, extent.len);
                let keys = self.load(tile, params);
                self.sort.sort(tile, keys, &params.data.order, params.data.to, extent.start.into());
            }
        }
    }

    /// Writes a bucket of equal bare keys without reading it, or leaves a long one to all blocks.
    fn fill(self, block: Block<S>, params: &Params, round: u32, extent: Span, ordinal: K) {
        if extent.len > FILL_TILES * S::TILE {
            return list_fill(block, params, round, extent, ordinal, self.mailbox);
        }
        let (keys, key) =
            (params.data.to.keys.cast().skip(extent.start), params.data.order.key(ordinal));
        block.cover(extent.len).for_each(|index| keys.store(index, key));
    }

    fn load(self, tile: Tile<S>, params: &Params) -> S::Items<K> {
        self.sort.stage.gather(tile, params.alternate, self.gatherer.indices(tile))
    }

    fn leave_over(
        self,
        block: Block<S>,
        params: &Params,
        round: u32,
        column: Column,
        extent: Span,
    ) {
        let (work, Span { start, len }) = (&params.work, extent);
        let (lengths, strays) = (work.lengths(round), len.div_ceil(params.stray_len));
        let [segment] = block.reserve(self.mailbox, lengths, [(List::Leftovers, 1)]);
        let [first] = block.reserve(self.mailbox.skip(1), lengths, [(List::Strays, strays)]);
        if block.thread() == 0 {
            work.leftovers.store(segment, Leftover { start, len, first_stray: first });
        }
        let cutting = Cutting { column, extent, piece_len: params.stray_len, segment, group: 1 };
        let (keys_in, place) = (|row| column.run(work.last.table, row).1, |number| first + number);
        cutting.cut(block, self.sort.stage.block_scan, keys_in, (work.strays, place), |_, _| ());
    }

    /// Writes this block's share of a round's strays home, and notes their bounds.
    pub fn bring_home(self, block: Block<S>, params: &Params, round: u32) {
        let (work, stage, order) = (&params.work, self.sort.stage, &params.data.order);
        let stray_bounds = work.stray_bounds.cast::<Bounds<K>>();
        for number in block.jobs(work.length(round, List::Strays).load(0u32)) {
            let piece = work.strays.load(number);
            let tile = Tile::new(block, piece.len);
            if !V::STABLE && piece.column.rows == 0 {
                let key = order.key(stray_bounds.load(number).min);
                tile.write(params.primary.keys.cast().skip(piece.target), |_| key);
            } else {
                self.gatherer.locate(block, work.last.table, piece.column, piece.skip);
                let keys = self.load(tile, params);
                let bounds =
                    stage.block_scan.bounds(block, tile.bounds(order.ordinals::<K, S>(keys)));
                if block.thread() == 0 {
                    stray_bounds.store(number, bounds);
                }
                if !V::STABLE {
                    stage.park(tile, stage.keys, keys);
                    block.sync();
                }
                stage.store(tile, params.primary, piece.target.into(), |slot| slot);
            }
            block.sync();
        }
    }
}
