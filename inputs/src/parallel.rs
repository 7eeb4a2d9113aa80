//! Fills slices on all cores, with a result that does not depend on the number of threads.

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

/// The keys that one random number generator makes.
const CHUNK: usize = 1 << 14;

/// Calls `fill` on each chunk of `keys`, with the index of its first key and its own generator.
pub fn fill_chunks<K: Send>(
    keys: &mut [K],
    seed: u64,
    fill: impl Fn(usize, &mut [K], &mut SmallRng) + Sync,
) {
    keys.par_chunks_mut(CHUNK).enumerate().for_each(|(number, chunk)| {
        fill(number * CHUNK, chunk, &mut SmallRng::seed_from_u64(seed << 32 ^ !(number as u64)));
    });
}

/// Sets each key to what `draw` returns for its index.
pub fn fill_each<K: Send>(
    keys: &mut [K],
    seed: u64,
    draw: impl Fn(usize, &mut SmallRng) -> K + Sync,
) {
    fill_chunks(keys, seed, |start, chunk, rng| {
        (start..).zip(chunk).for_each(|(i, key)| *key = draw(i, rng));
    });
}

/// Random bits that are the same whenever `number` and `seed` are.
pub fn hash(number: u64, seed: u64) -> u128 {
    SmallRng::seed_from_u64(number ^ seed << 40).random()
}
