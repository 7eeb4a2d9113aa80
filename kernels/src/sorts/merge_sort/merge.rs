//! One tile of one pass of the merge sort.
//!
//! A block loads its elements into shared memory once. It then merges 16-bit *positions* in that
//! array, two runs at a time, and leaves the elements where they are. A *slot* is an index into the
//! list of positions. This needs no array in registers, so the loops stay rolled, and the comparator
//! is inlined only a few times.

use super::Holder;
use super::pass::{MAX_FAN_IN, Pass};
use crate::collective::{BlockScan, Sums, merge_cut};
use crate::data::{Fault, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Shape, Shared, strided, warp};

type Threads = Dims<8, 1, 0>;

/// Any supported card gives a block this much, and an H100 holds three such blocks.
const SHARED_BYTES: usize = 62 << 10;

/// Merges a tile in each block.
pub struct Merge<H: Holder> {
    elements: Shared<H::Held>,
    /// A double buffer of positions: each level reads one half and writes the other. Every entry is
    /// always a valid position, including the one past the end and any that a panicked thread skipped.
    positions: Shared<u16>,
    /// The slot at which each run starts, and then the tile's length.
    starts: Shared<u32>,
    /// For each run, the difference between an element's index in global memory and its slot.
    offsets: Shared<u32>,
    /// Counts the threads that finished without a panic. The tile is stored only if all did.
    survivors: Shared<u32>,
    block_scan: BlockScan<Threads>,
}

/// How a tile's slots are divided into the runs of its lowest level.
#[derive(Clone, Copy)]
struct Runs {
    /// The first slot of each run. In the first pass there are none, and each thread's slots are a run.
    starts: Option<Shared<u32>>,
    len: u32,
    /// The slots that a thread fills.
    items: u32,
}

impl Runs {
    /// Where run `number` starts.
    fn start(self, number: u32) -> u32 {
        match self.starts {
            Some(starts) => starts.load(number.min(MAX_FAN_IN)),
            None => (number * self.items).min(self.len),
        }
    }

    /// The run that contains the first slot of `thread`.
    fn of_thread(self, thread: u32) -> u32 {
        let has_begun = |run| u32::from(self.start(run) <= thread * self.items);
        match self.starts {
            Some(_) => (1..MAX_FAN_IN).map(has_begun).sum(),
            None => thread,
        }
    }
}

impl<H: Holder> Kernel for Merge<H> {
    name!(Merge<H: Holder>);
    type Params = Pass<H::Comparator>;
    type Shape = Threads;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            elements: arena.take(Self::TILE),
            positions: arena.take(2 * (Self::TILE + 1)),
            starts: arena.take(MAX_FAN_IN + 1),
            offsets: arena.take(MAX_FAN_IN),
            survivors: arena.take(1),
            block_scan: BlockScan::carve(arena),
        }
    }

    fn run(self, block: Block<Threads>, pass: &Self::Params) {
        let is_first = pass.run_tiles == 0;
        if !is_first && pass.follows_failure() {
            return;
        }
        let len = (pass.len - block.index() * pass.tile).min(pass.tile);
        // With an odd number of slots each, neighbouring threads use different banks.
        let items = len.div_ceil(Threads::THREADS) | 1;
        let runs = Runs { starts: (!is_first).then_some(self.starts), len, items };
        let count = if is_first { len.div_ceil(items) } else { pass.fan_in };
        let levels = count.next_power_of_two().ilog2();
        block.cover(1).for_each(|_| self.survivors.store(0, 0));
        let mut is_consistent = self.find_runs(block, pass, len);
        if is_consistent {
            self.load(block, pass, len);
            if is_first {
                self.sort_own_slots(block, pass, runs);
            }
            is_consistent = strided(0, levels, 1).all(|level| self.merge(block, pass, runs, level));
        }
        if !is_consistent {
            return pass.comparison.faults.report(Fault::Inconsistent);
        }
        self.survivors.counter(0).increment();
        block.sync();
        if self.survivors.load(0) == Threads::THREADS {
            with_unit!(Self::UNIT_LOG, U => self.store::<U>(block, pass, len, self.level(levels)));
            if !pass.to_indices.is_null() {
                self.store_indices(block, pass, len, self.level(levels));
            }
        }
    }
}

