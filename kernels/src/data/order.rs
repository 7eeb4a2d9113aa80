//! How keys compare.

use core::ops::Range;

use crate::data::{Payload, Word};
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
pub struct Order<const MAY_BE_NUMERIC: bool = false> {
    /// The bits that are inverted in every key.
    flip: u128,
    /// The bits that are also inverted in keys whose top bit is set.
    flip_negative: u128,
    /// The bits that are compared.
    mask: u128,
    /// The bits of positive infinity if this is the numeric order of floats, and otherwise zero.
    infinity: u64,
    low_bit: u32,
    high_bit: u32,
    is_identity: bool,
}

/// The order that the sort kernels take. Unlike a plain [`Order`], it can be the numeric order of floats,
/// in which both zeros share an ordinal, and so do all NaNs. Only a stable sort may have that order,
/// and it must write the keys that it read: see [`is_invertible`](Order::is_invertible).
pub type SortOrder = Order<true>;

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
            infinity: 0,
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
            ..self
        }
    }

    /// The same order, for a sort kernel.
    pub fn for_sort(self) -> SortOrder {
        let Self { flip, flip_negative, mask, infinity, low_bit, high_bit, is_identity } = self;
        Order { flip, flip_negative, mask, infinity, low_bit, high_bit, is_identity }
    }
}

impl SortOrder {
    /// The numeric order of floats `bytes` wide, whose positive infinity has these bits.
    pub fn numeric(bytes: usize, infinity: u64, descending: bool) -> Self {
        let order = Order::whole(bytes, Encoding::Unsigned, descending).for_sort();
        Self { infinity, is_identity: false, ..order }
    }

    /// The same order. It tells the compiler that a keys-only sort needs no code for the numeric one.
    pub fn for_values<V: Payload>(self) -> Self {
        Self { infinity: if V::STABLE { self.infinity } else { 0 }, ..self }
    }
}

impl<const MAY_BE_NUMERIC: bool> Order<MAY_BE_NUMERIC> {
    /// Whether [`key`](Self::key) restores every key from its ordinal.
    pub fn is_invertible<K: Word>(&self) -> bool {
        self.bits().len() as u32 == K::BITS && !self.is_numeric::<K>()
    }

    /// A key that no other follows in this order.
    pub fn last_key<K: Word>(&self) -> K {
        let negative_infinity = K::truncate(self.infinity.into()) ^ (K::ONE << (K::BITS - 1));
        match (self.is_numeric::<K>(), self.flip as u32 != 0) {
            (true, true) => negative_infinity,
            // This is a NaN.
            (true, false) => K::MAX,
            (false, _) => self.key(K::MAX),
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
        if self.is_numeric::<K>() { self.numeric_ordinal(key) } else { self.masked_ordinal(key) }
    }

    /// The key that has this ordinal, in an order that [is invertible](Self::is_invertible).
    pub fn key<K: Word>(&self, ordinal: K) -> K {
        self.flip_if_negative(ordinal ^ K::truncate(self.flip))
    }

    /// The ordinal of each key.
    pub fn ordinals<K: Word, S: Shape>(&self, keys: S::Items<K>) -> S::Items<K> {
        if self.is_identity {
            keys
        } else if self.is_numeric::<K>() {
            S::items(|i| self.numeric_ordinal(keys[i]))
        } else {
            S::items(|i| self.masked_ordinal(keys[i]))
        }
    }

    /// The key of each ordinal, in an order that [is invertible](Self::is_invertible).
    pub fn keys<K: Word, S: Shape>(&self, ordinals: S::Items<K>) -> S::Items<K> {
        if self.is_identity { ordinals } else { S::items(|i| self.key(ordinals[i])) }
    }

    fn is_numeric<K: Word>(&self) -> bool {
        MAY_BE_NUMERIC && matches!(K::BITS, 16..=64) && K::truncate(self.infinity.into()) != K::ZERO
    }

    fn masked_ordinal<K: Word>(&self, key: K) -> K {
        (self.flip_if_negative(key) ^ K::truncate(self.flip)) & K::truncate(self.mask)
    }

    /// Adds the signed magnitude to the bits of infinity, which gives both zeros the same sum. The NaNs
    /// with a sign bit wrap around, so all NaNs end up above infinity, where one clamp merges them.
    fn numeric_ordinal<K: Word>(&self, key: K) -> K {
        let (infinity, sign) = (K::truncate(self.infinity.into()), sign_fill(key));
        let sum = (key ^ (sign & (K::MAX >> 1))).wrapping_sub(sign).wrapping_add(infinity);
        sum.min((infinity << 1) + K::ONE) ^ K::truncate(self.flip)
    }

    fn flip_if_negative<K: Word>(&self, key: K) -> K {
        key ^ (sign_fill(key) & K::truncate(self.flip_negative))
    }
}

/// All ones if the top bit of `key` is set, and otherwise zero.
fn sign_fill<K: Word>(key: K) -> K {
    K::truncate((key >> (K::BITS - 1)).into().wrapping_neg())
}

/// The digit of `ordinal` that is `bits` wide and starts at bit `shift`.
pub fn digit<K: Word>(ordinal: K, shift: u32, bits: u32) -> u32 {
    (ordinal >> shift).low_u32() & ((1 << bits) - 1)
}
