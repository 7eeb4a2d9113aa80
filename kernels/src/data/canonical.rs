//! Which floats are equal although their bits differ.

use crate::data::Word;
use crate::simt::Shape;

/// Maps each key to its *canonical* form, which equal keys share.
///
/// In the numeric order of floats, `-0.0` becomes `0.0`, and every NaN becomes the greatest positive
/// NaN. An [`Order`](crate::data::Order) of the canonical keys is then the numeric order of the keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Canonical {
    /// The bits of positive infinity, or zero if every key is its own canonical form.
    infinity: u128,
}

impl Canonical {
    /// Keys are equal only if their bits are.
    pub const IDENTITY: Self = Self { infinity: 0 };

    /// The numeric order of floats whose positive infinity has these bits. Zero stands for integers.
    pub fn numeric(infinity: u64) -> Self {
        Self { infinity: infinity.into() }
    }

    /// The same map, for keys that were shifted left by `bits` into wider words. It may set the bits
    /// below a key.
    pub fn shifted(self, bits: u32) -> Self {
        Self { infinity: self.infinity << bits }
    }

    /// Whether every key is its own canonical form.
    pub fn is_identity(&self) -> bool {
        self.infinity == 0
    }

    /// The bits of positive infinity, for a map that is not the identity.
    pub fn infinity<K: Word>(&self) -> K {
        K::truncate(self.infinity)
    }

    /// The canonical form of `key`.
    pub fn key<K: Word>(&self, key: K) -> K {
        if self.is_identity() { key } else { self.float(key) }
    }

    /// The canonical form of each key.
    pub fn keys<K: Word, S: Shape>(&self, keys: S::Items<K>) -> S::Items<K> {
        if self.is_identity() { keys } else { S::items(|i| self.float(keys[i])) }
    }

    /// Like [`key`](Self::key), for a map that is known not to be the identity.
    pub fn float<K: Word>(&self, key: K) -> K {
        let number = if Self::is_zero(key) { K::ZERO } else { key };
        if self.is_nan(key) { K::MAX >> 1 } else { number }
    }

    /// Whether a float is a zero of either sign.
    pub fn is_zero<K: Word>(key: K) -> bool {
        key & (K::MAX >> 1) == K::ZERO
    }

    /// Whether a float is a NaN of either sign.
    pub fn is_nan<K: Word>(&self, key: K) -> bool {
        key & (K::MAX >> 1) > self.infinity()
    }
}
