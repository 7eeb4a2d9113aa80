//! Sums and bounds over a warp and over a block.

use core::marker::PhantomData;

use crate::data::Word;
use crate::simt::{Arena, Block, Plain, Shape, Shared, warp};

/// The result of a scan, for one thread. Sums wrap.
#[derive(Clone, Copy)]
pub struct Sums<T> {
    /// The sum over the threads before this one.
    pub before: T,
    /// The sum over all threads.
    pub total: T,
}

impl<T: Word> Sums<T> {
    /// Scans `value` over the first `lanes` lanes of a warp.
    pub fn of_warp(value: T, lanes: u32) -> Self {
        let mut sum = value;
        for step in 0..lanes.next_power_of_two().ilog2() {
            let earlier = sum.shuffled(|part| warp::shuffle_up(part, 1 << step));
            sum = sum.wrapping_add(if warp::lane() >= 1 << step { earlier } else { T::ZERO });
        }
        Self {
            before: sum.wrapping_sub(value),
            total: sum.shuffled(|part| warp::shuffle(part, lanes - 1)),
        }
    }
}

/// The least and the greatest of some ordinals.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Bounds<K> {
    /// The least.
    pub min: K,
    /// The greatest.
    pub max: K,
}

// SAFETY: two integers of one type.
unsafe impl<K: Word> Plain for Bounds<K> {}

impl<K: Word> Default for Bounds<K> {
    /// The identity of [`include`](Self::include).
    fn default() -> Self {
        Self { min: K::MAX, max: K::ZERO }
    }
}

impl<K: Word> Bounds<K> {
    /// The bounds of one ordinal.
    pub fn of(ordinal: K) -> Self {
        Self { min: ordinal, max: ordinal }
    }

    /// Widens these bounds to hold `other`.
    pub fn include(&mut self, other: Self) {
        *self = Self { min: self.min.min(other.min), max: self.max.max(other.max) };
    }

    /// The bounds over each aligned group of `lanes` lanes, a power of two.
    pub fn of_lanes<S: Shape>(mut self, lanes: u32) -> Self {
        for step in S::steps(lanes.ilog2()) {
            let partner = |part| warp::shuffle_xor(part, 1 << step);
            self.include(Self { min: self.min.shuffled(partner), max: self.max.shuffled(partner) });
        }
        self
    }
}

/// The shared memory in which warps combine their results. A barrier must separate two uses.
#[derive(Clone, Copy)]
pub struct BlockScan<S> {
    slots: Shared<Bounds<u128>>,
    shape: PhantomData<S>,
}

impl<S: Shape> BlockScan<S> {
    /// Takes its shared memory from the arena.
    pub fn carve(arena: &mut Arena) -> Self {
        Self { slots: arena.take(S::WARPS), shape: PhantomData }
    }

    /// Scans `value` over the block's threads. Includes a barrier.
    pub fn exclusive_sum<T: Word>(self, block: Block<S>, value: T) -> Sums<T> {
        let totals = self.slots.cast::<T>();
        let in_warp = Sums::of_warp(value, 32);
        if warp::lane() == 0 {
            totals.store(block.warp(), in_warp.total);
        }
        block.sync();
        let total = if warp::lane() < S::WARPS { totals.load(warp::lane()) } else { T::ZERO };
        let warps = Sums::of_warp(total, S::WARPS);
        let earlier_warps = warps.before.shuffled(|part| warp::shuffle(part, block.warp()));
        Sums { before: earlier_warps.wrapping_add(in_warp.before), total: warps.total }
    }

    /// The `value` of the thread before this one, or thread 0's own. Includes a barrier.
    pub fn previous(self, block: Block<S>, value: u32) -> u32 {
        let (lasts, in_warp) = (self.slots.cast::<u32>(), warp::shuffle_up(value, 1));
        if warp::lane() == 31 {
            lasts.store(block.warp(), value);
        }
        block.sync();
        if warp::lane() == 0 && block.warp() > 0 { lasts.load(block.warp() - 1) } else { in_warp }
    }

    /// Combines the bounds of all threads. Includes a barrier.
    pub fn bounds<K: Word>(self, block: Block<S>, bounds: Bounds<K>) -> Bounds<K> {
        let slots = self.slots.cast::<Bounds<K>>();
        let in_warp = bounds.of_lanes::<S>(32);
        if warp::lane() == 0 {
            slots.store(block.warp(), in_warp);
        }
        block.sync();
        let lanes = S::WARPS.next_power_of_two();
        slots.load((warp::lane() % lanes).min(S::WARPS - 1)).of_lanes::<S>(lanes)
    }
}
