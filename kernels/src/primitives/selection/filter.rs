//! Reads a job's keys with many blocks, and lists those that are in its band.

use core::marker::PhantomData;

use super::band::Source;
use super::job::{Job, NO_INDEX, Problem};
use super::list::{Counted, Lists};
use super::ranked_keys::RankedKeys;
use crate::collective::Sums;
use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, strided, warp};

/// The parameters of [`Filter`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The rows and the ranks.
    pub problem: Problem,
    /// The candidates that an earlier filter has left, if one has run.
    pub from: Lists,
    /// Has the bands, and gets the keys in them.
    pub to: Lists,
    /// The blocks that share each job. The grid has this many for each.
    pub team: u32,
    /// If this is above one, only a sample of each row is read, with one key of each so many.
    pub stride: u32,
    /// Chooses that sample.
    pub seed: u32,
    /// Whether the bands are exact. Each list is then filled up with keys that sort after all others.
    pub pads: bool,
}

/// Filters every `team`-th part of a job's keys. Each warp gathers the keys that it keeps, and appends
/// them with one atomic once it has many, so no warp waits for another.
pub struct Filter<K, S> {
    /// The keys that each warp has gathered, as they were read, with their indices.
    staged: RankedKeys<K>,
    shape: PhantomData<S>,
}

impl<K: Word, S: Shape> Kernel for Filter<K, S> {
    name!(Filter<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { staged: RankedKeys::carve(arena, S::TILE), shape: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let &Params { ref problem, ref from, ref to, team, stride, seed, pads } = params;
        let (member, job) = (block.index() / problem.jobs(), block.index() % problem.jobs());
        let job = problem.job::<K>(job);
        let (mut source, band) = (from.source(&job), to.band(&job));
        if stride > 1 {
            source = Source { len: source.len / stride, stride, seed, ..source };
        }

        let (first, mut count) = (block.warp() * 32 * S::ITEMS, 0);
        let tally = source.sift(block, problem, &band, (member, team), |part, mut kept| {
            // Each round takes one key of each lane that has any left. It was just read, so it is cached.
            while let lanes @ 1.. = warp::ballot(kept != 0) {
                if let Some(item) = kept.checked_ilog2() {
                    let key = source.load(part.start + part.offset(block, item));
                    self.staged.store(first + count + warp::rank(lanes), key);
                    kept ^= 1 << item;
                }
                count += lanes.count_ones();
                if count > 32 * (S::ITEMS - 1) {
                    self.append(params, &job, first, core::mem::take(&mut count));
                }
            }
        });
        if count > 0 {
            self.append(params, &job, first, count);
        }

        let below = Sums::of_warp(tally.below, 32).total;
        if warp::lane() == 0 && below > 0 {
            to.counter(&job, Counted::Below).fetch_add(below);
        }
        if tally.first_nan != NO_INDEX {
            to.counter(&job, Counted::FirstNan).lower_to(tally.first_nan);
        }
        if pads {
            let first = job.window.len + member * S::THREADS + block.thread();
            for slot in strided(first, to.capacity, team * S::THREADS) {
                to.store(&job, slot, problem.order.key(K::MAX), NO_INDEX);
            }
        }
    }
}

impl<K: Word, S: Shape> Filter<K, S> {
    /// Appends the warp's `count` keys, from `first` on, to the job's list, unless that would overflow.
    fn append(&self, Params { problem, to, .. }: &Params, job: &Job<K>, first: u32, count: u32) {
        let slot =
            if warp::lane() == 0 { to.counter(job, Counted::Kept).fetch_add(count) } else { 0 };
        let slot = warp::shuffle(slot, 0);
        warp::sync();
        for i in strided(warp::lane(), if slot + count <= to.capacity { count } else { 0 }, 32) {
            let key = self.staged.load(first + i);
            to.store(job, slot + i, problem.canonical.key(key.ordinal), key.position);
        }
        warp::sync();
    }
}
