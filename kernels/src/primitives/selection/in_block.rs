//! Does each job in one block: samples its keys, reads them once, and ranks the candidates.

use super::band::{Band, Source, for_each_bit};
use super::finish::{Candidates, Workspace};
use super::job::{Job, NO_INDEX, Problem, precedes};
use super::list::{Lists, LongJobs};
use super::results::Results;
use super::sample::Sample;
use super::sampling::{Sampler, Sampling};
use crate::collective::{Bounds, Ranked, Sums};
use crate::data::{Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared, warp};

/// What a launch finds for each job.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Goal {
    /// The results. No window may be longer than half a tile.
    Results,
    /// A band for the next [`Filter`](super::filter::Filter), from a sample.
    SampledBand,
    /// The same, from a list that holds part of a large sample. The windows are ranks in that sample,
    /// and the band is for the whole row.
    RefinedBand,
    /// The band that holds exactly the keys up to the window, which has one rank.
    ExactBand,
}

/// The parameters of [`InBlock`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The rows and the ranks.
    pub problem: Problem,
    /// The candidates that a filter has left, if one has run.
    pub from: Lists,
    /// Gets the bands, unless the goal is the results.
    pub to: Lists,
    /// Gets the results, if they are the goal.
    pub results: Results,
    /// What to find.
    pub goal: Goal,
    /// Chooses the samples. It can change the time, but never the result.
    pub seed: u32,
    /// Plans each job's sample.
    pub sampler: Sampler,
    /// Its first plan for a job of the usual size, which saves the block from working that out.
    pub usual: Sampling,
    /// The jobs to do, if not all.
    pub jobs: LongJobs,
}

/// Does one job. Its tile is the most candidates that it can rank.
pub struct InBlock<K, S> {
    workspace: Workspace<K, S>,
    /// The number of keys in the band, and the number below it.
    counters: Shared<u32>,
}

impl<K: Word, S: Shape> Kernel for InBlock<K, S> {
    name!(InBlock<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { workspace: Workspace::carve(arena), counters: arena.take(2) }
    }

    fn run(self, block: Block<S>, params: &Params) {
        if let Some(number) = params.jobs.get(block.index()) {
            self.run_job(block, params, params.problem.job(number));
        }
    }
}

impl<K: Word, S: Shape> InBlock<K, S> {
    // LLVM would otherwise leave this one call out of line.
    #[inline(always)]
    fn run_job(&self, block: Block<S>, params: &Params, job: Job<K>) {
        let Params { problem, results, goal, .. } = params;
        let source = params.from.source(&job);
        if block.thread() == 0 && *goal == Goal::Results {
            results.write_count(&job);
        }
        if job.window.len == 0 {
            if block.thread() == 0 && *goal != Goal::Results {
                params.to.begin(&job, &source, Band { high: Band::ALL.low, ..Band::ALL });
            }
            return;
        }
        self.workspace.bins.set(block, [0; 4]);
        let mut attempt = 0;
        let (candidates, first_nan) = loop {
            if block.thread() == 0 {
                self.counters.cast().store(0, 0u64);
            }
            let band = self.find_band(block, params, (&job, &source), attempt);
            if matches!(goal, Goal::SampledBand | Goal::RefinedBand) {
                if block.thread() == 0 {
                    Self::store_band(params, (&job, &source), band.unwrap_or(Band::ALL));
                }
                return;
            }
            let (candidates, first_nan) = self.collect(block, problem, &source, band);
            let Span { start, len } = candidates.ranks;
            if len <= S::TILE && job.is_within(start, len) {
                break (candidates, first_nan);
            }
            block.sync();
            attempt += 1;
        };

        self.workspace.finish(block, problem, (&job, &source), &candidates, |rank, key| {
            if *goal == Goal::Results {
                let nan = Ranked { ordinal: problem.nan(), position: first_nan };
                results.write(problem, &job, rank, if first_nan == NO_INDEX { key } else { nan });
            } else {
                let high = Ranked { position: key.position + 1, ..key };
                params.to.begin(&job, &Source::row(&job), Band { high, ..Band::ALL });
            }
        });
    }

    /// Leaves a sampled band for the next filter. One thread calls this.
    fn store_band(params: &Params, (job, source): (&Job<K>, &Source<K>), mut band: Band<K>) {
        let mut filtered = *source;
        if params.goal == Goal::RefinedBand {
            // Where the band is open, it ends with the list's.
            let Band { low, high } = params.from.band(job);
            band.low = if precedes(band.low, low) { low } else { band.low };
            band.high = if precedes(high, band.high) { high } else { band.high };
            filtered = Source::row(job);
        }
        params.to.begin(job, &filtered, band);
    }

    /// Returns a band for the job's window, or `None` if it is best to keep every key.
    fn find_band(
        &self,
        block: Block<S>,
        params: &Params,
        (job, source): (&Job<K>, &Source<K>),
        attempt: u32,
    ) -> Option<Band<K>> {
        let window = Span { start: job.window.start - source.below, ..job.window };
        let plan = match attempt == 0 && params.usual.is_for(source.len, window) {
            true => params.usual,
            false => params.sampler.plan(source.len, window, attempt),
        };
        if plan.size == 0 {
            return None;
        }
        let seed = params.seed.wrapping_add((3 * job.row).wrapping_add(attempt) << 16);
        let (workspace, problem) = (&self.workspace, &params.problem);
        Some(Sample { block, workspace, problem, source, plan, seed }.band(job))
    }

    /// Reads the source, and lists the positions of the keys in `band`, as far as they fit. Also
    /// returns the index of the row's first NaN, if NaNs propagate. Ends with a barrier.
    fn collect(
        &self,
        block: Block<S>,
        problem: &Problem,
        source: &Source<K>,
        band: Option<Band<K>>,
    ) -> (Candidates<K>, u32) {
        if band.is_none() {
            block.sync();
            if !problem.propagates_nans {
                let ranks = Span { start: source.below, len: source.len };
                return (Candidates { band: Band::ALL, ranks }, NO_INDEX);
            }
        }
        let band = band.unwrap_or(Band::ALL);
        let tally = source.sift(block, problem, &band, (0, 1), |part, kept| {
            if kept != 0 {
                let first = self.counters.counter(0).fetch_add(kept.count_ones());
                if first + kept.count_ones() <= S::TILE {
                    let mut next = self.workspace.keys.words().skip(first);
                    for (first_item, half) in [(0, kept as u32), (32, (kept >> 32) as u32)] {
                        let start = part.start + part.offset(block, first_item);
                        for_each_bit(half, |item| {
                            next.store(0, start + part.step::<S>(item));
                            next = next.skip(1);
                        });
                    }
                }
            }
        });
        if warp::ballot(tally.below != 0) != 0 {
            let below = Sums::of_warp(tally.below, 32).total;
            if warp::lane() == 0 {
                self.counters.counter(1).fetch_add(below);
            }
        }
        let mut first_nan = source.first_nan;
        if block.any(tally.first_nan != NO_INDEX) {
            first_nan =
                self.workspace.bins.block_scan.bounds(block, Bounds::of(tally.first_nan)).min;
            block.sync();
        }
        let ranks =
            Span { start: source.below + self.counters.load(1), len: self.counters.load(0) };
        (Candidates { band, ranks }, first_nan)
    }
}
