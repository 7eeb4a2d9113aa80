//! How keys compare.

use core::ops::Range;

use crate::data::Word;
use crate::simt::Shape;

/// What a key's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// An unsigned integer.
    Unsigned,
    /// A two's complement integer.
    Signed,
    /// An IEEE 754 float, in the order of `total_cmp`.
    Float,
}

/// Maps each key to its *ordinal*: an unsigned integer that sorts, ascending, as the key should.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Order {
    /// The bits that are inverted in every key.
    flip: u128,
    /// The bits that are also inverted in keys whose top bit is set.
    flip_negative: u128,
    /// The bits that are compared.
    mask: u128,
    low_bit: u32,
    high_bit: u32,
    is_identity: bool,
}

impl Order {
    /// The order of keys `width` bits wide, by their `bits` alone.
    pub fn new(width: u32, encoding: Encoding, descending: bool, bits: Range<u32>) -> Self {
        let bits = if bits.is_empty() { 0..0 } else { bits };
        let ones = |count: u32| u128::MAX.unbounded_shr(128 - count);
        let sign = if encoding == Encoding::Unsigned { 0 } else { 1 << (width - 1) };
        Self {
            flip: if descending { !sign } else { sign },
            flip_negative: if encoding == Encoding::Float { ones(width - 1) } else { 0 },
            mask: ones(bits.end) ^ ones(bits.start),
            low_bit: bits.start,
            high_bit: bits.end,
            is_identity: encoding == Encoding::Unsigned && !descending && bits == (0..width),
        }
    }

    /// The order of keys `bytes` wide, by all their bits.
    pub fn whole(bytes: usize, encoding: Encoding, descending: bool) -> Self {
        Self::new(8 * bytes as u32, encoding, descending, 0..8 * bytes as u32)
    }

    /// The same order, for keys that were shifted left by `bits` into wider words.
    pub fn shifted(self, bits: u32) -> Self {
        Self {
            flip: self.flip << bits,
            flip_negative: self.flip_negative << bits,
            mask: self.mask << bits,
            low_bit: self.low_bit + bits,
            high_bit: self.high_bit + bits,
            is_identity: self.is_identity && bits == 0,
        }
    }

    /// Whether each key is its own ordinal.
    pub fn is_identity(&self) -> bool {
        self.is_identity
    }

    /// The bits of an ordinal that can be set.
    pub fn bits(&self) -> Range<u32> {
        self.low_bit..self.high_bit
    }

    /// The ordinal of `key`.
    pub fn ordinal<K: Word>(&self, key: K) -> K {
        (self.flip_if_negative(key) ^ K::truncate(self.flip)) & K::truncate(self.mask)
    }

    /// The key that has this ordinal, in an order by all bits.
    pub fn key<K: Word>(&self, ordinal: K) -> K {
        self.flip_if_negative(ordinal ^ K::truncate(self.flip))
    }

    /// The ordinal of each key.
    pub fn ordinals<K: Word, S: Shape>(&self, keys: S::Items<K>) -> S::Items<K> {
        if self.is_identity { keys } else { S::items(|i| self.ordinal(keys[i])) }
    }

    /// The key of each ordinal, in an order by all bits.
    pub fn keys<K: Word, S: Shape>(&self, ordinals: S::Items<K>) -> S::Items<K> {
        if self.is_identity { ordinals } else { S::items(|i| self.key(ordinals[i])) }
    }

    fn flip_if_negative<K: Word>(&self, key: K) -> K {
        let sign_fill = K::truncate((key >> (K::BITS - 1)).into().wrapping_neg());
        key ^ (sign_fill & K::truncate(self.flip_negative))
    }
}

/// The digit of `ordinal` that is `bits` wide and starts at bit `shift`.
pub fn digit<K: Word>(ordinal: K, shift: u32, bits: u32) -> u32 {
    (ordinal >> shift).low_u32() & ((1 << bits) - 1)
}
