//! A thread's place in its block and grid, and the block's barrier.

#[cfg(target_arch = "nvptx64")]
use core::arch::nvptx;
use core::marker::PhantomData;

use super::Shape;

/// The running block, of shape `S`. Every thread must reach the same barriers in the same order.
#[derive(Clone, Copy)]
pub struct Block<S> {
    warp: u32,
    shape: PhantomData<S>,
}

impl<S: Shape> Block<S> {
    pub(crate) fn current() -> Self {
        // The shuffle proves to ptxas that the warp's index is uniform, so a branch on it cannot diverge.
        Self { warp: super::warp::shuffle(thread_index() / 32, 0), shape: PhantomData }
    }

    /// This thread's index in the block.
    pub fn thread(self) -> u32 {
        thread_index()
    }

    /// The index of this thread's warp in the block.
    pub fn warp(self) -> u32 {
        self.warp
    }

    /// The block's index in the grid.
    pub fn index(self) -> u32 {
        on_target!(gpu => nvptx::_block_idx_x(), emulator => thread::block_index())
    }

    /// The number of blocks in the grid.
    pub fn count(self) -> u32 {
        on_target!(gpu => nvptx::_grid_dim_x(), emulator => thread::blocks())
    }

    /// Waits for all threads, whose earlier accesses then precede all later ones.
    #[track_caller]
    pub fn sync(self) {
        on_target!(gpu => nvptx::_syncthreads(), emulator => _ = thread::barrier(false))
    }

    /// Like [`sync`](Self::sync), and returns whether any thread's `vote` is true.
    #[track_caller]
    pub fn any(self, vote: bool) -> bool {
        on_target! {
            gpu => super::convergent::barrier_or(vote.into()) != 0,
            emulator => thread::barrier(vote),
        }
    }

    /// This thread's share of `0..len`, which the block covers together.
    pub fn cover(self, len: u32) -> impl Iterator<Item = u32> {
        strided(self.thread(), len, S::THREADS)
    }

    /// This block's share of `0..jobs`, which the grid covers together.
    pub fn jobs(self, jobs: u32) -> impl Iterator<Item = u32> {
        strided(self.index(), jobs, self.count())
    }
}

pub(super) fn thread_index() -> u32 {
    on_target!(gpu => nvptx::_thread_idx_x(), emulator => thread::index())
}

/// `(first..end).step_by(step)`, without its division. `end + step` must not overflow.
pub fn strided(first: u32, end: u32, step: u32) -> impl Iterator<Item = u32> {
    let mut next = first;
    core::iter::from_fn(move || {
        let current = next;
        next = next.wrapping_add(step);
        (current < end).then_some(current)
    })
}
