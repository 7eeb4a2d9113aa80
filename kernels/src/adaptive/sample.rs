//! Which keys of a segment are sampled.

use crate::simt::{ratio, strided};

/// With fewer, the tests for evenness would pass too much.
const LEAST: u32 = 1024;

/// Samples wanted for each bucket.
const PER_BUCKET: u32 = 14;

/// How many samples to take from `len` keys for `ways` buckets, with `room` for no more. It is a
/// power of two.
pub fn size(len: u32, ways: u32, room: u32) -> u32 {
    1 << (2 * (ways * PER_BUCKET).max(LEAST) - 1).min(len).min(room).max(1).ilog2()
}

/// Scrambles a sample's number.
pub fn hash(i: u32) -> u32 {
    let mixed = (i + 1).wrapping_mul(0x9e37_79b9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    mixed ^ mixed >> 16
}

/// The position of sample `i` of `size` among `len` keys: somewhere in the `i`-th equal share,
/// chosen by a hash so that no period in the input lines up with the sample.
pub fn position(i: u32, size: u32, len: u32) -> u32 {
    ((u64::from(i << 16 | hash(i) >> 16) * u64::from(len)) >> (16 + size.ilog2())) as u32
}

/// The samples whose positions are in `range`.
pub fn within(range: core::ops::Range<u32>, size: u32, len: u32) -> impl Iterator<Item = u32> {
    // Rounding may overshoot by one share.
    let share = (range.start as f32 * ratio(size, len)) as u32;
    strided(share.saturating_sub(1), size, 1)
        .take_while(move |&i| position(i, size, len) < range.end)
        .filter(move |&i| position(i, size, len) >= range.start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjoining_ranges_yield_each_sample_once() {
        for len in [1, 5, 1000, 1024, 70_001, (1 << 31) - 1] {
            let size = size(len, 512, 8192);
            let edges: Vec<u32> = (0..=997).map(|i| (u64::from(len) * i / 997) as u32).collect();
            let found = edges.windows(2).flat_map(|edge| within(edge[0]..edge[1], size, len));
            assert!(found.eq(0..size), "{len}");
        }
    }
}
