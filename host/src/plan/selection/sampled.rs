//! Selection by sampling: in one block for each job, after as many filters as long rows need.

use gpusort_kernels::data::Span;
use gpusort_kernels::kernel::Info;
use gpusort_kernels::primitives::selection::in_block::{self, Goal};
use gpusort_kernels::primitives::selection::{Lists, LongJobs, Problem, Sampler, Sampling, filter};

use super::batch::Batch;
use crate::plan::planner::Plan;

/// The blocks of a filter that a multiprocessor holds at once.
const FILTER_BLOCKS: u64 = 4;

/// A block of a filter gets at least this many keys for each of its threads.
const KEYS_PER_THREAD: u32 = 8;

/// A large sample has at most one key of this many, each of which costs a sector.
const LEAST_STRIDE: u32 = 64;

/// What a filter reads of its source.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Read {
    All,
    /// All, for exact bands. The rest of each list is padded.
    AllAndPad,
    /// A sample with this stride.
    OneIn(u32),
}

/// What the host assumes of the keys that are left for each job.
#[derive(Clone, Copy)]
struct Remaining {
    len: u32,
    /// The window that needs the widest band: the longest, as near to the middle as any is.
    window: Span,
    /// The bytes that a kernel reads for each key.
    bytes: u64,
}

impl Remaining {
    fn of_rows(batch: &Batch, problem: &Problem) -> Self {
        let (len, bytes) = (batch.longest_len(), batch.selection.keys.element_bytes as u64);
        let windows = problem.windows.iter();
        let longest = windows.clone().map(|window| window.len).fold(0, u32::max);
        let depth = |window: &Span| window.start.min(len.saturating_sub(window.start));
        let window = match problem.wants_last {
            true => Span { start: longest, len: 1 },
            false => Span { start: windows.map(depth).fold(0, u32::max), len: longest },
        };
        Self::new(len, window, bytes)
    }

    fn in_list(self, capacity: u32, batch: &Batch) -> Self {
        let bytes = batch.selection.keys.element_bytes + size_of::<u32>();
        Self::new(capacity, self.window, bytes as u64)
    }

    fn new(len: u32, window: Span, bytes: u64) -> Self {
        let ranks = window.len.min(len);
        Self { len, window: Span { start: window.start.min((len - ranks) / 2), len: ranks }, bytes }
    }

    /// Whether a block's first sample fits its shared memory.
    fn suits(self, kernel: &Info, deviations: f32) -> bool {
        let sampler = Sampler::for_block(kernel.threads, kernel.tile, deviations);
        self.window.len <= kernel.tile / 2
            && sampler.plan(self.len, self.window, 0).size <= kernel.tile
    }

    /// The capacity of a list for the band that such a sample gives, if that is worth a filter.
    fn list_capacity(self, kernel: &Info, deviations: f32) -> Option<u32> {
        let least = (2 * self.window.len).max(self.len / kernel.tile * 16).max(kernel.tile / 2);
        let capacities = std::iter::successors(Some(least), |size| Some(size + size / 8));
        capacities.take_while(|&capacity| capacity <= self.len / 3 * 2).find(|&capacity| {
            let sampler = Sampler::for_list(kernel.tile, capacity, deviations);
            sampler.plan(self.len, self.window, 0).size <= kernel.tile
        })
    }
}

