//! Repeats sample, split and block sort until no bucket is too large, in one launch.
//!
//! The host cannot know how many rounds the data will need, and most data needs none after the
//! first. So this kernel loops on the device, and each step is one of its [`Phases`].

use super::finish::Finisher;
use super::limits::MIN_RANGE_BUCKETS;
use super::narrow::Fill;
use super::params::Params;
use super::presorted;
use super::sampler::{Sampler, by_range};
use super::split::TileSplit;
use super::survey::{Findings, Flag, Share, Shortcut};
use super::workspace::{List, NO_REGION, Oversized, Region};
use crate::collective::{Bounds, Phases, Tile};
use crate::data::{Payload, Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared};

/// Runs the rounds. Its tile size must be the capacity in its limits.
pub struct Rounds<K, V, S> {
    mailbox: Shared<u32>,
    sampler: Sampler<K, S>,
    split: TileSplit<K, V, S>,
    finisher: Finisher<K, V, S>,
    fill: Fill<K, S>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for Rounds<K, V, S> {
    name!(Rounds<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            mailbox: arena.take(2),
            sampler: arena.overlay(Sampler::carve),
            split: arena.overlay(TileSplit::carve),
            finisher: arena.overlay(Finisher::carve),
            fill: arena.overlay(Fill::carve),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        if !params.one_launch {
            match (params.work.length(0, List::Copies), Findings::load(params).shortcut()) {
                (_, Some(Shortcut::Narrow)) if !V::STABLE && K::BITS >= 32 => {
                    return self.fill.run(block, params);
                }
                (0, None | Some(Shortcut::Ascending)) => return,
                _ => {}
            }
        }
        let phases = &mut Phases::begin(block, params.work.phase_counters(), self.mailbox);
        let mut round = if params.one_launch { 0 } else { 1 };
        while self.round(block, params, phases, round) {
            round += 1;
        }
        if Findings::load(params).shortcut() == Some(Shortcut::Descending) {
            let tiles = presorted::reversal_tiles::<S>(params);
            for tile in phases.share(block, tiles) {
                presorted::reverse::<K, V, S>(block, params, tile);
            }
        }
    }
}

impl<K: Word, V: Payload, S: Shape> Rounds<K, V, S> {
    /// Round 0 sorts the input. A later round sorts the oversized buckets of the round before.
    /// Returns whether another round may be needed.
    fn round(&self, block: Block<S>, params: &Params, phases: &mut Phases, round: u32) -> bool {
        let work = &params.work;
        // In round 0, job 0 samples the input while the other jobs check its order.
        let mut sample_jobs = if params.checks_order { block.count().max(2) } else { 1 };
        let mut tiles = params.len().div_ceil(S::TILE);
        if round > 0 {
            tiles = work.length(round - 1, List::Copies);
            if tiles == 0 {
                return false;
            }
            for piece in phases.share(block, tiles) {
                self.finisher.copy_back(block, params, piece);
                block.sync();
            }
            sample_jobs = work.length(round - 1, List::Oversized);
            if sample_jobs == 0 {
                return false;
            }
        }

        for job in phases.share(block, sample_jobs) {
            match round == 0 && job > 0 {
                true => presorted::check::<K, S>(block, params, Share::of(job, sample_jobs)),
                false => self.sample(block, params, round, job),
            }
        }
        let (findings, mut buckets) = (Findings::load(params), work.length(round, List::Buckets));
        if round == 0 && Flag::Skewed.word(params).load(0u32) != 0 && findings.shortcut().is_none()
        {
            self.choose_splitters(block, params, phases);
            buckets = work.length(round, List::Buckets);
        }
        if buckets == 0 || findings.shortcut().is_some() {
            return false;
        }
        for tile in phases.share(block, tiles) {
            self.split(block, params, round, tile);
        }
        for number in phases.share(block, buckets) {
            self.finisher.finish(block, params, round, number, work.buckets.load(number));
        }
        true
    }

