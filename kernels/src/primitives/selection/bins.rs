//! Histograms of keys with their indices, as in a radix select.

use core::marker::PhantomData;

use crate::collective::{BlockScan, Ranked};
use crate::data::Word;
use crate::simt::{Arena, Block, Counter, Shape, Shared};

/// The keys whose ordinal and index both lie in a range. If there are several ordinals, the range of
/// indices must leave none of their keys out.
#[derive(Clone, Copy)]
pub(super) struct Region<K> {
    /// The least ordinal and the least index.
    pub first: Ranked<K>,
    /// How far the greatest ordinal and the greatest index are from those.
    pub extent: Ranked<K>,
}

impl<K: Word> Region<K> {
    /// The ordinals from `min` to `max`, in a row of `len` keys.
    pub fn new(min: K, max: K, len: u32) -> Self {
        let first = Ranked { ordinal: min, position: 0 };
        Self { first, extent: Ranked { ordinal: max - min, position: len - 1 } }
    }

    /// How far a key's ordinal is from the least, wrapping. Narrow keys use 32 bits, which needs no masks.
    fn offset(&self, key: Ranked<K>) -> u128 {
        match K::BITS {
            ..=32 => key.ordinal.low_u32().wrapping_sub(self.first.ordinal.low_u32()).into(),
            _ => key.ordinal.wrapping_sub(self.first.ordinal).into(),
        }
    }

    pub fn contains(&self, key: Ranked<K>) -> bool {
        (self.offset(key) <= self.extent.ordinal.into())
            & (key.position.wrapping_sub(self.first.position) <= self.extent.position)
    }

    /// The first key after the region.
    pub fn end(&self) -> Ranked<K> {
        let position = self.first.position + self.extent.position + 1;
        Ranked { ordinal: self.first.ordinal + self.extent.ordinal, position }
    }
}

/// Divides a region into bins, in order: by the top bits of the ordinal, and if those run out, then
/// by the top bits of the index.
#[derive(Clone, Copy)]
pub(super) struct Digits<K> {
    region: Region<K>,
    ordinal_shift: u32,
    /// The bits of a bin's number that come from the index.
    index_bits: u32,
    index_shift: u32,
}

impl<K: Word> Digits<K> {
    pub fn new<S: Shape>(region: Region<K>) -> Self {
        let (bits, of_ordinal) = (Bins::<S>::LOG, region.extent.ordinal.significant_bits());
        let of_index = region.extent.position.significant_bits();
        let index_bits = bits.saturating_sub(of_ordinal).min(of_index);
        let ordinal_shift = of_ordinal.saturating_sub(bits);
        Self { region, ordinal_shift, index_bits, index_shift: of_index - index_bits }
    }

    /// The bin of a key in the region.
    pub fn bin(&self, key: Ranked<K>) -> u32 {
        let high = match K::BITS {
            ..=32 => self.region.offset(key) as u32 >> self.ordinal_shift,
            _ => (K::truncate(self.region.offset(key)) >> self.ordinal_shift).low_u32(),
        };
        let low = key.position.wrapping_sub(self.region.first.position) >> self.index_shift;
        (high << self.index_bits) + low
    }

    /// The region that one bin covers. It must hold a key.
    pub fn region_of(&self, bin: u32) -> Region<K> {
        let Region { first, extent } = self.region;
        let ordinal = K::truncate((bin >> self.index_bits).into()) << self.ordinal_shift;
        let position = (bin & ((1 << self.index_bits) - 1)) << self.index_shift;
        Region {
            first: Ranked { ordinal: first.ordinal + ordinal, position: first.position + position },
            extent: Ranked {
                ordinal: (extent.ordinal - ordinal).min((K::ONE << self.ordinal_shift) - K::ONE),
                position: (extent.position - position).min((1 << self.index_shift) - 1),
            },
        }
    }
}

/// A counter for each bin. Each thread owns four consecutive ones.
#[derive(Clone, Copy)]
pub(super) struct Bins<S> {
    counts: Shared<u32>,
    pub block_scan: BlockScan<S>,
    shape: PhantomData<S>,
}

impl<S: Shape> Bins<S> {
    /// The base-2 logarithm of the number of bins.
    const LOG: u32 = (4 * S::THREADS).ilog2();

    pub fn carve(arena: &mut Arena) -> Self {
        const { assert!(S::THREADS.is_power_of_two()) };
        let (counts, block_scan) = (arena.take(1 << Self::LOG), BlockScan::carve(arena));
        Self { counts, block_scan, shape: PhantomData }
    }

    pub fn counter(self, bin: u32) -> Counter {
        self.counts.counter(bin)
    }

    pub fn load(self, bin: u32) -> u32 {
        self.counts.load(bin)
    }

    /// Sets this thread's bins.
    pub fn set(self, block: Block<S>, counts: [u32; 4]) {
        let vector = (0..4).fold(0, |vector, i| vector | u128::from(counts[i]) << (32 * i));
        self.counts.cast().store(block.thread(), vector);
    }

    /// Returns the number of keys before each of this thread's bins, and before the bin after them,
    /// and then the number in all bins. Includes a barrier.
    pub fn scan(self, block: Block<S>) -> ([u32; 5], u32) {
        let vector: u128 = self.counts.cast().load(block.thread());
        let mut starts = [0; 5];
        (0..4).for_each(|i| starts[i + 1] = starts[i] + (vector >> (32 * i)) as u32);
        let sums = self.block_scan.exclusive_sum(block, starts[4]);
        (starts.map(|start| start + sums.before), sums.total)
    }
}

/// Of the four bins with these `starts`, calls `visit(i, start, end)` for the one that holds `rank`.
pub(super) fn find_rank(starts: [u32; 5], rank: u32, visit: impl Fn(u32, u32, u32)) {
    if starts[0] <= rank && rank < starts[4] {
        let mut found = (0, starts[0], starts[1]);
        for i in 1..4 {
            found = if starts[i] <= rank { (i as u32, starts[i], starts[i + 1]) } else { found };
        }
        visit(found.0, found.1, found.2);
    }
}
