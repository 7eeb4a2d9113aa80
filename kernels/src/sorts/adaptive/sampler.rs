//! Chooses a region's buckets from a sample of its keys.
//!
//! If the sample looks uniform, the buckets divide its range evenly, and a key finds its bucket with
//! one multiplication. Otherwise the sample's quantiles become splitters, which keys search. Either
//! way the buckets are in key order, so a misleading sample costs time and never correctness.

use super::limits::FanOut;
use super::params::Params;
use super::sample::{self, Sample};
use super::workspace::Region;
use crate::collective::{BlockScan, Bounds, MAX_BUCKETS, merge_sort};
use crate::data::{Span, Word};
use crate::simt::{Arena, Block, Global, Shape, Shared, decrement_if_less, strided, warp};
use crate::sorts::linear::Linear;

#[derive(Clone, Copy)]
pub struct Sampler<K, S> {
    /// The sampled ordinals.
    samples: Shared<K>,
    /// See [`hint`](Self::hint).
    hints: Shared<u32>,
    pub block_scan: BlockScan<S>,
    /// The sample's histogram. The splitters take its memory afterwards.
    counts: Shared<u32>,
    pub splitters: Shared<K>,
    pub mailbox: Shared<u32>,
}

impl<K: Word, S: Shape> Sampler<K, S> {
    const CAPACITY: u32 = 1 << S::TILE.ilog2();
    const KEY_WORDS: u32 = K::BITS.div_ceil(32);

    pub fn carve(arena: &mut Arena) -> Self {
        let (samples, counts) = (arena.take(S::TILE), arena.take(MAX_BUCKETS * Self::KEY_WORDS));
        Self {
            samples,
            hints: if K::BITS >= 32 { samples.cast() } else { arena.take(Self::CAPACITY) },
            block_scan: BlockScan::carve(arena),
            counts,
            splitters: counts.cast(),
            mailbox: arena.take(4),
        }
    }

    /// A word in which the caller can note where to find sample `i`, until that is fetched.
    pub fn hint(self, i: u32) -> Shared<u32> {
        self.hints.skip(i * Self::KEY_WORDS)
    }

    /// A sample of `len` keys, about as large as is `wanted`.
    pub fn sample(params: &Params, len: u32, wanted: u32) -> Sample {
        Sample { size: sample::size(len, wanted, Self::CAPACITY), len, seed: params.seed }
    }

    /// Fetches a sample of a `span` of `keys`, and returns its size and its bounds.
    pub fn sample_span<const BATCH: usize>(
        self,
        block: Block<S>,
        params: &Params,
        keys: Global,
        span: Span,
        fan_out: FanOut,
    ) -> (u32, Bounds<K>) {
        let sample = Self::sample(params, span.len, fan_out.skewed * params.limits.samples);
        let index = |i| span.start + sample.position(i);
        (sample.size, self.fetch::<BATCH>(block, params, keys, sample.size, index))
    }

