//! Divides the candidates into bins of equal width.
//!
//! Floating-point arithmetic rounds, but never changes the order of two results, and that is all that
//! bins need. It uses every bin, where whole digits would leave up to three quarters empty.

use super::bins::Region;
use crate::collective::Ranked;
use crate::data::Word;
use crate::simt::{Shape, quotient, ratio};

/// Slightly less than one, by more than the rounding errors here.
const ALMOST_ONE: f32 = 0.9999;

/// The integer nearest to `x`, which is from 0 to 2^22. Adding 2^23 leaves it in the low bits.
pub(super) fn nearest(x: f32) -> u32 {
    (x + 8_388_608.0).to_bits() & 0x7f_ffff
}

/// Maps the keys of a region to bins, in order.
pub(super) struct Scale<K> {
    first: Ranked<K>,
    /// The low bits of a wide ordinal that are ignored.
    shift: u32,
    /// The bins for each ordinal.
    per_ordinal: f32,
    /// The fraction of an ordinal that each index adds. It is zero if there are more ordinals than bins.
    per_index: f32,
}

impl<K: Word> Scale<K> {
    pub fn new<S: Shape>(Region { first, extent }: Region<K>) -> Self {
        let bins = 4 * S::THREADS;
        let shift =
            if K::BITS > 32 { extent.ordinal.significant_bits().saturating_sub(32) } else { 0 };
        let steps = (extent.ordinal >> shift).low_u32();
        let per_index = if steps < bins { ALMOST_ONE * ratio(1, extent.position + 1) } else { 0.0 };
        Self {
            first,
            shift,
            per_ordinal: quotient((bins - 1) as f32, steps as f32 + 1.0),
            per_index,
        }
    }

    /// Whether keys that tie can fall in different bins.
    pub fn divides_ties(&self) -> bool {
        self.per_index > 0.0
    }

    pub fn bin(&self, key: Ranked<K>) -> u32 {
        nearest(self.place(key))
    }

    /// How far through its bin a key is, from about 0 to 1.
    pub fn within_bin(&self, key: Ranked<K>) -> f32 {
        self.place(key) - self.bin(key) as f32 + 0.5
    }

    fn place(&self, key: Ranked<K>) -> f32 {
        let steps = match K::BITS {
            ..=32 => key.ordinal.low_u32() - self.first.ordinal.low_u32(),
            _ => ((key.ordinal - self.first.ordinal) >> self.shift).low_u32(),
        };
        let indices = (key.position - self.first.position) as f32;
        (steps as f32 + indices * self.per_index) * self.per_ordinal
    }
}
