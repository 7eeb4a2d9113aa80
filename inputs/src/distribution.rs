//! Seeded synthetic inputs, for keys of any type.

use std::fmt;

use clap::ValueEnum;
use gpusort::internals::Sample;
use rand::RngExt;
use rand::rngs::SmallRng;
use rand_distr::{StandardNormal, Zipf};

use crate::TestKey;
use crate::parallel::{self, fill_each};

/// A kind of input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Distribution {
    /// All bits random.
    Uniform,
    /// Standard normal floats, or integers in the same shape.
    Normal,
    /// The AND of three uniform keys.
    And3,
    /// Exponent 1 over as many ranks as keys, each rank hashed to a key.
    Zipf,
    /// Uniform keys, ascending.
    Sorted,
    /// Uniform keys, descending.
    Reversed,
    /// Ascending, but for one key in a hundred.
    NearlySorted,
    /// 20 random low bits.
    Low20,
    /// 256 random values.
    Distinct256,
    /// One of 16 prefixes, above a random low half.
    SharedPrefix,
    /// A random low half, and one key at the far end of the type.
    Outlier,
    /// Uniform wherever the adaptive sort would take its first sample if its seed were zero, and
    /// crowded everywhere else.
    FoolsSample,
    /// One of 8,160 screen tiles (Zipf) in the high half, and a log-normal `f32` depth in the low.
    Splat,
    /// One of `len / 24` random keys, with its low quarter random.
    Cluster24,
    /// One of `len / 2000` random keys, with its low quarter random.
    Cluster2000,
    /// One of `len / 100` random keys, with its lowest bit random.
    Twins,
    /// One of `len / 1000` random keys, with its low byte random in one key of ten.
    Halo,
    /// Zero, but for one random key in a hundred.
    MostlyZero,
}

impl Distribution {
    /// Every distribution.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::value_variants().iter().copied()
    }

    /// `len` keys.
    pub fn generate<K: TestKey>(self, len: usize, seed: u64) -> Vec<K> {
        let mut keys = bytemuck::zeroed_vec(len);
        self.fill(&mut keys, seed);
        keys
    }

    /// Overwrites `keys`.
    pub fn fill<K: TestKey>(self, keys: &mut [K], seed: u64) {
        let len = keys.len();
        let ranks = if self == Self::Splat { 8160 } else { len.max(1) };
        let zipf = Zipf::new(ranks as f64, 1.0).expect("at least one rank");
        let hash = |n: u64| parallel::hash(n, seed);
        // One of `len / size` random keys.
        let group = |lot: u128, size: usize| hash(lot as u64 % (len / size).max(1) as u64);
        let low_quarter = (1 << (K::BITS / 4)) - 1;
        let (half, low_half) = (K::BITS / 2, (1 << (K::BITS / 2)) - 1);
        // A uniform key from the `i`-th of `len` equal parts of the type.
        let part = u64::MAX / len.max(1) as u64;
        let ascending = |i: usize, rng: &mut SmallRng| {
            let fraction = u128::from(i as u64 * part + rng.random_range(0..part)) << 64;
            K::of_rank((fraction | u128::from(rng.random::<u64>())) >> (128 - K::BITS))
        };
        let draw = |i: usize, rng: &mut SmallRng| {
            let mut bits =
                || if K::BITS > 64 { rng.random::<u128>() } else { rng.random::<u64>().into() };
            match self {
                Self::Uniform => K::of_bits(bits()),
                Self::Normal => K::of_real(rng.sample(StandardNormal)),
                Self::And3 => K::of_bits(bits() & bits() & bits()),
                Self::Zipf => K::of_bits(hash(rng.sample(zipf) as u64)),
                Self::Sorted => ascending(i, rng),
                Self::Reversed => ascending(len - 1 - i, rng),
                Self::NearlySorted if bits() % 100 == 0 => K::of_bits(bits()),
                Self::NearlySorted => ascending(i, rng),
                Self::Low20 => K::of_bits(bits() % (1 << 20)),
                Self::Distinct256 => K::of_bits(hash(bits() as u64 % 256)),
                Self::SharedPrefix => {
                    K::of_bits(hash(bits() as u64 % 16) << half | bits() & low_half)
                }
                Self::Outlier => {
                    K::of_rank(if i == len / 3 { u128::MAX } else { bits() & low_half })
                }
                Self::FoolsSample => K::of_rank(bits() % (1 << (K::BITS * 5 / 8))),
                Self::Cluster24 => K::of_bits(group(bits(), 24) ^ bits() & low_quarter),
                Self::Cluster2000 => K::of_bits(group(bits(), 2000) ^ bits() & low_quarter),
                Self::Twins => K::of_bits(group(bits(), 100) ^ bits() & 1),
                Self::Halo if (bits() as u64).is_multiple_of(10) => {
                    K::of_bits(group(bits(), 1000) ^ bits() & 0xff)
                }
                Self::Halo => K::of_bits(group(bits(), 1000)),
                Self::MostlyZero => {
                    K::of_bits(if (bits() as u64).is_multiple_of(100) { bits() } else { 0 })
                }
                Self::Splat => {
                    let depth = rng.sample::<f32, _>(StandardNormal).exp().to_bits();
                    K::of_bits(
                        (rng.sample(zipf) as u128 - 1) << half | u128::from(depth) & low_half,
                    )
                }
            }
        };
        fill_each(keys, seed, draw);

        if self == Self::FoolsSample {
            // The size of the sample depends on the tuning, so this covers every likely size.
            for size in (6..=13).map(|log| 1u32 << log).filter(|&size| size as usize * 8 <= len) {
                for i in 0..size {
                    let position = Sample { size, len: len as u32, seed: 0 }.position(i);
                    keys[position as usize] = K::of_bits(hash(position.into()));
                }
            }
        }
    }
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.to_possible_value().expect("no variant is skipped").get_name())
    }
}
