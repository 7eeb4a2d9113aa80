//! Seeded inputs that imitate users' data.

use std::f64::consts::TAU;
use std::fmt;

use clap::ValueEnum;
use half::bf16;
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use rand_distr::{Exp1, StandardNormal, Zipf};
use rayon::prelude::*;

use crate::TestKey;
use crate::parallel::{fill_chunks, fill_each, hash};

/// A kind of data that people sort. Each is meant for the key types that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Realistic {
    /// `u64`: the source and the target of each edge of an R-MAT graph on 2^24 vertices.
    GraphEdges,
    /// `u32`, `u64`: Morton codes of a Plummer sphere, in a box that is 64 radii wide.
    Stars,
    /// `u32`: shipping dates in days, drawn as in TPC-H.
    Dates,
    /// `u32`: 16 sorted runs, end to end.
    SixteenRuns,
    /// `u32`: sorted, but for a last 1% that is random.
    Appended,
    /// `f32`: standard normal, rounded to `bf16`.
    RoundedWeights,
    /// `u64`: a row and a column, each `len / 64` times the fourth power of a uniform draw.
    SparseMatrix,
    /// `u64`: nanoseconds since 1970, one event a microsecond, each about 50 microseconds late.
    Timestamps,
    /// `f32`, `f64`: log-normal prices, rounded to cents.
    Prices,
    /// `u32`, `u64`: hashes of `len / 8` identifiers, of which a few are far more common than the rest.
    HashedIds,
    /// `u32`: IPv4 addresses in 40,000 networks of Zipf popularity, with busy subnets.
    IpAddresses,
    /// `u32`: sorted, and then one swap for each 100,000 keys, and at least one.
    FewSwaps,
    /// `u32`: sorted, and then each key moved by about 30 places, as depths are between two frames.
    LocalJitter,
    /// `f32`, `f64`: longitudes around 2,000 cities of Zipf size.
    Longitudes,
    /// `u32`: tokens from a vocabulary of 128,000, with Zipf frequencies.
    Tokens,
}

impl Realistic {
    /// `len` keys.
    pub fn generate<K: TestKey>(self, len: usize, seed: u64) -> Vec<K> {
        let mut keys = bytemuck::zeroed_vec(len);
        self.fill(&mut keys, seed);
        keys
    }

    /// Overwrites `keys`.
    pub fn fill<K: TestKey>(self, keys: &mut [K], seed: u64) {
        let len = keys.len();
        let zipf = |ranks| Zipf::new(ranks, 1.0).expect("at least one rank");
        let integer = |number: u64| K::of_bits(number.into());
        match self {
            Self::GraphEdges => fill_each(keys, seed, |_, rng| integer(rmat_edge(rng))),
            Self::Stars => fill_each(keys, seed, |_, rng| integer(star(rng, K::BITS.min(64) / 3))),
            Self::Dates => fill_each(keys, seed, |_, rng| {
                integer(8036 + rng.random_range(0..2406) + rng.random_range(0..121))
            }),
            Self::SixteenRuns => {
                let runs = keys.par_chunks_mut(len.div_ceil(16).max(1)).enumerate();
                runs.for_each(|(number, run)| fill_sorted(run, seed << 4 | number as u64));
            }
            Self::Appended => {
                let (sorted, tail) = keys.split_at_mut(len - len / 100);
                fill_sorted(sorted, seed);
                fill_each(tail, !seed, |_, rng| K::of_bits(rng.random()));
            }
            Self::RoundedWeights => fill_each(keys, seed, |_, rng| {
                K::of_real(bf16::from_f32(rng.sample(StandardNormal)).into())
            }),
            Self::SparseMatrix => fill_each(keys, seed, |_, rng| {
                let mut index = || ((len / 64) as f64 * rng.random::<f64>().powi(4)) as u64;
                integer(index() << 32 | index())
            }),
            Self::Timestamps => fill_each(keys, seed, |i, rng| {
                let delay = 50_000.0 * rng.sample::<f64, _>(Exp1);
                integer(1_750_000_000_000_000_000 + 1000 * i as u64 + delay as u64)
            }),
            Self::Prices => fill_each(keys, seed, |_, rng| {
                let price = (3.0 + 1.2 * rng.sample::<f64, _>(StandardNormal)).exp();
                K::of_real((100.0 * price).ceil() / 100.0)
            }),
            Self::HashedIds => fill_each(keys, seed, |_, rng| {
                K::of_bits(hash(((len / 8) as f64 * rng.random::<f64>().powi(3)) as u64, seed))
            }),
            Self::IpAddresses => {
                let networks = zipf(40_000.0);
                fill_each(keys, seed, |_, rng| {
                    let network = hash(rng.sample(networks) as u64, seed) as u64 & 0xff_ffff;
                    let subnet = (256.0 * rng.random::<f64>().powi(4)) as u64;
                    integer((network ^ subnet) << 8 | rng.random_range(1..255))
                });
            }
            Self::FewSwaps => {
                fill_sorted(keys, seed);
                let mut rng = SmallRng::seed_from_u64(seed);
                for _ in 0..len.div_ceil(100_000) {
                    keys.swap(rng.random_range(0..len), rng.random_range(0..len));
                }
            }
            Self::LocalJitter => fill_each(keys, seed, |i, rng| {
                let place = i as f64 + 30.0 * rng.sample::<f64, _>(StandardNormal);
                let fraction = ((place + 300.0) / (len as f64 + 600.0) * 2f64.powi(64)) as u64;
                K::of_rank(u128::from(fraction) << 64 >> (128 - K::BITS))
            }),
            Self::Longitudes => {
                let cities = zipf(2000.0);
                fill_each(keys, seed, |_, rng| {
                    let centre =
                        (hash(rng.sample(cities) as u64, seed) as u32) as f64 / 2f64.powi(32);
                    K::of_real(358.0 * centre - 179.0 + 0.05 * rng.sample::<f64, _>(StandardNormal))
                });
            }
            Self::Tokens => {
                let vocabulary = zipf(128_000.0);
                fill_each(keys, seed, |_, rng| integer(rng.sample(vocabulary) as u64 - 1));
            }
        }
    }
}

