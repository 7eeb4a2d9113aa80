//! Does each job on a short row in one warp, by a quickselect in registers.
//!
//! No key moves. Each lane has a bit for each of its keys that can still be in the window, and each
//! random pivot clears some. Once there is a lane for each key that is left, those are ranked.

use core::marker::PhantomData;

use super::band::for_each_bit;
use super::job::{Job, NO_INDEX, Problem, precedes};
use super::list::LongJobs;
use super::ranked_keys::RankedKeys;
use super::results::Results;
use crate::collective::{Bounds, Ranked, Sums};
use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared, warp};

/// The most ranks in a window.
pub const LONGEST_WINDOW: u32 = 32;

/// The items of a lane that are skipped together, if the row is too short to have them.
const GROUP: u32 = 8;

/// The parameters of [`InWarp`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The rows and the ranks. No window may be longer than [`LONGEST_WINDOW`].
    pub problem: Problem,
    /// Gets the results.
    pub results: Results,
    /// Gets the jobs whose rows are too long. It is needed only if there can be any.
    pub long_jobs: LongJobs,
    /// Chooses the pivots. It can change the time, but never the result.
    pub seed: u32,
}

/// Does a job in each warp, on a row of up to `32 * S::ITEMS` keys.
pub struct InWarp<K, S> {
    /// A copy of each warp's row, in which a lane can look up a key by its index.
    ordinals: Shared<K>,
    /// The keys that each warp has left at the end.
    left: RankedKeys<K>,
    shape: PhantomData<S>,
}

/// The keys that can still be in the window.
struct Left {
    /// A bit for each of this lane's items.
    items: u32,
    /// The number in all lanes.
    count: u32,
    /// The rank of the first.
    first_rank: u32,
}

impl<K: Word, S: Shape> Kernel for InWarp<K, S> {
    name!(InWarp<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        const { assert!(S::ITEMS <= 32) };
        let left = RankedKeys::carve(arena, S::THREADS);
        Self { ordinals: arena.take(S::TILE), left, shape: PhantomData }
    }

    fn run(self, block: Block<S>, Params { problem, results, long_jobs, seed }: &Params) {
        let number = block.index() * S::WARPS + block.warp();
        if number < problem.jobs() {
            let job = problem.job::<K>(number);
            let fits = job.len <= 32 * S::ITEMS;
            if warp::lane() == 0 {
                if fits { results.write_count(&job) } else { long_jobs.push(number) }
            }
            if fits && job.window.len > 0 {
                let row = self.ordinals.skip(block.warp() * 32 * S::ITEMS);
                let ordinals = Self::load(problem, &job, row);
                let nan = Self::first_nan(problem, &job, &ordinals);
                let left = Self::narrow(&job, &ordinals, row, seed.wrapping_add(number));
                let (rank, key) = self.rank(block, &left, row);
                if warp::lane() < left.count && rank.wrapping_sub(job.window.start) < job.window.len
                {
                    results.write(problem, &job, rank, nan.unwrap_or(key));
                }
            }
        }
    }
}

impl<K: Word, S: Shape> InWarp<K, S> {
    /// Calls `visit` for each item up to the last group in which any lane has one of `len` keys.
    fn for_each_group(len: u32, mut visit: impl FnMut(u32)) {
        for group in 0..S::ITEMS.div_ceil(GROUP) {
            if group == 0 || 32 * GROUP * group < len {
                let items = (0..GROUP).map(|j| GROUP * group + j);
                items.filter(|&item| item < S::ITEMS).for_each(&mut visit);
            }
        }
    }

    /// A bit for each of this lane's items that a row of `len` keys has.
    fn valid_items(len: u32) -> u32 {
        !u32::MAX.unbounded_shl((len + 31 - warp::lane()) / 32)
    }

    /// Loads the row, striped, into registers and into `row`.
    fn load(problem: &Problem, job: &Job<K>, row: Shared<K>) -> S::Items<K> {
        let (mut items, mine) = (S::items(|_| K::ZERO), job.keys.skip(warp::lane()));
        let left = job.len.saturating_sub(warp::lane());
        Self::for_each_group(job.len, |i| {
            items[i] = if 32 * i < left { mine.load(32 * i) } else { K::ZERO }
        });
        if !problem.canonical.is_identity() {
            Self::for_each_group(job.len, |i| items[i] = problem.canonical.float(items[i]));
        }
        Self::for_each_group(job.len, |i| {
            items[i] = problem.order.ordinal(items[i]);
            row.skip(warp::lane()).store(32 * i, items[i]);
        });
        warp::sync();
        items
    }

