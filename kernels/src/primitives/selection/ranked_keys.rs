//! Keys with their indices, in shared memory.

use core::ops::Range;

use super::job::packed;
use crate::collective::{BlockScan, Ranked, merge_sort};
use crate::data::Word;
use crate::simt::{Arena, Block, Shape, Shared, decrement_if_less, strided};

/// An array of keys with their indices. A narrow key shares a word with its index.
#[derive(Clone, Copy)]
pub(super) struct RankedKeys<K> {
    packed: Shared<u64>,
    ordinals: Shared<K>,
    indices: Shared<u32>,
}

impl<K: Word> RankedKeys<K> {
    const IS_PACKED: bool = K::BITS <= 32;

    pub fn carve(arena: &mut Arena, len: u32) -> Self {
        let (packed, apart) = if Self::IS_PACKED { (len, 0) } else { (0, len) };
        Self { packed: arena.take(packed), ordinals: arena.take(apart), indices: arena.take(apart) }
    }

    pub fn load(self, slot: u32) -> Ranked<K> {
        if Self::IS_PACKED {
            let (ordinal, position) = split(self.packed.load(slot));
            return Ranked { ordinal: K::truncate(ordinal), position };
        }
        Ranked { ordinal: self.ordinals.load(slot), position: self.indices.load(slot) }
    }

    pub fn store(self, slot: u32, key: Ranked<K>) {
        if Self::IS_PACKED {
            return self.packed.store(slot, packed(key));
        }
        self.ordinals.store(slot, key.ordinal);
        self.indices.store(slot, key.position);
    }

    /// The same memory, as a word for each slot.
    pub fn words(self) -> Shared<u32> {
        if Self::IS_PACKED { self.packed.cast() } else { self.indices }
    }

    /// How many keys in `slots` come before `key`. They are read `N` at a time, so up to `N - 1` slots
    /// after them must hold keys that do not.
    pub fn count_before<const N: u32>(self, key: Ranked<K>, slots: Range<u32>) -> u32 {
        let mut count = 0u32;
        for slot in strided(slots.start, slots.end, N) {
            for slot in (0..N).map(|i| slot + i) {
                let (bytes, other) = match Self::IS_PACKED {
                    // The whole upper half is compared, which saves masking a narrow key.
                    true => (4, split(self.packed.load(slot))),
                    false => {
                        (size_of::<K>(), (self.ordinals.load(slot).into(), self.indices.load(slot)))
                    }
                };
                count = decrement_if_less(count, bytes, other, (key.ordinal.into(), key.position));
            }
        }
        count.wrapping_neg()
    }

    /// Sorts the first `len` keys. Begins and ends with a barrier.
    pub fn sort<S: Shape>(self, block: Block<S>, block_scan: BlockScan<S>, len: u32) {
        if block.thread() < len.next_multiple_of(S::ITEMS) - len {
            self.store(len + block.thread(), Ranked { ordinal: K::MAX, position: u32::MAX });
        }
        block.sync();
        if Self::IS_PACKED {
            let words = self.packed;
            merge_sort(block, block_scan, len, |i| words.load(i), |i, word| words.store(i, word));
        } else {
            merge_sort(block, block_scan, len, |i| self.load(i), |i, key| self.store(i, key));
        }
    }
}

/// The ordinal and the index in a packed word.
fn split(word: u64) -> (u128, u32) {
    ((word >> 32).into(), word as u32)
}
