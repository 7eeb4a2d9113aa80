//! Divides the bins that are crowded with equal keys.
//!
//! A key is ranked by comparing it with all others in its bin, which is slow if many tie, as in a masked
//! row. A second histogram then gives each bin of the first a share of the bins in proportion to its keys.
//! One key of each crowded bin is its *pivot*, and those that tie with the pivot are spread by index.

use core::marker::PhantomData;

use super::scale::{Scale, nearest};
use crate::collective::Ranked;
use crate::data::Word;
use crate::simt::{Arena, Block, Shape, Shared, ratio, warp};

/// A bin with more keys than this is crowded.
pub(super) const fn fullest_bin<S: Shape>() -> u32 {
    if S::TILE < 1536 { S::TILE / 16 } else { 96 }
}

/// What is kept of the first histogram.
pub(super) struct Ties<K, S> {
    /// Where each bin starts among the candidates, in *units* so large that the start fits a byte.
    starts: Shared<u8>,
    /// The ordinal of each crowded bin's pivot.
    pivots: Shared<K>,
    /// How many threads have offered each pivot. The first offer is taken.
    offers: Shared<u32>,
    shape: PhantomData<S>,
}

/// How indices map to fractions of a bin.
#[derive(Clone, Copy)]
pub(super) struct Indices<K> {
    per_index: f32,
    /// The ordinal at the band's upper end, whose keys have lower indices than that end has.
    last: K,
    per_index_of_last: f32,
}

impl<K: Word> Indices<K> {
    /// For a row of `len` keys, and a band that ends at `high`.
    pub fn new(len: u32, high: Ranked<K>) -> Self {
        let per_index_of_last = ratio(1, high.position.clamp(1, len));
        Self { per_index: ratio(1, len), last: high.ordinal, per_index_of_last }
    }

    fn fraction(self, key: Ranked<K>) -> f32 {
        key.position as f32
            * if key.ordinal == self.last { self.per_index_of_last } else { self.per_index }
    }
}

impl<K: Word, S: Shape> Ties<K, S> {
    const BINS: u32 = 4 * S::THREADS;
    /// The candidates in a unit.
    const UNIT: u32 = S::TILE.div_ceil(if Self::BINS < 512 { Self::BINS / 2 - 1 } else { 255 });
    const UNITS: u32 = S::TILE / Self::UNIT + 1;
    /// The bins of the second histogram that each unit gets.
    const SHARE: u32 = Self::BINS / Self::UNITS;
    /// A bin is divided if it has at least this many units.
    const CROWDED: u32 = fullest_bin::<S>() / Self::UNIT + 1;
    const PIVOTS: u32 = Self::UNITS.div_ceil(Self::CROWDED);

    pub fn carve(arena: &mut Arena) -> Self {
        const { assert!(Self::PIVOTS <= S::THREADS) };
        let (pivots, offers) = (arena.take(Self::PIVOTS), arena.take(Self::PIVOTS));
        Self { starts: arena.take(Self::BINS + 1), pivots, offers, shape: PhantomData }
    }

    /// Keeps the starts of this thread's four bins, and of the one after them. A barrier must follow.
    pub fn record(&self, block: Block<S>, starts: [u32; 5]) {
        let bytes = (0..4).fold(0, |bytes, i| bytes | (starts[i] / Self::UNIT) << (8 * i));
        self.starts.cast::<u32>().store(block.thread(), bytes);
        if block.thread() == S::THREADS - 1 {
            self.starts.store(Self::BINS, (starts[4] / Self::UNIT) as u8);
        }
        if block.thread() < Self::PIVOTS {
            self.offers.store(block.thread(), 0);
        }
    }

    /// The first unit of a bin, and the number of its units if it is crowded, or else zero.
    fn units(&self, bin: u32) -> (u32, u32) {
        let [first, end] = [bin, bin + 1].map(|bin| u32::from(self.starts.load(bin)));
        (first, if end - first >= Self::CROWDED { end - first } else { 0 })
    }

    /// Offers a key as the pivot of its `bin`. The whole warp must call this, and a barrier must follow.
    pub fn offer(&self, bin: u32, key: Ranked<K>) {
        let (first, units) = self.units(bin);
        let pivot = if units > 0 { first / Self::CROWDED } else { u32::MAX };
        // Only one lane offers for each bin, because atomics on one counter take turns.
        let is_first = warp::rank(warp::matches(pivot)) == 0;
        if units > 0 && is_first && self.offers.counter(pivot).fetch_add(1) == 0 {
            self.pivots.store(pivot, key.ordinal);
        }
    }

    /// The bin of a key in the second histogram. A scale that divides ties itself needs no pivots.
    pub fn spread(&self, scale: &Scale<K>, indices: Indices<K>, bin: u32, key: Ranked<K>) -> u32 {
        let (first, units) = self.units(bin);
        if units == 0 {
            return first * Self::SHARE;
        }
        let fraction = if scale.divides_ties() {
            scale.within_bin(key).max(0.0)
        } else {
            let pivot = self.pivots.load(first / Self::CROWDED);
            if key.ordinal == pivot {
                indices.fraction(key)
            } else {
                u32::from(key.ordinal > pivot) as f32
            }
        };
        let last = units * Self::SHARE - 1;
        first * Self::SHARE + nearest(fraction * last as f32).min(last)
    }
}
