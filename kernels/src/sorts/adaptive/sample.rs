//! Which keys of a region are sampled.

use core::ops::Range;

use crate::simt::{ratio, strided};

/// With fewer samples than this, the tests for uniformity would let too much skew through.
const LEAST: u32 = 1024;

/// How many samples to take from `len` keys: a power of two near `wanted`, and at most `capacity`.
pub fn size(len: u32, wanted: u32, capacity: u32) -> u32 {
    1 << (2 * wanted.max(LEAST) - 1).min(len).min(capacity).max(1).ilog2()
}

/// The random bits that choose sample `i`.
pub fn random_bits(seed: u32, i: u32) -> u32 {
    let mixed = ((i + 1) ^ seed).wrapping_mul(0x9e37_79b9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    mixed ^ mixed >> 16
}

/// A stratified sample: one position in each of `size` equal shares of `len` keys.
#[derive(Clone, Copy)]
pub struct Sample {
    /// The number of positions, a power of two.
    pub size: u32,
    /// The number of keys.
    pub len: u32,
    /// Chooses the position within each share. It is secret, so that nobody can build input that
    /// misleads the sample.
    pub seed: u32,
}

impl Sample {
    /// Random bits for sample `i`.
    pub(super) fn hash(self, i: u32) -> u32 {
        random_bits(self.seed, i)
    }

    /// The position of sample `i`.
    pub fn position(self, i: u32) -> u32 {
        let fraction = u64::from(i << 16 | self.hash(i) >> 16);
        ((fraction * u64::from(self.len)) >> (16 + self.size.ilog2())) as u32
    }

    /// The samples whose positions are in `range`. This takes constant time, because in nearly
    /// sorted input one thread gets almost all of them.
    pub(super) fn within(self, range: Range<u32>) -> Range<u32> {
        self.count_before(range.start)..self.count_before(range.end)
    }

    fn count_before(self, position: u32) -> u32 {
        // Rounding may overshoot by one share.
        let share = (position as f32 * ratio(self.size, self.len)) as u32;
        let mut samples = strided(share.saturating_sub(1), self.size, 1);
        samples.find(|&i| self.position(i) >= position).unwrap_or(self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjoining_ranges_yield_each_sample_once() {
        for len in [1, 5, 1000, 1024, 70_001, (1 << 31) - 1] {
            let size = size(len, 7000, 8192);
            let sample = Sample { size, len, seed: !len };
            let edges: Vec<u32> = (0..=997).map(|i| (u64::from(len) * i / 997) as u32).collect();
            let found = edges.windows(2).flat_map(|edge| {
                let range = edge[0]..edge[1];
                sample.within(range.clone()).filter(move |&i| range.contains(&sample.position(i)))
            });
            assert!(found.eq(0..size), "{len}");
        }
    }
}
