//! Compares the keys that a thread has loaded in vectors, without computing their ordinals.

use core::marker::PhantomData;

use crate::data::{Canonical, Order, Word};
use crate::simt::{Shape, opaque, shift_in_carry};

/// The most loads that a thread has in flight.
pub(super) const MAX_LOADS: usize = 8;

/// The 16-byte vectors that a thread reads of a part. A mask of 64 bits must cover their keys.
pub(super) const fn vectors<K, S: Shape>() -> u32 {
    match (S::ITEMS, size_of::<K>()) {
        (..4, _) => 1,
        (_, 1) => 4,
        _ => MAX_LOADS as u32,
    }
}

/// The sign bits of two 16-bit floats in a word.
const SIGNS: u32 = 0x8000_8000;

/// A thread's items as they were loaded. Keys of under 32 bits stay packed in their words.
pub(super) struct Items<K, S> {
    words: [u32; 4 * MAX_LOADS],
    types: PhantomData<(K, S)>,
}

impl<K: Word, S: Shape> Items<K, S> {
    const WORDS: usize = 4 * vectors::<K, S>() as usize;
    const KEYS: usize = 4 * Self::WORDS / size_of::<K>();
    /// A bit for each item.
    pub const ALL: u64 = u64::MAX >> (64 - Self::KEYS);
    /// The lowest bit of each key in a word, for keys of up to 32 bits.
    const ONES: u32 = u32::MAX / (u32::MAX >> 32u32.saturating_sub(K::BITS));

    pub fn load(vector: impl Fn(u32) -> u128) -> Self {
        let mut words = [0; 4 * MAX_LOADS];
        for i in 0..Self::WORDS / 4 {
            let vector = vector(i as u32);
            (0..4).for_each(|j| words[4 * i + j] = (vector >> (32 * j)) as u32);
        }
        Self { words, types: PhantomData }
    }

    /// A key of at least 32 bits.
    fn wide_key(&self, item: usize) -> K {
        let words = size_of::<K>() / 4;
        let word = |j| u128::from(self.words[item * words + j]) << (32 * j);
        K::truncate((0..words).fold(0, |key, j| key | word(j)))
    }

    pub fn has_nan(&self, canonical: &Canonical) -> bool {
        match K::BITS {
            16 => {
                // Both floats of a word at once. Only a NaN needs no borrow from the sign's place.
                let least_nans = (canonical.infinity::<K>().low_u32() + 1) * Self::ONES;
                let nans = |i: usize| (self.words[i] | SIGNS) - least_nans;
                (0..Self::WORDS).fold(0, |any, i| any | nans(i)) & SIGNS != 0
            }
            32 | 64 => {
                (0..Self::KEYS).fold(false, |any, i| any | canonical.is_nan(self.wide_key(i)))
            }
            _ => false,
        }
    }

    pub fn canonicalize(&mut self, canonical: &Canonical) {
        match K::BITS {
            16 => {
                // Adding to a magnitude carries into the sign's place. If `has_nan` used these sums too,
                // the assembler would keep them all in registers.
                let to_nan = !SIGNS - canonical.infinity::<K>().low_u32() * Self::ONES;
                for word in &mut self.words[..Self::WORDS] {
                    let is_nan = ((*word & !SIGNS) + to_nan) & SIGNS;
                    let is_nonzero = (*word & !SIGNS) + !SIGNS;
                    *word = *word & (is_nonzero & !is_nan | !SIGNS) | (is_nan - (is_nan >> 15));
                }
            }
            32 | 64 => {
                let words = size_of::<K>() / 4;
                for item in 0..Self::KEYS {
                    let key: u128 = canonical.float(self.wide_key(item).shuffled(opaque)).into();
                    (0..words)
                        .for_each(|j| self.words[item * words + j] = (key >> (32 * j)) as u32);
                }
            }
            _ => {}
        }
    }

    /// A bit for each item whose ordinal is below `ordinal`, or equal to it if `or_equal`. The bits
    /// above those are set.
    ///
    /// Each key gets the bit flips of the key with that ordinal, and not its own. They differ only for
    /// a float of the other sign, and there the top bit decides.
    pub fn compare(&self, order: &Order, ordinal: K, or_equal: bool) -> u64 {
        // Hide the flips from LLVM, which would share the flipped keys among all comparisons, and so
        // hold them in registers.
        let flips = (order.key(ordinal) ^ ordinal).shuffled(opaque);
        let last = if or_equal { ordinal } else { ordinal - K::ONE };
        let mut failures = [0u32; 2];
        for item in (0..Self::KEYS).rev() {
            let bits = &mut failures[item / 32];
            *bits = if K::BITS <= 32 {
                // The key moves to the top of its word, where the keys below it make no difference.
                let (per_word, below) = (32 / K::BITS as usize, 32 - K::BITS);
                let word = self.words[item / per_word] ^ (flips.low_u32() * Self::ONES);
                let key = word << (below - (item % per_word) as u32 * K::BITS);
                shift_in_carry(*bits, key, !last.low_u32() << below)
            } else {
                *bits << 1 | u32::from(self.wide_key(item) ^ flips > last)
            };
        }
        !(u64::from(failures[1]) << 32 | u64::from(failures[0]))
    }
}
