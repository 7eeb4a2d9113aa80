//! The step between two splits. Each top-level bucket becomes a region: it is divided into pieces,
//! and sampled.

use core::ops::Range;

use super::classifier::is_equality_bucket;
use super::limits::{AMPLE_SAMPLES, FanOut};
use super::params::Params;
use super::pieces::{Division, list_fill};
use super::sampler::Sampler;
use super::survey::Findings;
use super::workspace::{Bucket, GROUP, List, Region};
use crate::collective::MAX_BUCKETS;
use crate::data::{Span, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Global, Shape, Shared, strided, warp};

/// Pieces are listed in this many stripes: first the pieces from the start of every bucket, and so
/// on. Blocks that run at the same time then read neighbouring runs, and find in L2 the sectors
/// that two runs share.
const STRIPES: u32 = 256;

/// The samples that a thread locates at once, so that their loads overlap.
type Batch = Dims<1, 4, 0>;

/// How to divide bucket `number` of a top-level region. Also returns its ordinal, if it is a
/// keys-only equality bucket and so needs only a fill.
fn top_bucket<K: Word>(params: &Params, top: &Region, number: u32) -> (Division, Option<K>) {
    let (work, index) = (&params.work, top.first_bucket + number);
    let start = work.top_starts.load(index);
    let end = if number + 1 < top.buckets { work.top_starts.load(index + 1) } else { top.span.len };
    let division = Division {
        bucket: Bucket::of(top, number, params.split_tile),
        extent: Span { start: top.span.start + start, len: end - start },
        piece_len: params.split_tile,
        region: index,
        group: GROUP,
    };
    let splitter = |i| work.top.splitters.cast::<K>().load(top.first_bucket + i);
    let is_fill = params.keys_only && is_equality_bucket(top, number, splitter);
    (division, is_fill.then(|| splitter(number)))
}

/// Plans one top-level bucket in each block.
pub struct PlanPieces<K, S> {
    sampler: Sampler<K, S>,
    /// The number of pieces in each top-level bucket.
    counts: Shared<u32>,
    /// For each stripe, what to add to the number of a piece to get its place in the list.
    offsets: Shared<u32>,
}

impl<K: Word, S: Shape> Kernel for PlanPieces<K, S> {
    name!(PlanPieces<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            sampler: Sampler::carve(arena),
            counts: arena.take(MAX_BUCKETS),
            offsets: arena.take(STRIPES),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (work, findings) = (&params.work, Findings::load(params));
        let (count, owner) =
            (work.length(0, List::TopBuckets), work.top_owners.load(block.index()));
        if block.index() >= count || findings.shortcut().is_some() {
            return;
        }
        let top = &work.span_regions.load(owner);
        let number = block.index() - top.first_bucket;
        match top_bucket::<K>(params, top, number) {
            (division, _) if division.extent.len == 0 => {}
            (division, Some(ordinal)) => {
                list_fill(block, params, 0, division.extent, ordinal, self.counts)
            }
            (division, None) => {
                self.find_offsets(block, params, top, number);
                self.plan_split(block, params, top, number, division);
            }
        }
    }
}

impl<K: Word, S: Shape> PlanPieces<K, S> {
    /// Fills `offsets` for bucket `own`. Piece `i` of `n` is in stripe `i * STRIPES / n`.
    fn find_offsets(&self, block: Block<S>, params: &Params, top: &Region, own: u32) {
        for number in block.cover(top.buckets) {
            let (division, fill) = top_bucket::<K>(params, top, number);
            let is_counted = number != own && fill.is_none();
            self.counts.store(number, if is_counted { division.count() } else { 0 });
        }
        block.sync();
        for stripe in block.cover(STRIPES) {
            let before = |number| {
                (self.counts.load(number) * (stripe + u32::from(number < own))).div_ceil(STRIPES)
            };
            let earlier: u32 = strided(0, top.buckets, 1).map(before).sum();
            self.offsets.store(stripe, top.first_piece + earlier);
        }
    }

    /// Makes `group` the hint of its `samples`. The whole warp must call this, as it shares the work for
    /// a group that has most of them, which is usual in ordered input.
    fn note_group(&self, group: u32, samples: Range<u32>) {
        let is_long = samples.len() > 64;
        if !is_long {
            samples.clone().for_each(|i| self.sampler.hint(i).store(0, group));
        }
        let mut lanes = warp::ballot(is_long);
        while lanes != 0 {
            let [group, start, end] = [group, samples.start, samples.end]
                .map(|word| warp::shuffle(word, lanes.trailing_zeros()));
            strided(start + warp::lane(), end, 32)
                .for_each(|i| self.sampler.hint(i).store(0, group));
            lanes &= lanes - 1;
        }
    }

