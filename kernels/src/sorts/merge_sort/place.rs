//! A pass of the merge sort for short inputs: each element finds its output index by a binary
//! search in every other run.
//!
//! That takes many more comparisons than a merge, but only one launch and no barrier.

use core::marker::PhantomData;

use super::Holder;
use super::pass::{Pass, rank};
use crate::data::Fault;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Shape};

type Threads = Dims<4, 1, 0>;

/// Each thread moves one element.
pub struct Place<H>(PhantomData<H>);

impl<H: Holder> Kernel for Place<H> {
    name!(Place<H: Holder>);
    type Params = Pass<H::Comparator>;
    type Shape = Threads;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<Threads>, pass: &Self::Params) {
        let index = block.index() * Threads::THREADS + block.thread();
        if pass.follows_failure() || index >= pass.len {
            return;
        }
        let (from, number) = (pass.from.cast::<H::Held>(), index / pass.tile);
        let (element, longest) = (from.load(index), pass.run_tiles * pass.tile);
        let first = pass.run_start(number, 0);
        let start = |run: u32| (first + run.min(pass.fan_in) * longest).min(pass.len);
        let own = (index - first) / longest;
        let read = |run, i: u32| from.load((start(run) + i).min(pass.len - 1));
        let len = |run| start(run + 1) - start(run);
        let target = first + index - start(own)
            + rank::<H>(&pass.comparison, (element, own), (len, longest), read);

        // Only a comparator that contradicts itself can send two elements to one index.
        if pass.write_counts.skip(target).fetch_add(1) == pass.merges_before {
            pass.to.cast().store(target, element);
            if !pass.to_indices.is_null() {
                pass.to_indices.store(target, pass.from_indices.load(index));
            }
        } else {
            pass.comparison.faults.report(Fault::Inconsistent);
        }
    }
}