impl Plan<'_> {
    /// Reaches `goal` for each job of `problem`, or only for the `long_jobs` if there is such a list.
    pub(super) fn select_in_blocks(
        &mut self,
        batch: &Batch,
        problem: &Problem,
        (goal, to): (Goal, Lists),
        long_jobs: LongJobs,
    ) {
        let (kernels, jobs) = (batch.kernels, u64::from(problem.jobs()));
        let (large, deviations) = (&kernels.in_block, self.tuning().band_deviations);
        let (mut remaining, mut from) = (Remaining::of_rows(batch, problem), Lists::NONE);
        while long_jobs.count.is_null()
            && (!remaining.suits(large, deviations) || self.is_slow_in_blocks(jobs, remaining))
            && let Some(capacity) = remaining.list_capacity(large, deviations)
        {
            let is_first = from.capacity == 0;
            let refined = is_first.then(|| self.refined_bands(batch, problem, capacity)).flatten();
            let to = refined.unwrap_or_else(|| {
                let to = self.take_lists(batch, capacity);
                self.sample(batch, problem, [from, to], Goal::SampledBand, capacity);
                to
            });
            self.filter(batch, problem, [from, to], remaining.len, Read::All);
            (from, remaining) = (to, remaining.in_list(to.capacity, batch));
        }

        let small = &kernels.in_small_block;
        // A multiprocessor holds one large block, or four small ones, which spend less on each job.
        let is_small = jobs > self.multiprocessors()
            && long_jobs.count.is_null()
            && (problem.wants_last || batch.longest_window() <= small.tile / 2)
            && remaining.suits(small, deviations);
        let kernel = if is_small { small } else { large };
        let sampler = Sampler::for_block(kernel.threads, kernel.tile, deviations);
        let blocks = if long_jobs.count.is_null() { jobs } else { long_jobs.capacity.into() };
        let params = self.block_params(batch, problem, [from, to], goal, sampler);
        self.launch(kernel, blocks, in_block::Params { jobs: long_jobs, ..params });
    }

    /// Finds narrower bands for whole rows than those of `capacity` that a block's own sample gives, if
    /// those are a large part of a long row. A filter draws a larger sample, and keeps what is in the
    /// first band. The narrower band is then sampled from that.
    fn refined_bands(&mut self, batch: &Batch, problem: &Problem, capacity: u32) -> Option<Lists> {
        let (len, kernel, tuning) = (problem.width, &batch.kernels.in_block, self.tuning());
        let samples = tuning.most_band_samples.min(len / LEAST_STRIDE);
        if batch.selection.is_ragged()
            || problem.wants_last
            || capacity < len / 32
            || samples < 8 * kernel.tile
        {
            return None;
        }
        // The ranks in the sample that bound each window, and the ranks in the row that they stand for.
        let sampler = Sampler::for_list(samples, len, tuning.band_deviations);
        let plain = Problem { is_plain: false, propagates_nans: false, ..*problem };
        let (mut in_sample, mut in_row, mut stride) = (plain, plain, 0);
        for i in 0..problem.window_count as usize {
            let plan = sampler.plan(len, problem.windows[i], 0);
            stride = Some(plan.stride).filter(|&stride| stride == len.div_ceil(samples))?;
            // The keys after the last whole stratum are not sampled, which can shift a rank by one.
            let end = (plan.last + 2).min(len / stride);
            let start = plan.first.saturating_sub(1).min(end - 1);
            in_sample.windows[i] = Span { start, len: end - start };
            let row_end = if end == len / stride { len } else { end * stride };
            in_row.windows[i] = Span { start: start * stride, len: row_end - start * stride };
        }
        let coarse =
            Remaining::of_rows(batch, &in_row).list_capacity(kernel, tuning.band_deviations)?;
        // A count of samples varies by its root, and the counts here are in the thousands.
        let with_slack = |count: u32| count + count / 8;
        let kept = with_slack(coarse / stride).max(kernel.tile);
        let left = Remaining::of_rows(batch, &in_sample).in_list(kept, batch);
        let fine = left.list_capacity(kernel, tuning.band_deviations)?;
        let refined = Some(with_slack(fine) * stride).filter(|&refined| refined < capacity)?;

        let to = self.take_lists(batch, refined);
        self.scoped(|plan| {
            let sample = plan.take_lists(batch, kept);
            plan.sample(batch, &in_row, [Lists::NONE, sample], Goal::SampledBand, coarse);
            plan.filter(batch, &in_row, [Lists::NONE, sample], samples, Read::OneIn(stride));
            plan.sample(batch, &in_sample, [sample, to], Goal::RefinedBand, fine);
        });
        Some(to)
    }

    /// Finds bands of at most `capacity` keys of their source, for the next filter.
    fn sample(
        &mut self,
        batch: &Batch,
        problem: &Problem,
        lists: [Lists; 2],
        goal: Goal,
        capacity: u32,
    ) {
        let kernel = &batch.kernels.in_block;
        let sampler = Sampler::for_list(kernel.tile, capacity, self.tuning().band_deviations);
        self.launch(
            kernel,
            problem.jobs().into(),
            self.block_params(batch, problem, lists, goal, sampler),
        );
    }

    fn block_params(
        &self,
        batch: &Batch,
        problem: &Problem,
        [from, to]: [Lists; 2],
        goal: Goal,
        sampler: Sampler,
    ) -> in_block::Params {
        let usual = match problem.is_plain && from.capacity == 0 {
            true => sampler.plan(problem.width, problem.windows[0], 0),
            false => Sampling::default(),
        };
        let (results, seed, jobs) = (batch.results(0), self.seed_of_next_step(), LongJobs::NONE);
        in_block::Params { problem: *problem, from, to, results, goal, seed, sampler, usual, jobs }
    }

    /// A different seed for each launch, so that their samples are independent.
    fn seed_of_next_step(&self) -> u32 {
        self.seed().wrapping_add((self.steps().len() as u32).wrapping_mul(0x9e37_79b9))
    }

    /// Whether the jobs are too few for one block each to read them near the device's bandwidth.
    fn is_slow_in_blocks(&self, jobs: u64, Remaining { len, bytes, .. }: Remaining) -> bool {
        // Half of the multiprocessors can use all the bandwidth.
        let idle = self.multiprocessors().saturating_sub(2 * jobs);
        u64::from(len) * bytes * idle > self.tuning().longest_read_in_block * self.multiprocessors()
    }

    /// Takes a list of `capacity` keys for each job.
    pub(super) fn take_lists(&mut self, batch: &Batch, capacity: u32) -> Lists {
        let jobs = u64::from(batch.problem.jobs());
        let entries = jobs * u64::from(capacity);
        Lists {
            bands: self.take(jobs),
            counters: self.take(jobs * u64::from(Lists::COUNTERS)),
            keys: self.take_array(entries, batch.selection.keys.element_bytes).start,
            indices: self.take(entries),
            capacity,
        }
    }

    /// Fills the lists `to`, from sources of about `len` keys.
    pub(super) fn filter(
        &mut self,
        batch: &Batch,
        problem: &Problem,
        [from, to]: [Lists; 2],
        len: u32,
        read: Read,
    ) {
        let (kernel, jobs) = (&batch.kernels.filter, u64::from(problem.jobs()));
        let useful = len.div_ceil(kernel.threads * KEYS_PER_THREAD);
        let team = (FILTER_BLOCKS * self.multiprocessors() / jobs).clamp(1, useful.into());
        let params = filter::Params {
            problem: *problem,
            from,
            to,
            team: team as u32,
            stride: if let Read::OneIn(stride) = read { stride } else { 1 },
            seed: self.seed_of_next_step(),
            pads: read == Read::AllAndPad,
        };
        self.launch(kernel, jobs * team, params);
    }
}
