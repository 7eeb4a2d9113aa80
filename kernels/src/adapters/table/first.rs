//! The kernels before and after the sort of every row's first word.
//!
//! If a row has only one word, and its index fits below the fields, the key is *tagged* with that index.
//! A keys-only sort then does the work of a sort of pairs.

use core::marker::PhantomData;

use super::compaction::Compaction;
use super::measure::{Attempt, Signal, Table};
use crate::collective::{LookBack, Tile};
use crate::data::Integers;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`PackRows`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PackParams {
    /// The table.
    pub table: Table,
    /// Gets the key of each row.
    pub keys: Global<u64>,
    /// Whether to fill the rest of `keys`, up to the bound of the length, with the greatest key.
    pub pads: bool,
}

/// Writes the first word of each row, and checks it if the ranges are a guess.
pub struct PackRows<S>(PhantomData<S>);

impl<S: Shape> Kernel for PackRows<S> {
    name!(PackRows<S: Shape>);
    type Params = PackParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, &PackParams { table, keys, pads }: &PackParams) {
        let (signals, is_guess) = (table.signals, table.attempt == Attempt::Guess);
        if table.is_idle() || is_guess && signals.get(Signal::Guessed) == 0 {
            return;
        }
        let (len, is_tagged) = (signals.get(Signal::Rows), signals.get(Signal::Tagged) > 0);
        // The sort is fastest on keys with no gaps, so the fields move down to the index.
        let gap =
            if is_tagged { table.layout.extent.load(0u32).free_bits - table.index_bits } else { 0 };
        let mut is_missed = false;
        for (tile, first) in Tile::share(block, len.into()) {
            let rows = S::items(|i| (first as u32 + tile.position(i)).min(len - 1));
            let (words, is_lossy) = table.layout.pack::<S>(rows, 0);
            is_missed |= is_lossy;
            let tag = |i| if is_tagged { u64::from(rows[i]) } else { 0 };
            tile.each(|i| keys.store(rows[i], words[i] >> gap | tag(i)));
        }
        if is_guess && is_missed {
            signals.set(Signal::Missed, 1);
        }
        for (tile, first) in
            Tile::share(block, if pads { table.len.bound - u64::from(len) } else { 0 })
        {
            tile.each(|i| keys.skip(len).store(tile.index(first, i), u64::MAX));
        }
    }
}

/// The parameters of [`Shortlist`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ShortlistParams {
    /// The key of each row.
    pub keys: Global<u64>,
    /// The number of rows.
    pub len: Global<u32>,
    /// The key of the last row within the limit.
    pub threshold: Global<u64>,
    /// Gets the keys that are no greater, in order.
    pub kept_keys: Global<u64>,
    /// Gets their rows.
    pub kept_rows: Global<u32>,
    /// Zeroed. Gets their number.
    pub count: Global<u32>,
    /// The running count.
    pub look_back: LookBack<1>,
}

/// Lists the rows that may be within a limit.
pub struct Shortlist<S>(Compaction<S>);

impl<S: Shape> Kernel for Shortlist<S> {
    name!(Shortlist<S: Shape>);
    type Params = ShortlistParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Compaction::carve(arena))
    }

    fn run(self, block: Block<S>, params: &ShortlistParams) {
        let (len, threshold) = (params.len.load(0u32), params.threshold.load(0u32));
        while let Some((tile, first)) = self.0.claim(block, params.look_back, len) {
            let rows = S::items(|i| first + tile.position(i));
            let keys = S::items(|i| params.keys.load(rows[i].min(len - 1)));
            let is_kept = S::items(|i| (rows[i] < len) & (keys[i] <= threshold));
            let (places, count) = self.0.rank(tile, first, params.look_back, is_kept);
            (0..S::ITEMS).filter(|&i| is_kept[i]).for_each(|i| {
                params.kept_keys.store(places[i], keys[i]);
                params.kept_rows.store(places[i], rows[i]);
            });
            if first + tile.len == len && block.thread() == 0 {
                params.count.store(0u32, count);
            }
        }
    }
}

/// The parameters of [`WriteOrder`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct WriteParams {
    /// The table.
    pub table: Table,
    /// The sorted keys if they may be tagged, and otherwise null.
    pub keys: Global<u64>,
    /// The sorted rows, for keys that are not tagged. They may be the output itself.
    pub rows: Global<u32>,
    /// The output.
    pub indices: Integers,
    /// Its length.
    pub limit: u32,
}

/// Writes the indices of the sorted rows to the caller's buffer.
pub struct WriteOrder<S>(PhantomData<S>);

impl<S: Shape> Kernel for WriteOrder<S> {
    name!(WriteOrder<S: Shape>);
    type Params = WriteParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(
        self,
        block: Block<S>,
        &WriteParams { table, keys, rows, indices, limit }: &WriteParams,
    ) {
        let is_tagged = !keys.is_null() && table.signals.get(Signal::Tagged) > 0;
        if !is_tagged && rows.cast() == indices.array {
            return;
        }
        for (tile, first) in Tile::share(block, table.signals.get(Signal::Rows).min(limit).into()) {
            let sorted = if is_tagged {
                let tagged = tile.read(keys, first);
                S::items(|i| (tagged[i] & ((1 << table.index_bits) - 1)) as u32)
            } else {
                tile.read(rows, first)
            };
            tile.each(|i| indices.store(tile.index(first, i), sorted[i].into()));
        }
    }
}
