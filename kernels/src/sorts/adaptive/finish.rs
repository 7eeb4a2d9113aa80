//! Moves a bucket from the alternate buffer to its place in the output. A block sorts it on the way
//! if it fits. Otherwise all blocks copy it, piece by piece.

use super::gather::Gatherer;
use super::params::Params;
use super::pieces::{Division, list_fill};
use super::workspace::{Bucket, EQUALITY, List, NO_REGION, Oversized};
use crate::collective::{Bounds, Tile};
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared};
use crate::sorts::block_sort::BlockSort;

/// A block fills this many tiles with one key in about the time that it takes to sort one tile.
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

    /// Sorts `bucket`, which is entry `number` of its list, or lists its pieces if it is too large.
    /// Two calls need no barrier between them.
    pub fn finish(
        self,
        block: Block<S>,
        params: &Params,
        round: u32,
        number: u32,
        mut bucket: Bucket,
    ) {
        let (work, all_equal) = (&params.work, bucket.stride & EQUALITY != 0);
        bucket.stride &= !EQUALITY;
        let extent = self.gatherer.locate(block, work.last.table, bucket, 0);
        if all_equal && !V::STABLE {
            self.fill(block, params, round, extent, work.last.splitters.cast().load(number));
        } else if extent.len > S::TILE {
            self.list_oversized(block, params, round, (bucket, all_equal), extent);
        } else if extent.len > 0 {
            let tile = Tile::new(block, extent.len);
            let keys = self.load(tile, params);
            self.sort.sort(tile, keys, &params.data, extent.start.into());
        }
    }

    /// Writes a keys-only equality bucket without reading it. All blocks share a long one.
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

    /// Lists a bucket's pieces to be copied back. Unless its keys are all equal, it also becomes a
    /// region of the next round.
    fn list_oversized(
        self,
        block: Block<S>,
        params: &Params,
        round: u32,
        (bucket, all_equal): (Bucket, bool),
        extent: Span,
    ) {
        let (work, Span { start, len }, piece_len) = (&params.work, extent, params.round_tile);
        let counts =
            [(List::Oversized, u32::from(!all_equal)), (List::Copies, len.div_ceil(piece_len))];
        let [number, first_copy] = block.reserve(self.mailbox, work.lengths(round), counts);
        if block.thread() == 0 && !all_equal {
            work.oversized.store(number, Oversized { start, len, first_copy });
        }
        let region = if all_equal { NO_REGION } else { number };
        Division { bucket, extent, piece_len, region, group: 1 }.list(
            block,
            self.sort.stage.block_scan,
            |row| bucket.run(work.last.table, row).1,
            (work.copies, |number| first_copy + number),
            |_, _| (),
        );
    }

    /// Copies one listed piece to the primary buffer, and records its bounds for the next round. A
    /// barrier must separate two calls.
    pub fn copy_back(self, block: Block<S>, params: &Params, number: u32) {
        let (work, stage, order) =
            (&params.work, self.sort.stage, params.data.order.for_values::<V>());
        let (piece, all_bounds) = (work.copies.load(number), work.copy_bounds.cast::<Bounds<K>>());
        let tile = Tile::new(block, piece.len);
        if !V::STABLE && piece.bucket.rows == 0 {
            let key = order.key(all_bounds.load(number).min);
            return tile.write(params.primary.keys.cast().skip(piece.target), |_| key);
        }
        self.gatherer.locate(block, work.last.table, piece.bucket, piece.skip);
        let keys = self.load(tile, params);
        let bounds = stage.block_scan.bounds(block, tile.bounds(order.ordinals::<K, S>(keys)));
        if block.thread() == 0 {
            all_bounds.store(number, bounds);
        }
        if !V::STABLE {
            stage.park(tile, stage.keys, keys);
            block.sync();
        }
        stage.store(tile, params.primary, piece.target.into(), |slot| slot);
        // If the keys are all equal, no later round writes them again.
        stage.store_wide_indices(tile, &params.data, piece.target.into(), |slot| slot);
    }
}
