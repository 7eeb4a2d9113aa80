//! Divides a range of ordinals into bins of equal width.

use crate::data::Word;
use crate::simt::ratio;

/// A monotone map from `0..=max` onto `0..bins`, in steps as even as they can be.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Linear {
    /// Offsets are shifted right by this, so that `scale` keeps enough precision.
    shift: u32,
    /// The bins for each shifted offset, as a fraction of 2^32.
    scale: u32,
}

/// The bits of an offset that count, beyond those that choose its bin.
const PRECISION: u32 = 20;

impl Linear {
    /// Divides `0..=max` into `bins` bins.
    pub fn new<K: Word>(max: K, bins: u32) -> Self {
        // Just under 2^32, by more than the roundings below can add.
        const ONE: f32 = 4_294_963_200.0;
        let shift = max.significant_bits().saturating_sub((bins.ilog2() + PRECISION).min(31));
        let steps = (max >> shift).low_u32() + 2;
        Self { shift, scale: (ratio(bins, steps) * ONE) as u32 }
    }

    /// The bin of `offset`.
    pub fn bin<K: Word>(self, offset: K) -> u32 {
        self.fixed_point(offset, 0)
    }

    /// The bin of `offset`, in fixed point with `fraction` bits after the point.
    pub fn fixed_point<K: Word>(self, offset: K, fraction: u32) -> u32 {
        let (step, scale) = (u64::from((offset >> self.shift).low_u32()), u64::from(self.scale));
        ((step * scale + scale) >> (32 - fraction)) as u32
    }

    /// Whether each offset has a bin to itself.
    pub fn is_exact(self) -> bool {
        self.scale == u32::MAX
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stays_below_the_bins_and_uses_them() {
        for bins in [1, 2, 3, 97, 512, 17_408, 32_768] {
            for max in (0..128).flat_map(|bit| [(1u128 << bit) - 1, 1 << bit, 3 << bit >> 1]) {
                let linear = Linear::new(max, bins);
                assert!(linear.bin(max) < bins, "{max} in {bins}");
                assert!(
                    max < 1 << 20 || linear.bin(max) >= bins - 1 - bins / 50,
                    "{max} in {bins}"
                );
            }
        }
    }

    #[test]
    fn exact_maps_are_the_identity() {
        for max in 0..600u32 {
            let linear = Linear::new(max, 512);
            assert_eq!(linear.is_exact(), max < 510);
            assert!(!linear.is_exact() || (0..=max).all(|offset| linear.bin(offset) == offset));
        }
    }
}