    fn plan_split(
        &self,
        block: Block<S>,
        params: &Params,
        top: &Region,
        number: u32,
        division: Division,
    ) {
        let (work, sampler, span) = (&params.work, self.sampler, division.extent);
        let mut limits = params.limits;
        if top.has_splitters != 0 {
            limits.uniform_bucket = limits.sloped_bucket;
        }
        // Where some keys repeat enough for equality buckets, many others repeat a little less.
        // Those make bucket sizes vary more, so take more samples.
        if top.buckets > limits.top(top.span.len).skewed {
            limits.samples = AMPLE_SAMPLES;
        }
        let fan_out =
            FanOut { is_likely_uniform: top.has_splitters == 0, ..limits.to_finish(span.len, 1) };
        // The launch lasts as long as its slowest block, so a short bucket need not sample less.
        let usual = limits.to_finish(top.span.len / top.buckets, 1).skewed;
        let sample =
            Sampler::<K, S>::sample(params, span.len, fan_out.skewed.max(usual) * limits.samples);
        let place = |piece| self.offsets.load(piece * STRIPES / division.count()) + piece;
        let keys_in = |group| work.top_sums.load(top.sums + group * top.buckets + number);
        division.list(block, sampler.block_scan, keys_in, (work.pieces, place), |group, ranks| {
            self.note_group(group, if ranks.is_empty() { 0..0 } else { sample.within(ranks) })
        });

        // Each hint changes from a group of rows to the index of a key in that group.
        let (table, bucket) = (work.top.table, division.bucket);
        for first in strided(block.thread(), sample.size, Batch::ITEMS * S::THREADS) {
            let number = |j| first + j * S::THREADS;
            let groups = Batch::items(|j| {
                sampler.hint(if number(j) < sample.size { number(j) } else { first }).load(0)
            });
            let likely = Batch::items(|j| {
                likely_key(
                    table,
                    bucket.skip(groups[j] * GROUP),
                    keys_in(groups[j]),
                    sample.hash(number(j)),
                )
            });
            let mut unsure = 0u32;
            for j in 0..Batch::ITEMS {
                match likely[j] {
                    _ if number(j) >= sample.size => {}
                    Some(index) if top.is_nearly_ascending == 0 => {
                        sampler.hint(number(j)).store(0, index)
                    }
                    _ => unsure |= 1 << j,
                }
            }
            while unsure != 0 {
                let i = number(unsure.trailing_zeros());
                let (hint, group) = (sampler.hint(i), sampler.hint(i).load(0));
                hint.store(
                    0,
                    weighted_key(table, bucket.skip(group * GROUP), keys_in(group), sample.hash(i)),
                );
                unsure &= unsure - 1;
            }
        }
        let index = |i| sampler.hint(i).load(0);
        let sampled = sampler.fetch::<8>(block, params, params.primary.keys, sample.size, index);
        let region = Region { span, ..sampler.choose(block, sample.size, sampled, fan_out) };
        let place = work.regions.skip(division.region);
        sampler.publish_last(block, params, (0, params.split_tile), place, region);
    }
}

/// A number below `len`, chosen by `random`.
fn below(len: u32, random: u32) -> u32 {
    ((u64::from(random) * u64::from(len)) >> 32) as u32
}

/// The index of one of the `keys` in the first group of rows of `bucket`, from a row that `random`
/// chooses. That is fair only if the runs are alike, so there is none unless this one is within three
/// standard deviations of their mean length. A looser test would miss the bursts in text or sorted runs.
fn likely_key(table: Global<u16>, bucket: Bucket, keys: u32, random: u32) -> Option<u32> {
    let row = (random % GROUP).min(bucket.rows - 1);
    let (slot, len) = bucket.run_in_range(table, row);
    let is_usual = u64::from((len * GROUP).abs_diff(keys)).pow(2) <= u64::from(9 * GROUP * keys);
    (is_usual & (len > 0) & (bucket.rows >= GROUP))
        .then_some(bucket.skip(row).start + slot + below(len, random))
}

/// Like [`likely_key`] for any runs: it chooses a row in proportion to its length.
fn weighted_key(table: Global<u16>, bucket: Bucket, keys: u32, random: u32) -> u32 {
    // All the loads start before the first use.
    let runs: [_; GROUP as usize] =
        core::array::from_fn(|row| bucket.run_in_range(table, (row as u32).min(bucket.rows - 1)));
    let (mut rank, mut index) = (below(keys, random), 0);
    for row in 0..GROUP {
        let (slot, len) = runs[row as usize];
        // Once the run is found, the rank wraps around, and so stays above every later length.
        index = if rank < len { row * u32::from(bucket.tile) + slot + rank } else { index };
        rank = rank.wrapping_sub(len);
    }
    bucket.start + index
}