    /// The row's first NaN, if it has one and NaNs propagate.
    fn first_nan(problem: &Problem, job: &Job<K>, ordinals: &S::Items<K>) -> Option<Ranked<K>> {
        if !problem.propagates_nans {
            return None;
        }
        let (ordinal, mut nans) = (problem.nan(), 0u32);
        Self::for_each_group(job.len, |i| nans |= u32::from(ordinals[i] == ordinal) << i);
        let own = if nans == 0 { NO_INDEX } else { 32 * nans.trailing_zeros() + warp::lane() };
        let position = Bounds::of(own).of_lanes::<S>(32).min;
        (position != NO_INDEX).then_some(Ranked { ordinal, position })
    }

    /// Leaves at most 32 keys, which include the window.
    fn narrow(job: &Job<K>, ordinals: &S::Items<K>, row: Shared<K>, seed: u32) -> Left {
        let (first, end) = (job.window.start, job.window.start + job.window.len);
        let mut left = Left { items: Self::valid_items(job.len), count: job.len, first_rank: 0 };
        // The items that are not yet known to be at or after the window's start, and before its end.
        // Only those are worth trying as pivots.
        let (mut maybe_before, mut maybe_after) = (if first == 0 { 0 } else { u32::MAX }, u32::MAX);
        let mut random = seed.wrapping_mul(0x9e37_79b9);
        while left.count > 32 {
            random = random.wrapping_mul(0x2c92_77b5).wrapping_add(0xac56_4b05);
            let index = Self::any_index(left.items & (maybe_before | maybe_after), random);
            let pivot = row.load(index);
            // Item `i` of this lane has a lower index than the pivot if `i` is below this.
            let pivot = Ranked { ordinal: pivot, position: (index + 31 - warp::lane()) / 32 };
            let mut less = 0;
            Self::for_each_group(job.len, |i| {
                less |=
                    u32::from(precedes(Ranked { ordinal: ordinals[i], position: i }, pivot)) << i
            });
            let greater = !less & !(u32::from(warp::lane() == index % 32) << (index / 32));
            let before = warp_sum((less & left.items).count_ones());
            let rank = left.first_rank + before;
            if rank >= end {
                left = Left { items: left.items & less, count: before, ..left };
            } else if rank < first {
                let (items, count) = (left.items & greater, left.count - before - 1);
                left = Left { items, count, first_rank: rank + 1 };
            } else {
                (maybe_before, maybe_after) = (maybe_before & less, maybe_after & greater);
            }
        }
        left
    }

    /// The index of a random one of the keys whose bit is set in some lane's `items`.
    fn any_index(items: u32, random: u32) -> u32 {
        let turn = random >> 27;
        let lane = (warp::ballot(items != 0).rotate_right(turn).trailing_zeros() + turn) % 32;
        // The set bits of sorted keys are adjacent, so the search starts between the outer two.
        let (lowest, highest) = (items.trailing_zeros() % 32, (items | 1).ilog2());
        let from = lowest + (((random >> 11 & 0xffff) * (highest + 1 - lowest)) >> 16);
        32 * warp::shuffle(from + (items >> from).trailing_zeros(), lane) + lane
    }

    /// Gives each of the keys that are left to a lane, with its rank in the row.
    fn rank(&self, block: Block<S>, left: &Left, row: Shared<K>) -> (u32, Ranked<K>) {
        let base = 32 * block.warp();
        let mut slot = base + Sums::of_warp(left.items.count_ones(), 32).before;
        for_each_bit(left.items, |item| {
            let position = 32 * item + warp::lane();
            self.left.store(slot, Ranked { ordinal: row.load(position), position });
            slot += 1;
        });
        if warp::lane() >= left.count {
            self.left.store(base + warp::lane(), Ranked { ordinal: K::MAX, position: NO_INDEX });
        }
        warp::sync();
        let key = self.left.load(base + warp::lane());
        (left.first_rank + self.left.count_before::<8>(key, base..base + left.count), key)
    }
}

/// The sum of `value` over the warp.
fn warp_sum(value: u32) -> u32 {
    (0..5).fold(value, |sum, step| sum + warp::shuffle_xor(sum, 1 << step))
}