    /// Publishes region `number` of a round. If round 0 needs splitters, it only stores the sample for
    /// [`choose_splitters`](Self::choose_splitters). Ends with a barrier.
    fn sample(&self, block: Block<S>, params: &Params, round: u32, number: u32) {
        let (work, sampler) = (&params.work, self.sampler);
        let input = Oversized { start: 0, len: params.len(), first_copy: 0 };
        let source = if round == 0 { input } else { work.oversized.load(number) };
        let span = Span { start: source.start, len: source.len };
        let least = if round == 0 { params.limits.min_buckets } else { MIN_RANGE_BUCKETS / 2 };
        let fan_out = params.limits.to_finish(span.len, least);

        let region = match (round > 0).then(|| self.exact_bounds(block, params, source)) {
            Some(Bounds { min, max }) if min == max => Region::default(),
            // Dividing the exact range makes progress even on input that misleads every sample.
            Some(bounds) if round.is_multiple_of(2) => by_range(bounds, fan_out.most),
            _ => {
                let keys = if round == 0 { params.data.from.keys } else { params.primary.keys };
                let (size, sampled) = sampler.sample_span::<4>(block, params, keys, span, fan_out);
                match sampler.uniform_region(block, size, sampled, fan_out) {
                    Some(region) => region,
                    None if round > 0 => sampler.sort_into_region(block, size, sampled, fan_out),
                    None => {
                        sampler.store_samples(block, size, work.sample.cast());
                        block.cover(1).for_each(|_| Flag::Skewed.word(params).store(0u32, 1));
                        return block.sync();
                    }
                }
            }
        };
        let (place, region) = (work.regions.skip(number), Region { span, ..region });
        sampler.publish_last(block, params, (round, S::TILE), place, region);
        block.sync();
    }

    /// Publishes the region of round 0 from its stored sample, in two more phases. Those take less time
    /// than one block would need to sort the sample.
    fn choose_splitters(&self, block: Block<S>, params: &Params, phases: &mut Phases) {
        let (work, sampler, limits, len) =
            (&params.work, self.sampler, params.limits, params.len());
        let fan_out = limits.to_finish(len, limits.min_buckets);
        let size = Sampler::<K, S>::sample(params, len, fan_out.skewed * limits.samples).size;
        let (sample, sorted) = (work.sample.cast::<K>(), work.sample.cast::<K>().skip(size));
        for row in phases.share(block, size.div_ceil(32)) {
            sampler.rank_row(block, (sample, size), row, sorted);
        }
        for _ in phases.share(block, 1) {
            let region = sampler.skewed_region(block, size, fan_out, |rank| sorted.load(rank));
            let region = Region { span: Span { start: 0, len }, ..region };
            sampler.publish_last(block, params, (0, S::TILE), work.regions, region);
        }
    }

    fn exact_bounds(&self, block: Block<S>, params: &Params, bucket: Oversized) -> Bounds<K> {
        let of_pieces = params.work.copy_bounds.cast().skip(bucket.first_copy);
        let mut mine = Bounds::default();
        block.cover(bucket.len.div_ceil(S::TILE)).for_each(|i| mine.include(of_pieces.load(i)));
        let bounds = self.sampler.block_scan.bounds(block, mine);
        block.sync();
        bounds
    }

    /// Splits tile `number`: in round 0 a tile of the input, and later a piece that was copied back.
    fn split(&self, block: Block<S>, params: &Params, round: u32, number: u32) {
        let work = &params.work;
        let (mut from, mut start, mut end, mut region) =
            (params.data.from, number * S::TILE, params.len(), 0);
        if round > 0 {
            let piece = work.copies.list.load(number);
            (from, start, end, region) =
                (params.primary, piece.target, piece.target + piece.len, piece.region);
        }
        if region == NO_REGION {
            return;
        }
        let region = &work.regions.load(region).not_top();
        if region.buckets > 0 {
            let tile = Tile::starting_at(block, start.into(), end.into());
            let keys = self.split.stage.load(tile, from, start.into(), 0);
            self.split.run(tile, keys, params, region, start);
            block.sync();
        }
    }
}
