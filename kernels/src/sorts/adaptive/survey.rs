//! Chooses a segment's map from a sample of its keys.
//!
//! If the sample is spread evenly over its range, the map divides that range: a multiplication for
//! each key. Otherwise it cuts at the sample's quantiles, and keys search for their bucket. Either
//! map is monotone, so a misleading sample costs time and never correctness.

use super::limits::Ways;
use super::workspace::Segment;
use super::{Params, Sample, sample};
use crate::collective::{BlockScan, Bounds, MAX_BUCKETS, merge_sort};
use crate::data::{Span, Word};
use crate::simt::{Arena, Block, Global, Shape, Shared, strided};
use crate::sorts::linear::Linear;

#[derive(Clone, Copy)]
pub struct Surveyor<K, S> {
    /// The sampled ordinals.
    pub samples: Shared<K>,
    pub block_scan: BlockScan<S>,
    /// The sample's histogram, and then the cuts.
    pub cuts: Shared<K>,
    pub mailbox: Shared<u32>,
}

impl<K: Word, S: Shape> Surveyor<K, S> {
    const ROOM: u32 = 1 << S::TILE.ilog2();

    pub fn carve(arena: &mut Arena) -> Self {
        const { assert!(K::BITS >= 32, "the arrays also hold counts and positions") };
        Self {
            samples: arena.take(S::TILE),
            block_scan: BlockScan::carve(arena),
            cuts: arena.take(MAX_BUCKETS),
            mailbox: arena.take(4),
        }
    }

    /// A sample of `len` keys, about as large as is `wanted`.
    pub fn sample(params: &Params, len: u32, wanted: u32) -> Sample {
        Sample { size: sample::size(len, wanted, Self::ROOM), len, seed: params.seed }
    }

    /// A segment with a map that suits a `span` of `keys`.
    pub fn survey<const BATCH: usize>(
        self,
        block: Block<S>,
        params: &Params,
        keys: Global,
        span: Span,
        ways: Ways,
    ) -> Segment {
        let sample = Self::sample(params, span.len, ways.uneven * params.limits.samples);
        let index = |i| span.start + sample.position(i);
        let sampled = self.fetch::<BATCH>(block, params, keys, sample.size, index);
        self.choose(block, sample.size, sampled, ways)
    }

    /// Fetches sample `i` from `keys[index(i)]`, for each `i` below `size`, and returns their bounds.
    /// A thread has `BATCH` loads in flight.
    pub fn fetch<const BATCH: usize>(
        self,
        block: Block<S>,
        params: &Params,
        keys: Global,
        size: u32,
        index: impl Fn(u32) -> u32,
    ) -> Bounds<K> {
        let mut bounds = Bounds::default();
        for first in strided(block.thread(), size, S::THREADS * BATCH as u32) {
            let mine: [_; BATCH] = core::array::from_fn(|j| first + j as u32 * S::THREADS);
            let indices = mine.map(|i| (i < size).then(|| index(i)));
            let fetched = indices.map(|index| index.map(|index| keys.cast::<K>().load(index)));
            for j in 0..BATCH {
                if let Some(ordinal) = fetched[j].map(|key| params.data.order.ordinal(key)) {
                    self.samples.store(mine[j], ordinal);
                    bounds.include(Bounds::of(ordinal));
                }
            }
        }
        self.block_scan.bounds(block, bounds)
    }

    /// A segment with a map that suits the `size` samples. Its cuts, if any, are in shared memory.
    pub fn choose(self, block: Block<S>, size: u32, sampled: Bounds<K>, ways: Ways) -> Segment {
        // The sample misses about one share of the keys at each end, and seldom four.
        let margin = (sampled.max - sampled.min) >> size.ilog2().saturating_sub(2);
        let bounds = Bounds {
            min: sampled.min - margin.min(sampled.min),
            max: sampled.max + margin.min(K::MAX - sampled.max),
        };
        let even = dividing(bounds, ways.even);
        if ways.most == 1 || self.is_even(block, size, &even, ways.is_likely_even) {
            return even;
        }
        if sampled.min < sampled.max {
            self.sort_samples(block, size);
        }
        Segment { ways: self.cut(block, size, ways) + 1, searches: 1, ..Segment::default() }
    }

