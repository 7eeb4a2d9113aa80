//! Reduces the values of each run of equal keys, in one pass.
//!
//! The first key of a run is its *head*. Each head writes its own key, and the result of the run before
//! it. The position after the last key counts as a head too, so the tiles cover one more than the keys.

use super::fold::{Fold, Operator, bits_at};
use crate::collective::{BlockScan, LookBack, Tile};
use crate::data::{Canonical, Integers, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The parameters of [`ReduceByKey`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The operator combines the ordinals of the values in this order. For a sum it is the identity.
    pub order: Order,
    /// The form in which keys are compared.
    pub key_form: Canonical,
    /// The form in which values are combined. For a sum it is the identity.
    pub value_form: Canonical,
    /// How values are combined.
    pub operator: Operator,
    /// The base-2 logarithm of a key's size in bytes.
    pub key_log: u32,
    /// The keys.
    pub keys: Global,
    /// The values.
    pub values: Global,
    /// The number of keys.
    pub len: u64,
    /// Gets the key of each run.
    pub run_keys: Global,
    /// Gets the result of each run.
    pub results: Global,
    /// Gets the number of runs.
    pub count: Integers,
    /// The tickets, and the look-back that counts the heads.
    pub heads: LookBack<1>,
    /// The look-back that combines the values.
    pub carries: LookBack<2>,
}

/// Reduces one tile of 32- or 64-bit values in each block.
pub struct ReduceByKey<W, S> {
    fold: Fold<W, S>,
    block_scan: BlockScan<S>,
    ticket: Shared<u32>,
    earlier_heads: Shared<u64>,
    /// A bit for each position that is a head.
    bitmap: Shared<u32>,
    /// The position of each head.
    positions: Shared<u16>,
}

impl<W: Word, S: Shape> Kernel for ReduceByKey<W, S> {
    name!(ReduceByKey<W: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            fold: Fold::carve(arena),
            block_scan: BlockScan::carve(arena),
            ticket: arena.take(1),
            earlier_heads: arena.take(1),
            bitmap: arena.take(S::TILE / 32),
            positions: arena.take(S::TILE),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (fold, operator) = (self.fold, params.operator);
        let number = params.heads.claim(block, self.ticket);
        let (tile, start) = Tile::numbered(block, number, params.len);
        let values = tile.read(params.values.cast::<W>(), start);
        let changes = with_unit!(params.key_log, K => {
            if matches!(K::BITS, 16..=64) && !params.key_form.is_identity() {
                Self::changes::<K>(tile, start, params, |key| params.key_form.float(key))
            } else {
                Self::changes::<K>(tile, start, params, |key| key)
            }
        });
        let values = params.value_form.keys::<W, S>(values);
        let terms = fold.blocked(tile, params.order.ordinals::<W, S>(values));
        let heads = self.blocked_heads(tile, changes);

        let ranks = self.block_scan.exclusive_sum(block, heads.count_ones());
        if block.thread() == 32 {
            params.heads.announce(number, 0, ranks.total.into());
        }
        let within_tile = fold.begin(block, operator, (params.carries, number), terms, heads);
        if block.warp() == 1 {
            let before = params.heads.resolve_in_warp(number, 0, ranks.total.into());
            if warp::lane() == 0 {
                self.earlier_heads.store(0, before);
            }
        }
        block.sync();

        let (mut folded, mut rank) = (fold.finish(operator, within_tile), ranks.before);
        let first = Fold::<W, S>::first(block);
        for i in 0..S::ITEMS {
            let is_head = heads >> i & 1 != 0;
            if is_head {
                fold.staged.store(rank, folded);
                self.positions.store(rank, (first + i) as u16);
            }
            rank += u32::from(is_head);
            folded = if is_head { terms[i] } else { operator.apply(folded, terms[i]) };
        }
        block.sync();
        self.write_runs(tile, start, ranks.total, params);
    }
}

impl<W: Word, S: Shape> ReduceByKey<W, S> {
    /// A bit for each of this thread's items of the tile whose key differs in `form` from the one
    /// before it.
    fn changes<K: Word>(tile: Tile<S>, start: u64, params: &Params, form: impl Fn(K) -> K) -> u32 {
        let (keys, mut changes) = (params.keys.cast::<K>(), 0);
        // Item 0 of thread 0 is the only one that may have no key before it.
        let is_first = |i| i == 0 && tile.index(start, 0) == 0;
        let previous = Global::<K>::at(keys.address().wrapping_sub(size_of::<K>() as u64));
        tile.each(|i| {
            let index = tile.index(start, i);
            let differs =
                form(keys.load(index)) != form(previous.load(index + u64::from(is_first(i))));
            changes |= u32::from(differs | is_first(i)) << i;
        });
        changes
    }

    /// Exchanges [`changes`](Self::changes) for a bit for each of this thread's consecutive terms, and
    /// adds the head that follows the last key.
    fn blocked_heads(&self, tile: Tile<S>, changes: u32) -> u32 {
        let rows = self.bitmap.skip(tile.block.warp() * S::ITEMS);
        for i in 0..S::ITEMS {
            let row = warp::ballot(changes >> i & 1 != 0);
            if warp::lane() == 0 {
                rows.store(i, row);
            }
        }
        warp::sync();
        let heads = bits_at::<S>(warp::lane() * S::ITEMS, |row| rows.load(row.min(S::ITEMS - 1)));
        let end = tile.len.wrapping_sub(Fold::<W, S>::first(tile.block));
        heads | if end < S::ITEMS { 1 << end } else { 0 }
    }

    /// Writes what each of the tile's `heads` has to.
    fn write_runs(&self, tile: Tile<S>, start: u64, heads: u32, params: &Params) {
        let (block, before) = (tile.block, self.earlier_heads.load(0));
        let is_last = tile.len < S::TILE;
        let new_runs = heads - u32::from(is_last);
        if is_last && block.thread() == 0 {
            params.count.store(0, before + u64::from(new_runs));
        }
        for rank in block.cover(heads) {
            if let Some(run) = (before + u64::from(rank)).checked_sub(1) {
                params.results.cast().store(run, params.order.key(self.fold.staged.load(rank)));
            }
        }
        with_unit!(params.key_log, K => {
            let from = params.keys.cast::<K>().skip(start);
            let to = params.run_keys.cast::<K>().skip(before);
            let read = |rank| from.load(self.positions.load(rank));
            block.copy_batched::<4, _>(new_runs, 0, read, |rank, key| to.store(rank, key));
        });
    }
}