impl<H: Holder> Merge<H> {
    /// The most slots that a thread fills: an odd number.
    const ITEMS: u32 = {
        let fit = SHARED_BYTES / (size_of::<H::Held>() + 4) / Threads::THREADS as usize;
        (if fit < 16 { fit as u32 - 1 } else { 14 }) | 1
    };

    /// The most elements that a block can merge.
    pub const TILE: u32 = Threads::THREADS * Self::ITEMS;

    const UNIT_LOG: u32 = align_of::<H::Held>().ilog2();
    const UNITS: u32 = size_of::<H::Held>() as u32 >> Self::UNIT_LOG;

    /// The positions that `level` reads.
    fn level(&self, level: u32) -> Shared<u16> {
        self.positions.skip(level % 2 * (Self::TILE + 1))
    }

    /// Fills `starts` and `offsets`. Returns false if a cut of this tile lies beyond the next
    /// tile's, which only an inconsistent comparator can cause. Ends with a barrier.
    fn find_runs(&self, block: Block<Threads>, pass: &Pass<H::Comparator>, len: u32) -> bool {
        let (number, run) = (block.index(), block.thread());
        let [mut from, mut to] = [0, 0];
        if pass.run_tiles == 0 && run == 0 {
            [from, to] = [number * pass.tile, number * pass.tile + len];
        } else if pass.run_tiles > 0 && run < MAX_FAN_IN {
            let is_last = number + 1 == block.count() || pass.tiles_before(number + 1) == 0;
            let cut = |number| pass.cuts.load(number * MAX_FAN_IN + run);
            from = cut(number);
            to = if is_last { pass.run_start(number, run + 1) } else { cut(number + 1) };
        }
        let start = Sums::of_warp(to.wrapping_sub(from), 32).before;
        if block.warp() == 0 && warp::lane() <= MAX_FAN_IN {
            self.starts.store(run, start);
        }
        if run < MAX_FAN_IN {
            self.offsets.store(run, from.wrapping_sub(start));
        }
        !block.any(to < from)
    }

    /// Copies the tile to shared memory, and starts each position as its slot.
    /// Ends with a barrier.
    fn load(&self, block: Block<Threads>, pass: &Pass<H::Comparator>, len: u32) {
        let (mut next_run, mut end, mut offset) = (0, 0, 0u32);
        let read = |slot: u32| {
            while slot >= end {
                (offset, end) = (self.offsets.load(next_run), self.starts.load(next_run + 1));
                next_run += 1;
            }
            pass.from.cast().load(offset.wrapping_add(slot))
        };
        block.copy_batched::<24, _>(len, 0, read, |slot, element| {
            self.elements.store(slot, element)
        });
        for slot in block.cover(len + 1) {
            (0..2).for_each(|level| self.level(level).store(slot, slot.min(len - 1) as u16));
        }
        block.sync();
    }

    /// Sorts each thread's slots by insertion, into one run. Ends with a barrier.
    fn sort_own_slots(&self, block: Block<Threads>, pass: &Pass<H::Comparator>, runs: Runs) {
        let (positions, first) = (self.level(0), runs.start(block.thread()));
        for position in strided(first + 1, runs.start(block.thread() + 1), 1) {
            let (element, mut slot) = (self.elements.load(position), position);
            while slot > first {
                let before = positions.load(slot - 1);
                if !H::less(&pass.comparison, &element, &self.elements.load(before.into())) {
                    break;
                }
                positions.store(slot, before);
                slot -= 1;
            }
            positions.store(slot, position as u16);
        }
        block.sync();
    }

