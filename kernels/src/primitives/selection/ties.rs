//! Divides the bins that are crowded with equal keys by index.
//!
//! A key is ranked by comparing it with all others in its bin, which is slow if many tie, as in a masked
//! row. A second histogram then gives each bin of the first a share of the bins in proportion to its keys.

use core::marker::PhantomData;

use super::scale::nearest;
use crate::simt::{Arena, Block, Shape, Shared};

/// A bin with more keys than this is crowded.
pub(super) const fn fullest_bin<S: Shape>() -> u32 {
    if S::TILE < 1536 { S::TILE / 16 } else { 96 }
}

/// Where each bin of the first histogram starts among the candidates, in *units* that fit a byte.
pub(super) struct Ties<S> {
    starts: Shared<u8>,
    shape: PhantomData<S>,
}

impl<S: Shape> Ties<S> {
    const BINS: u32 = 4 * S::THREADS;
    /// The candidates in a unit.
    const UNIT: u32 = S::TILE.div_ceil(if Self::BINS < 512 { Self::BINS / 2 - 1 } else { 255 });
    /// The bins of the second histogram that each unit gets.
    const SHARE: u32 = Self::BINS / (S::TILE / Self::UNIT + 1);

    pub fn carve(arena: &mut Arena) -> Self {
        Self { starts: arena.take(Self::BINS + 1), shape: PhantomData }
    }

    /// Keeps the starts of this thread's four bins, and of the one after them.
    pub fn record(&self, block: Block<S>, starts: [u32; 5]) {
        let bytes = (0..4).fold(0, |bytes, i| bytes | (starts[i] / Self::UNIT) << (8 * i));
        self.starts.cast::<u32>().store(block.thread(), bytes);
        if block.thread() == S::THREADS - 1 {
            self.starts.store(Self::BINS, (starts[4] / Self::UNIT) as u8);
        }
    }

    /// The first unit of a bin, and the number of its units if it is crowded, or else zero.
    fn units(&self, bin: u32) -> (u32, u32) {
        let [first, end] = [bin, bin + 1].map(|bin| u32::from(self.starts.load(bin)));
        (first, if end - first > fullest_bin::<S>() / Self::UNIT { end - first } else { 0 })
    }

    /// If a bin is crowded, a number below the tile that no other crowded bin has.
    pub fn crowded_slot(&self, bin: u32) -> Option<u32> {
        let (first, units) = self.units(bin);
        (units > 0).then_some(first)
    }

    /// The second bin of a key that is this `fraction` of the way through the first histogram's `bin`.
    pub fn spread(&self, bin: u32, fraction: f32) -> u32 {
        let (first, units) = self.units(bin);
        let last = (units * Self::SHARE).saturating_sub(1);
        first * Self::SHARE + nearest(fraction.max(0.0) * last as f32).min(last)
    }
}