    /// Whether far more of the fetched samples are above the one before than below. Includes barriers.
    pub fn mostly_ascends(self, block: Block<S>, size: u32) -> bool {
        // The ascents are counted in the low half, and the descents in the high half.
        let mut steps = 0;
        for i in block.cover(size - 1) {
            let (left, right) = (self.samples.load(i), self.samples.load(i + 1));
            steps += u32::from(left < right) | u32::from(left > right) << 16;
        }
        block.sync();
        let steps = self.block_scan.exclusive_sum(block, steps).total;
        4 * (steps >> 16) < steps & 0xffff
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

    /// A region whose buckets suit the `size` samples. Its splitters, if any, are in shared memory.
    pub fn choose(self, block: Block<S>, size: u32, sampled: Bounds<K>, fan_out: FanOut) -> Region {
        self.uniform_region(block, size, sampled, fan_out)
            .unwrap_or_else(|| self.sort_into_region(block, size, sampled, fan_out))
    }

    /// Sorts the samples, and returns their [`skewed_region`](Self::skewed_region).
    pub fn sort_into_region(
        self,
        block: Block<S>,
        size: u32,
        sampled: Bounds<K>,
        fan_out: FanOut,
    ) -> Region {
        if sampled.min < sampled.max {
            self.sort_samples(block, size);
        }
        self.skewed_region(block, size, fan_out, |rank| self.samples.load(rank))
    }

    /// A region with buckets of equal width, if those suit the `size` samples.
    pub fn uniform_region(
        self,
        block: Block<S>,
        size: u32,
        sampled: Bounds<K>,
        fan_out: FanOut,
    ) -> Option<Region> {
        // About 1 / size of the keys lie beyond each end of the sample, and seldom four times that.
        let shift = size.ilog2().saturating_sub(2).min(K::BITS - 1);
        let margin = (sampled.max - sampled.min) >> shift;
        let bounds = Bounds {
            min: sampled.min - margin.min(sampled.min),
            max: sampled.max + margin.min(K::MAX - sampled.max),
        };
        let uniform = by_range(bounds, fan_out.uniform);
        (fan_out.most == 1 || self.is_uniform(block, size, &uniform, fan_out.is_likely_uniform))
            .then_some(uniform)
    }

    /// A region whose splitters are quantiles of the `size` samples, which `sorted` reads by rank.
    pub fn skewed_region(
        self,
        block: Block<S>,
        size: u32,
        fan_out: FanOut,
        sorted: impl Fn(u32) -> K,
    ) -> Region {
        let splitters = self.pick_splitters(block, size, fan_out, sorted);
        Region { buckets: splitters + 1, has_splitters: 1, ..Region::default() }
    }

    /// Copies the fetched samples to global memory.
    pub fn store_samples(self, block: Block<S>, size: u32, to: Global<K>) {
        block.cover(size).for_each(|i| to.store(i, self.samples.load(i)));
    }

    /// Writes a `row` of 32 of the `size` stored `samples` to their places in `sorted`. Each lane counts
    /// the samples that come before its own, and each warp looks at a share of those. Ends with a barrier.
    pub fn rank_row(
        self,
        block: Block<S>,
        (samples, size): (Global<K>, u32),
        row: u32,
        sorted: Global<K>,
    ) {
        const BATCH: u32 = 8;
        let (own, ranks) = (32 * row + warp::lane(), self.counts);
        block.copy_batched::<12, _>(
            size,
            0,
            |i| samples.load(i),
            |i, sample| self.samples.store(i, sample),
        );
        self.pad_samples(block, size, BATCH);
        block.cover(32).for_each(|lane| ranks.store(lane, 0));
        block.sync();
        let (mine, mut negated) = (self.samples.load(own.min(size - 1)), 0u32);
        for first in strided(BATCH * block.warp(), size, BATCH * S::WARPS) {
            let (batch, mine) =
                (self.samples.skip(first), (mine.into(), own.saturating_sub(first)));
            for j in 0..BATCH {
                negated =
                    decrement_if_less(negated, size_of::<K>(), (batch.load(j).into(), j), mine);
            }
        }
        ranks.counter(warp::lane()).fetch_add(negated.wrapping_neg());
        block.sync();
        if block.warp() == 0 && own < size {
            sorted.store(ranks.load(warp::lane()), mine);
        }
        block.sync();
    }

    /// Whether chance can explain how the samples' counts differ among a region's buckets.
    fn is_uniform(
        self,
        block: Block<S>,
        size: u32,
        &Region { buckets, linear, bounds, .. }: &Region,
        is_likely: bool,
    ) -> bool {
        let counts = self.counts;
        block.cover(buckets).for_each(|bucket| counts.store(bucket, 0));
        block.sync();
        for i in block.cover(size) {
            counts.counter(linear.bin(self.samples.load(i) - K::truncate(bounds.min))).increment();
        }

        // Uniform keys fail the first test once in 1,500 times, or at the looser bound in 80,000.
        let tolerance = if is_likely { 6 } else { 4 };

        // One scan sums the counts, in the low half, and their squares, in the high half.
        let (mut done, mut has_slope) = (0u64, false);
        for first in strided(0, buckets, S::THREADS) {
            block.sync();
            let bucket = first + block.thread();
            let count = u64::from(if bucket < buckets { counts.load(bucket) } else { 0 });
            let sums = self.block_scan.exclusive_sum(block, (count * count) << 32 | count);
            // The Kolmogorov-Smirnov test detects a slope in the density.
            let drift = u64::from(((done + sums.before) as u32 * buckets).abs_diff(bucket * size));
            has_slope |= bucket < buckets
                && drift * drift > u64::from(tolerance * size) * u64::from(buckets * buckets);
            done += sums.total;
        }
        // Pearson's chi-squared test detects clusters. The bound is five standard deviations or more.
        let (buckets, size) = (u64::from(buckets), u64::from(size));
        let has_clusters = (done >> 32) * buckets > size * (size + buckets + buckets / 4 + 50);
        !block.any(has_slope || has_clusters)
    }

    fn pad_samples(self, block: Block<S>, size: u32, multiple: u32) {
        let padding = size.next_multiple_of(multiple) - size;
        block.cover(padding).for_each(|i| self.samples.store(size + i, K::MAX));
    }

    fn sort_samples(self, block: Block<S>, size: u32) {
        self.pad_samples(block, size, S::ITEMS);
        block.sync();
        let (read, write) = (|i| self.samples.load(i), |i, ordinal| self.samples.store(i, ordinal));
        merge_sort(block, self.block_scan, size, read, write);
    }

    /// Takes the quantiles of the sorted samples as splitters, and returns how many there are. A key
    /// that fills a good part of a bucket gets a second splitter just below it, and so an equality
    /// bucket.
    fn pick_splitters(
        self,
        block: Block<S>,
        size: u32,
        fan_out: FanOut,
        sorted: impl Fn(u32) -> K,
    ) -> u32 {
        let FanOut { skewed: buckets, most, .. } = fan_out;
        let rank = |quantile| quantile * size / buckets;
        let reach = (size / buckets / 4).max(1);
        // A tally counts the quantiles in its low half, and the second splitters in its high half.
        let splitters = |tally: u32| (tally & 0xffff) + (tally >> 16).min(most - buckets);
        let mut done = 0;
        for first in strided(1, buckets, S::THREADS) {
            let quantile = first + block.thread();
            let (mut ordinal, mut mine) = (K::ZERO, 0);
            if quantile < buckets {
                let at = rank(quantile);
                let ranks =
                    [at, rank(quantile - 1), at.saturating_sub(reach), (at + reach).min(size - 1)];
                let [own, previous, below, above] = ranks.map(&sorted);
                let (previous, is_heavy) =
                    ((quantile > 1).then_some(previous), below == own || above == own);
                ordinal = own;
                if previous != Some(ordinal) {
                    let least = previous.map_or(K::ZERO, |previous| previous + K::ONE);
                    mine = 1 | u32::from(is_heavy && least < ordinal) << 16;
                }
            }
            let sums = self.block_scan.exclusive_sum(block, mine);
            let (from, to) = (splitters(done + sums.before), splitters(done + sums.before + mine));
            if to > from + 1 {
                self.splitters.store(from, ordinal - K::ONE);
            }
            if to > from {
                self.splitters.store(to - 1, ordinal);
            }
            done += sums.total;
            block.sync();
        }
        splitters(done)
    }
}

/// A region whose buckets divide `bounds` evenly.
pub fn by_range<K: Word>(Bounds { min, max }: Bounds<K>, buckets: u32) -> Region {
    let bounds = Bounds { min: min.into(), max: max.into() };
    Region { buckets, linear: Linear::new(max - min, buckets), bounds, ..Region::default() }
}