    /// Merges each pair of runs of `level`. Returns whether every thread began exactly where the one
    /// before it stopped, which proves that no position was lost or repeated.
    /// Ends with a barrier.
    fn merge(
        &self,
        block: Block<Threads>,
        pass: &Pass<H::Comparator>,
        runs: Runs,
        level: u32,
    ) -> bool {
        let (from, to, first) =
            (self.level(level), self.level(level + 1), block.thread() * runs.items);
        // Positions and elements are separate variables, because the compiler would keep a padded
        // tuple of the two in local memory.
        let (position, element) = (|slot| from.load(slot), |at: u16| self.elements.load(at.into()));
        let less = |a: H::Held, b: H::Held| H::less(&pass.comparison, &a, &b);
        let bounds = |pair: u32| [0, 1, 2].map(|run| runs.start((2 * pair + run) << level));

        let (mut left, mut first_left) = (0, None);
        if first < runs.len {
            let mut pair = runs.of_thread(block.thread()) >> (level + 1);
            let [start, mut middle, mut end] = bounds(pair);
            let slot_is_less = |a, b| less(element(position(a)), element(position(b)));
            left = merge_cut([start, middle, end], first - start, slot_is_less);
            first_left = (first > start).then_some(left);
            let mut right = middle + first - left;
            let (mut left_at, mut right_at) = (position(left), position(right));
            let (mut left_head, mut right_head) = (element(left_at), element(right_at));
            for slot in strided(first, (first + runs.items).min(runs.len), 1) {
                while slot == end {
                    pair += 1;
                    [left, middle, end] = bounds(pair);
                    (right, left_at, right_at) = (middle, position(left), position(middle));
                    (left_head, right_head) = (element(left_at), element(right_at));
                }
                let from_right = (left >= middle) | (right < end) & less(right_head, left_head);
                to.store(slot, if from_right { right_at } else { left_at });
                (left, right) = (left + u32::from(!from_right), right + u32::from(from_right));
                let at = position(if from_right { right } else { left });
                let head = element(at);
                (left_at, right_at) = if from_right { (left_at, at) } else { (at, right_at) };
                (left_head, right_head) =
                    if from_right { (left_head, head) } else { (head, right_head) };
            }
        }
        let previous_left = self.block_scan.previous(block, left);
        !block.any(first_left.is_some_and(|left| left != previous_left))
    }

    /// Writes the tile in the order of `positions`, as coalesced words of type `U`.
    fn store<U: Word>(
        &self,
        block: Block<Threads>,
        pass: &Pass<H::Comparator>,
        len: u32,
        positions: Shared<u16>,
    ) {
        let to = pass.to.cast::<H::Held>().skip(block.index() * pass.tile).cast::<U>();
        let read = |at: u32| {
            let position = u32::from(positions.load(at / Self::UNITS));
            self.elements.cast::<U>().load(position * Self::UNITS + at % Self::UNITS)
        };
        block.copy_batched::<16, _>(len * Self::UNITS, to.skew(), read, |at, unit| {
            to.store(at, unit)
        });
    }

    /// Writes the index of each element that [`store`](Self::store) wrote.
    fn store_indices(
        &self,
        block: Block<Threads>,
        pass: &Pass<H::Comparator>,
        len: u32,
        positions: Shared<u16>,
    ) {
        let to = pass.to_indices.skip(block.index() * pass.tile);
        let read = |slot| {
            let position = u32::from(positions.load(slot));
            let run = (1..MAX_FAN_IN).map(|run| u32::from(self.starts.load(run) <= position)).sum();
            let source = self.offsets.load(run).wrapping_add(position);
            if pass.run_tiles == 0 { source } else { pass.from_indices.load(source) }
        };
        block.copy_batched::<4, _>(len, to.skew(), read, |slot, index| to.store(slot, index));
    }
}
