//! Which keys of a segment are sampled.

/// With fewer, the tests for evenness would pass too much.
const LEAST: u32 = 1024;

/// Samples wanted for each bucket.
const PER_BUCKET: u32 = 16;

/// How many samples to take from `len` keys for `ways` buckets, with `room` for no more. It is a
/// power of two.
pub fn size(len: u32, ways: u32, room: u32) -> u32 {
    1 << (2 * (ways * PER_BUCKET).max(LEAST) - 1).min(len).min(room).max(1).ilog2()
}

/// The position of sample `i` of `size` among `len` keys: somewhere in the `i`-th equal share,
/// chosen by a hash so that no period in the input lines up with the sample.
pub fn position(i: u32, size: u32, len: u32) -> u32 {
    let mixed = (i + 1).wrapping_mul(0x9e37_79b9);
    let jitter = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b) >> 16;
    ((u64::from(i << 16 | jitter) * u64::from(len)) >> (16 + size.ilog2())) as u32
}

/// Each sample with a position in `from..to`, and that position.
pub fn between(from: u32, to: u32, size: u32, len: u32) -> impl Iterator<Item = (u32, u32)> {
    // Rounding may overshoot by one share.
    let first = ((from as f32 * (size as f32 / len as f32)) as u32).saturating_sub(1);
    crate::simt::strided(first, size, 1)
        .map(move |i| (i, position(i, size, len)))
        .take_while(move |&(_, position)| position < to)
        .filter(move |&(_, position)| position >= from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjoining_ranges_yield_each_sample_once() {
        for len in [1, 5, 1000, 1024, 70_001, (1 << 31) - 1] {
            let size = size(len, 512, 8192);
            let edges: Vec<u32> = (0..=997).map(|i| (u64::from(len) * i / 997) as u32).collect();
            let found = edges.windows(2).flat_map(|edge| between(edge[0], edge[1], size, len));
            assert!(found.eq((0..size).map(|i| (i, position(i, size, len)))), "{len}");
        }
    }
}
