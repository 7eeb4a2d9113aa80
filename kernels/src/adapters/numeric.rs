//! Reduces a numeric sort of floats to a keys-only sort of their [canonical](Canonical) forms.
//!
//! Only zeros and NaNs change in that form. A stable sort keeps the zeros of each span in order, and
//! the spans stay where they are. So the `k`th zero of the whole array is the same element after the
//! sort as before it, and so is the `k`th NaN. [`Stash`] lists their original bits before the sort, and
//! writes them back after it, with no knowledge of the spans.

use core::marker::PhantomData;

use crate::collective::{BlockScan, LookBack, Tile};
use crate::data::{Canonical, Len, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The parameters of [`CheckCanonical`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The numeric order of the keys' type.
    pub canonical: Canonical,
    /// The keys.
    pub keys: Global,
    /// The number of keys.
    pub len: Len,
    /// Gets a copy of the keys as they are, unless it is null.
    pub copy: Global,
    /// [`CHECK_WORDS`] zeroed words. The one at [`IF_CANONICAL`] gets the length if all
    /// keys are canonical, and otherwise the one at [`IF_NOT_CANONICAL`] gets it.
    pub lengths: Global<u64>,
}

/// See [`Params::lengths`].
pub const IF_CANONICAL: u32 = 0;
/// See [`Params::lengths`].
pub const IF_NOT_CANONICAL: u32 = 1;
/// Counts the blocks that find a key that is not canonical.
const FINDERS: u32 = 2;
/// The size of [`Params::lengths`].
pub const CHECK_WORDS: u32 = 3;

/// Checks whether all keys are canonical.
pub struct CheckCanonical<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for CheckCanonical<K, S> {
    name!(CheckCanonical<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (Params { canonical, keys, copy, lengths, .. }, len) = (params, params.len.get());
        let (tiles, mut differs) = (len.div_ceil(S::TILE.into()) as u32, false);
        // The last tile comes first, so that the sort finds the first tiles in the L2 cache.
        for job in block.jobs(tiles) {
            let (tile, start) = Tile::numbered(block, tiles - 1 - job, len);
            let keys = tile.read(keys.cast::<K>(), start);
            tile.rows(|i| differs |= canonical.float(keys[i]) != keys[i]);
            if !copy.is_null() {
                tile.each(|i| copy.cast().store(tile.index(start, i), keys[i]));
            }
        }
        if block.any(differs) && block.thread() == 0 && lengths.skip(FINDERS).fetch_add(1) == 0 {
            lengths.skip(IF_CANONICAL).fetch_add(len.wrapping_neg());
            lengths.skip(IF_NOT_CANONICAL).fetch_add(len);
        }
        if block.index() == 0 && block.thread() == 0 {
            lengths.skip(IF_CANONICAL).fetch_add(len);
        }
    }
}

/// The parameters of [`Stash`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct StashParams {
    /// The numeric order of the keys' type.
    pub canonical: Canonical,
    /// The keys.
    pub keys: Global,
    /// The number of keys.
    pub len: Len,
    /// As long as the bound on the length. Zeros are listed from its start, and NaNs from its end.
    pub originals: Global,
    /// Whether the originals are written back, and not listed.
    pub restores: bool,
    /// A chain for the zeros, and one for the NaNs.
    pub look_back: LookBack<2>,
}

/// Lists the zeros and the NaNs in order and makes them canonical, or restores them from that list.
/// The grid may have fewer blocks than there are tiles.
pub struct Stash<K, S> {
    block_scan: BlockScan<S>,
    ticket: Shared<u32>,
    /// The zeros and the NaNs in earlier tiles.
    carries: Shared<u64>,
    key: PhantomData<K>,
}

impl<K: Word, S: Shape> Kernel for Stash<K, S> {
    name!(Stash<K: Word, S: Shape>);
    type Params = StashParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let (block_scan, ticket, carries) = (BlockScan::carve(arena), arena.take(1), arena.take(2));
        Self { block_scan, ticket, carries, key: PhantomData }
    }

    fn run(self, block: Block<S>, params: &StashParams) {
        let len = params.len.get();
        // The barrier in `claim` also ends the previous tile's use of shared memory.
        for _ in block.jobs(len.div_ceil(S::TILE.into()) as u32) {
            self.visit(block, params, len, params.look_back.claim(block, self.ticket));
        }
    }
}

impl<K: Word, S: Shape> Stash<K, S> {
    fn visit(&self, block: Block<S>, params: &StashParams, len: u64, number: u32) {
        const { assert!(S::ITEMS <= 32 && S::TILE < 1 << 16 && S::WARPS >= 2) };
        let StashParams { canonical, look_back, .. } = params;
        let (array, originals) = (params.keys.cast::<K>(), params.originals.cast::<K>());
        let (tile, start) = Tile::numbered(block, number, len);
        let (keys, mut zeros, mut nans) = (tile.read(array, start), 0u32, 0u32);
        tile.each(|i| {
            zeros |= u32::from(Canonical::is_zero(keys[i])) << i;
            nans |= u32::from(canonical.is_nan(keys[i])) << i;
        });

        // One scan counts the zeros in the low half of a word, and the NaNs in the high half.
        let count = |both: u32, chain: u32| u64::from(both >> (16 * chain) & 0xffff);
        let sums =
            self.block_scan.exclusive_sum(block, zeros.count_ones() | nans.count_ones() << 16);
        if block.warp() < 2 {
            let (chain, own) = (block.warp(), count(sums.total, block.warp()));
            if warp::lane() == 0 {
                look_back.announce(number, chain, own);
            }
            let before = look_back.resolve_in_warp(number, chain, own);
            if warp::lane() == 0 {
                self.carries.store(chain, before);
            }
        }
        block.sync();

        let (zeros_before, nans_before) = (self.carries.load(0), self.carries.load(1));
        let mut earlier_rows = warp::shuffle(sums.before, 0);
        tile.rows(|i| {
            let (is_zero, is_nan) = (zeros >> i & 1 != 0, nans >> i & 1 != 0);
            let (zero_row, nan_row) = (warp::ballot(is_zero), warp::ballot(is_nan));
            let ranks = earlier_rows + (warp::rank(zero_row) | warp::rank(nan_row) << 16);
            earlier_rows += zero_row.count_ones() | nan_row.count_ones() << 16;
            if is_zero | is_nan {
                let slot = match is_zero {
                    true => zeros_before + count(ranks, 0),
                    false => params.len.bound - 1 - (nans_before + count(ranks, 1)),
                };
                let key = if params.restores {
                    originals.load(slot)
                } else {
                    originals.store(slot, keys[i]);
                    canonical.float(keys[i])
                };
                array.store(tile.index(start, i), key);
            }
        });
    }
}
