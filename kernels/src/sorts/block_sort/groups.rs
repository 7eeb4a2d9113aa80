//! Finishes a tile whose keys are in groups of at most 32, with the groups in order. Each key counts the
//! keys of its group that come before it, so the time does not depend on what the keys are.

use core::ops::Range;

use crate::collective::{Stage, Tile};
use crate::data::{Payload, SortOrder, Word};
use crate::simt::{Arena, Shape, Shared, decrement_if_less, strided, warp};

/// How many keys a thread compares with in each turn of its loop.
const BATCH: u32 = 4;

/// A head flag for each slot of a tile, set where a group starts.
#[derive(Clone, Copy)]
pub struct Groups(Shared<u32>);

impl Groups {
    pub fn carve<S: Shape>(arena: &mut Arena) -> Self {
        Self(arena.take(S::TILE / 32 + 1))
    }

    /// Sets every flag from `is_head`, which is asked about each slot in use but the first. A
    /// barrier must follow.
    pub fn flag_where<S: Shape>(self, tile: Tile<S>, is_head: impl Fn(u32) -> bool) {
        for row in strided(tile.block.warp(), S::TILE / 32 + 1, S::WARPS) {
            let slot = 32 * row + warp::lane();
            let flags = warp::ballot(slot == 0 || slot >= tile.len || is_head(slot));
            if warp::lane() == 0 {
                self.0.store(row, flags);
            }
        }
    }

    /// The group of `slot`, which must be this lane's slot in some row of 32.
    fn around(self, slot: u32) -> Range<u32> {
        let (row, up_to_lane) = (slot / 32, warp::lower_lanes() << 1 | 1);
        let [previous, own, next] = [row.max(1) - 1, row, row + 1].map(|row| self.0.load(row));
        let before = u64::from(own & up_to_lane) << 32 | u64::from(previous);
        let after = u64::from(next) << 32 | u64::from(own & !up_to_lane);
        32 * row + 31 - before.leading_zeros()..32 * row + after.trailing_zeros()
    }

    /// The slot that the ordinal in `slot` has once its group is stably sorted.
    fn rank<K: Word>(self, ordinals: Shared<K>, slot: u32, mine: K) -> u32 {
        let Range { start, end } = self.around(slot);
        if end - start == 1 {
            return slot;
        }
        // Whole batches reach into the neighbouring groups, whose keys count as they should.
        let first = start / BATCH * BATCH;
        let mut negated = first.wrapping_neg();
        for batch in strided(first, end, BATCH) {
            let mine = (mine.into(), slot.saturating_sub(batch));
            for j in 0..BATCH {
                let theirs = (ordinals.skip(batch).load(j).into(), j);
                negated = decrement_if_less(negated, size_of::<K>(), theirs, mine);
            }
        }
        negated.wrapping_neg()
    }

    /// Sorts the groups of the stage's words, by the parked key at the `position` of each. Equal keys
    /// must be in input order already. Afterwards the keys are sorted in place, and each word is the
    /// position of its slot's value. Ends with a barrier.
    pub fn sort_parked<K: Word, V: Payload, S: Shape>(
        self,
        tile: Tile<S>,
        Stage { words, keys, .. }: Stage<K, V, S>,
        order: &SortOrder,
        position: impl Fn(u32) -> u32,
    ) {
        let position = |slot| position(words.load(slot)).min(S::TILE - 1);
        let mine = tile.map(|i| keys.load(position(tile.position(i))));
        tile.block.sync();
        tile.rows(|i| {
            let slot = tile.position(i);
            keys.store(slot, if slot < tile.len { order.ordinal(mine[i]) } else { K::MAX });
        });
        tile.block.sync();
        // Each word gets its rank above its position. The loop stays rolled, as it needs no registers.
        for slot in tile.block.cover(tile.len) {
            words.store(slot, self.rank(keys, slot, keys.load(slot)) << 16 | position(slot));
        }
        tile.block.sync();
        let ranked = tile.map(|i| words.load(tile.position(i)));
        tile.block.sync();
        let ranked = tile.pad(ranked, |slot| slot << 16);
        tile.rows(|i| {
            keys.store(ranked[i] >> 16, mine[i]);
            words.store(ranked[i] >> 16, ranked[i] & 0xffff);
        });
        tile.block.sync();
    }
}
