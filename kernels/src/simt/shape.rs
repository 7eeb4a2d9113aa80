//! The shape of a block, and the registers that hold its tile.

use core::ops::{Index, IndexMut, Range};

use super::opaque;

/// How many threads a block has, and how many keys each one holds.
pub trait Shape: Copy + 'static {
    /// Warps in a block.
    const WARPS: u32;
    /// Keys that a thread holds at once.
    const ITEMS: u32;
    /// The most registers that a thread may use, which sets how many blocks share a multiprocessor.
    const REGISTERS: u32;
    /// Threads in a block.
    const THREADS: u32 = Self::WARPS * 32;
    /// Keys that a block holds at once.
    const TILE: u32 = Self::THREADS * Self::ITEMS;

    /// Whether to prefer small code to unrolled code. Blocks with few items are bound by latency, so
    /// unrolling gains little, and it adds to the time that the driver takes to compile.
    const COMPACT: bool = Self::ITEMS < 12;

    /// One `T` for each of a thread's items.
    type Items<T: Copy>: Copy + IndexMut<u32, Output = T>;

    /// `0..count`, for a loop that is unrolled unless the shape is [compact](Self::COMPACT).
    fn steps(count: u32) -> Range<u32> {
        0..if Self::COMPACT && count > 1 { opaque(count) } else { count }
    }

    /// Makes each item from its index.
    fn items<T: Copy>(item: impl FnMut(u32) -> T) -> Self::Items<T>;
}

/// The [`Shape`] with these constants.
#[derive(Clone, Copy)]
pub struct Dims<const WARPS: u32, const ITEMS: usize, const REGISTERS: u32>;

impl<const WARPS: u32, const ITEMS: usize, const REGISTERS: u32> Shape
    for Dims<WARPS, ITEMS, REGISTERS>
{
    const WARPS: u32 = WARPS;
    const ITEMS: u32 = ITEMS as u32;
    const REGISTERS: u32 = REGISTERS;

    type Items<T: Copy> = Registers<T, ITEMS>;

    fn items<T: Copy>(mut item: impl FnMut(u32) -> T) -> Self::Items<T> {
        let mut items = Registers([item(0); ITEMS]);
        for i in 1..Self::ITEMS {
            items[i] = item(i);
        }
        items
    }
}

/// A thread's own array. It stays in registers as long as every index is known at compile time.
#[derive(Clone, Copy)]
pub struct Registers<T, const N: usize>([T; N]);

impl<T, const N: usize> Index<u32> for Registers<T, N> {
    type Output = T;

    fn index(&self, i: u32) -> &T {
        &self.0[i as usize]
    }
}

impl<T, const N: usize> IndexMut<u32> for Registers<T, N> {
    fn index_mut(&mut self, i: u32) -> &mut T {
        &mut self.0[i as usize]
    }
}