    /// Whether chance can explain how the samples differ among the buckets of a linear map.
    fn is_even(
        self,
        block: Block<S>,
        size: u32,
        &Segment { ways, linear, bounds, .. }: &Segment,
        is_likely: bool,
    ) -> bool {
        let counts = self.cuts.cast::<u32>();
        block.cover(ways).for_each(|bucket| counts.store(bucket, 0));
        block.sync();
        for i in block.cover(size) {
            counts.counter(linear.way(self.samples.load(i) - K::truncate(bounds.min))).increment();
        }

        // Even keys fail the first test once in 1,500 times, or in 80,000.
        let tolerance = if is_likely { 6 } else { 4 };

        // One scan sums the counts, in the low half, and their squares, in the high half.
        let (mut done, mut drifts) = (0u64, false);
        for first in strided(0, ways, S::THREADS) {
            block.sync();
            let bucket = first + block.thread();
            let count = u64::from(if bucket < ways { counts.load(bucket) } else { 0 });
            let sums = self.block_scan.exclusive_sum(block, (count * count) << 32 | count);
            // Kolmogorov and Smirnov's test, which sees slopes.
            let drift = u64::from(((done + sums.before) as u32 * ways).abs_diff(bucket * size));
            drifts |= bucket < ways
                && drift * drift > u64::from(tolerance * size) * u64::from(ways * ways);
            done += sums.total;
        }
        // Pearson's test, which sees lumps. The bound is five standard deviations or more.
        let (ways, size) = (u64::from(ways), u64::from(size));
        let lumpy = (done >> 32) * ways > size * (size + ways + ways / 4 + 50);
        !block.any(drifts || lumpy)
    }

    fn sort_samples(self, block: Block<S>, size: u32) {
        let padding = size.next_multiple_of(S::ITEMS) - size;
        block.cover(padding).for_each(|i| self.samples.store(size + i, K::MAX));
        block.sync();
        let (read, write) = (|i| self.samples.load(i), |i, ordinal| self.samples.store(i, ordinal));
        merge_sort(block, self.block_scan, size, read, write);
    }

    /// Cuts the sorted samples at their quantiles, and returns the number of cuts. A key that
    /// fills a good part of a bucket gets a second cut just below it, and so a bucket of its own.
    fn cut(self, block: Block<S>, size: u32, Ways { uneven: ways, most, .. }: Ways) -> u32 {
        let rank = |quantile| quantile * size / ways;
        let reach = (size / ways / 4).max(1);
        // The cuts at quantiles are counted in the low half, and the second cuts in the high half.
        let cuts = |tally: u32| (tally & 0xffff) + (tally >> 16).min(most - ways);
        let mut done = 0;
        for first in strided(1, ways, S::THREADS) {
            let quantile = first + block.thread();
            let (mut ordinal, mut mine) = (K::ZERO, 0);
            if quantile < ways {
                let at = rank(quantile);
                ordinal = self.samples.load(at);
                let previous = (quantile > 1).then(|| self.samples.load(rank(quantile - 1)));
                let heavy = self.samples.load(at.saturating_sub(reach)) == ordinal
                    || self.samples.load((at + reach).min(size - 1)) == ordinal;
                if previous != Some(ordinal) {
                    let least = previous.map_or(K::ZERO, |previous| previous + K::ONE);
                    mine = 1 | u32::from(heavy && least < ordinal) << 16;
                }
            }
            let sums = self.block_scan.exclusive_sum(block, mine);
            let (from, to) = (cuts(done + sums.before), cuts(done + sums.before + mine));
            if to > from + 1 {
                self.cuts.store(from, ordinal - K::ONE);
            }
            if to > from {
                self.cuts.store(to - 1, ordinal);
            }
            done += sums.total;
            block.sync();
        }
        cuts(done)
    }
}

/// A segment whose map divides `bounds` evenly.
pub fn dividing<K: Word>(Bounds { min, max }: Bounds<K>, ways: u32) -> Segment {
    let bounds = Bounds { min: min.into(), max: max.into() };
    Segment { ways, linear: Linear::new(max - min, ways), bounds, ..Segment::default() }
}
