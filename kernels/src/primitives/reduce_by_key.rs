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
    /// Each block prefetches the tile that is this many after its own. Zero turns that off.
    pub prefetch_distance: u32,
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
            positions: arena.take(S::TILE),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (fold, operator) = (self.fold, params.operator);
        let number = params.heads.claim(block, self.ticket);
        let (tile, start) = Tile::numbered(block, number, params.len);
        if params.prefetch_distance > 0 {
            Self::prefetch(block, number + params.prefetch_distance, params);
        }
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
        let heads = Self::blocked_heads(tile, changes);

        let ranks = self.block_scan.exclusive_sum(block, heads.count_ones());
        if block.thread() == 32 {
            params.heads.announce(number, 0, ranks.total.into());
        }
        let own = operator.as_constant(|operator| Fold::<W, S>::of_thread(operator, terms, heads));
        let within_tile = fold.begin(block, operator, (params.carries, number), own);
        if block.warp() == 1 {
            let before = params.heads.resolve_in_warp(number, 0, ranks.total.into());
            if warp::lane() == 0 {
                self.earlier_heads.store(0, before);
            }
        }
        block.sync();

        let (before, first) = (fold.finish(operator, within_tile), Fold::<W, S>::first(block));
        operator.as_constant(|operator| {
            let (mut folded, mut rank) = (before, ranks.before);
            for i in 0..S::ITEMS {
                let is_head = heads >> i & 1 != 0;
                if is_head {
                    fold.staged.store(rank, folded);
                    self.positions.store(rank, (first + i) as u16);
                }
                rank += u32::from(is_head);
                folded = if is_head { terms[i] } else { operator.apply(folded, terms[i]) };
            }
        });
        block.sync();
        self.write_runs(tile, start, ranks.total, params);
    }
}

impl<W: Word, S: Shape> ReduceByKey<W, S> {
    /// Prefetches the keys and the values of tile `number`, if there is one.
    fn prefetch(block: Block<S>, number: u32, params: &Params) {
        let (tile, start) = Tile::numbered(block, number, params.len);
        if tile.len > 0 {
            for (array, log) in
                [(params.keys, params.key_log), (params.values, (W::BITS / 8).ilog2())]
            {
                block.prefetch(array, start << log, tile.len << log);
            }
        }
    }

    /// Compares each key of the tile in `form` with the one before it. Lane `i` gets a bit for each key
    /// that differs in its warp's row `i`. Unused positions get any bits.
    fn changes<K: Word>(tile: Tile<S>, start: u64, params: &Params, form: impl Fn(K) -> K) -> u32 {
        let (array, lane, mut changes) = (params.keys.cast::<K>().skip(start), warp::lane(), 0);
        if !tile.warp_is_busy() {
            return 0;
        }
        let warp_start = start + u64::from(tile.block.warp() * Tile::<S>::STRETCH);
        let mut previous_row = form(params.keys.cast::<K>().load(warp_start.max(1) - 1));
        // A whole tile of wider keys would not fit the registers beside the values.
        let narrow = (K::BITS <= 32).then(|| tile.read(array, 0));
        for i in 0..S::ITEMS {
            let load = || array.load(tile.position(i).min(tile.len - 1));
            let key = form(narrow.map_or_else(load, |keys| keys[i]));
            let offered = if lane == 31 { previous_row } else { key };
            let row = warp::ballot(key != offered.shuffled(|part| warp::shuffle(part, lane + 31)));
            (changes, previous_row) = (if lane == i { row } else { changes }, key);
        }
        changes | u32::from(warp_start == 0 && lane == 0)
    }

    /// Exchanges [`changes`](Self::changes) for a bit for each of this thread's consecutive terms, and
    /// adds the head that follows the last key.
    fn blocked_heads(tile: Tile<S>, changes: u32) -> u32 {
        let heads = bits_at::<S>(warp::lane() * S::ITEMS, |row| warp::shuffle(changes, row));
        match tile.len.checked_sub(Fold::<W, S>::first(tile.block)) {
            Some(end) if end < S::ITEMS => heads & ((1 << end) - 1) | 1 << end,
            Some(_) => heads,
            None => 0,
        }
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