/// Fills `keys` with uniform keys in ascending order. Each chunk draws from its own share of the type.
fn fill_sorted<K: TestKey>(keys: &mut [K], seed: u64) {
    let share = u64::MAX / keys.len().max(1) as u64;
    fill_chunks(keys, seed, |start, chunk, rng| {
        let range = start as u64 * share..(start + chunk.len()) as u64 * share;
        let mut fractions = Vec::from_iter(chunk.iter().map(|_| rng.random_range(range.clone())));
        fractions.sort_unstable();
        for (key, fraction) in chunk.iter_mut().zip(fractions) {
            *key = K::of_rank(u128::from(fraction) << 64 >> (128 - K::BITS));
        }
    });
}

/// Picks one quadrant of the adjacency matrix for each bit, with probabilities 0.57, 0.19, 0.19 and 0.05.
fn rmat_edge(rng: &mut SmallRng) -> u64 {
    let [first, second, third] = [0.57, 0.76, 0.95].map(|sum| (sum * 65_536.0) as u16);
    let (mut source, mut target) = (0, 0);
    for draw in bytemuck::cast::<[u64; 6], [u16; 24]>(std::array::from_fn(|_| rng.random())) {
        source = source << 1 | u64::from(draw >= second);
        target = target << 1 | u64::from((draw >= first) ^ (draw >= second) ^ (draw >= third));
    }
    source << 32 | target
}

/// The Morton code of a star, with `bits` for each axis. A star outside the box is drawn again.
fn star(rng: &mut SmallRng, bits: u32) -> u64 {
    loop {
        let mass = rng.random::<f64>().cbrt();
        let radius = mass / (1.0 - mass * mass).sqrt();
        let (z, (sin, cos)) =
            (rng.random_range(-1.0..1.0f64), rng.random_range(0.0..TAU).sin_cos());
        let ring = (1.0 - z * z).sqrt();
        let position = [ring * cos, ring * sin, z].map(|axis| radius * axis / 64.0 + 0.5);
        if position.iter().all(|axis| (0.0..1.0).contains(axis)) {
            let [x, y, z] = position.map(|axis| spread((axis * f64::from(1 << bits)) as u64));
            return x << 2 | y << 1 | z;
        }
    }
}

/// Moves bit `i` of a 21-bit number to bit `3 * i`.
fn spread(number: u64) -> u64 {
    let steps = [
        (32, 0x001f_0000_0000_ffff),
        (16, 0x001f_0000_ff00_00ff),
        (8, 0x100f_00f0_0f00_f00f),
        (4, 0x10c3_0c30_c30c_30c3),
        (2, 0x1249_2492_4924_9249),
    ];
    steps.into_iter().fold(number, |bits, (shift, mask)| (bits | bits << shift) & mask)
}

impl fmt::Display for Realistic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no variant is skipped").get_name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LEN: usize = 100_000;

    #[test]
    fn spreads_each_bit() {
        assert!((0..21).all(|bit| spread(1 << bit) == 1 << (3 * bit)));
    }

    #[test]
    fn edges_fall_in_each_quadrant_as_often_as_they_should() {
        let edges = Realistic::GraphEdges.generate::<u64>(LEN, 1);
        for (quadrant, share) in [(0, 0.57), (1, 0.19), (1 << 32, 0.19), (1 << 32 | 1, 0.05)] {
            let count = edges.iter().filter(|&edge| edge >> 23 & (1 << 32 | 1) == quadrant).count();
            assert!((count as f64 / LEN as f64 - share).abs() < 0.01, "{count} in {quadrant:x}");
        }
    }

    #[test]
    fn presorted_inputs_have_their_descents() {
        let descents = |kind: Realistic| {
            kind.generate::<u32>(LEN, 1).windows(2).filter(|pair| pair[0] > pair[1]).count()
        };
        assert_eq!((descents(Realistic::SixteenRuns), descents(Realistic::FewSwaps)), (15, 2));
        assert!((400..600).contains(&descents(Realistic::Appended)));
    }

    #[test]
    fn every_kind_makes_any_length() {
        for kind in Realistic::value_variants() {
            assert!((0..20).all(|len| kind.generate::<u64>(len, 1).len() == len));
        }
    }
}
