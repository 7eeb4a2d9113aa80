//! How large a sample must be, and which of its keys bound the band. The host sizes the lists of
//! candidates by the same arithmetic.

use crate::data::Span;
use crate::simt::{quotient, ratio, square_root};

/// The keys that a thread loads at once. So many samples for each take hardly longer than one.
pub(super) const BATCH: usize = 4;

/// Plans the samples of one launch.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sampler {
    /// The most keys that a band may have.
    capacity: u32,
    /// The samples to take even if fewer would do.
    least_samples: u32,
    /// The margins of a careful attempt, in standard deviations. At six, a sample misleads about once
    /// in 10^8 times, whatever the input.
    deviations: f32,
    /// The number of the first careful attempt.
    first_careful: u32,
}

/// The plan for one sample.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Sampling {
    /// The number of keys that the plan is for.
    len: u32,
    /// The ranks among them that the band must hold.
    window: Span,
    /// The number of samples. It is zero if the band should simply hold every key.
    pub size: u32,
    /// One key in this many is sampled. At one, the band is certain.
    pub stride: u32,
    /// The base-2 logarithm of how many consecutive keys are sampled together.
    pub(super) run_log: u32,
    /// How many samples more than planned may lie in the band, at each end.
    pub(super) tolerance: u32,
    /// The rank of the first sample in the band, or zero if the band has no lower end.
    pub first: u32,
    /// The rank of the last sample in the band. If there is no such sample, the band has no upper end.
    pub last: u32,
}

impl Sampling {
    pub(super) fn is_for(&self, len: u32, window: Span) -> bool {
        (self.len == len) & (self.window.start == window.start) & (self.window.len == window.len)
    }
}

impl Sampler {
    /// For a block that ranks the band itself, in a tile of that many keys. It can try again cheaply, so
    /// its first attempt has narrower margins, and samples runs of four keys, which share a sector.
    pub fn for_block(threads: u32, tile: u32, deviations: f32) -> Self {
        Self { capacity: tile, least_samples: BATCH as u32 * threads, deviations, first_careful: 1 }
    }

    /// For a block with this `tile`, whose band a filter copies to a list of `capacity`.
    pub fn for_list(tile: u32, capacity: u32, deviations: f32) -> Self {
        Self { capacity, least_samples: tile, deviations, first_careful: 0 }
    }

    /// Plans for `window` among `len` keys. The window is not empty, and fills at most half of the
    /// capacity. The attempt after a careful one samples every key, and so cannot fail.
    pub fn plan(&self, len: u32, window: Span, attempt: u32) -> Sampling {
        let Self { capacity, least_samples, .. } = *self;
        let all = Sampling { len, window, ..Sampling::default() };
        if len <= capacity && len <= least_samples.max(window.len.saturating_mul(3)) {
            return all;
        }
        let (deviations, run_log) = match attempt < self.first_careful {
            true => (0.75 * self.deviations, 2),
            false => (self.deviations, 0),
        };
        // By Bernstein's inequality, the margin at a rank is `spread / sqrt(stride) + offset` samples.
        let spread = |rank: u32| deviations * square_root(rank as f32 * ratio(len - rank, len));
        let (first, end) = (window.start, window.start + window.len);
        let (low, high, offset) =
            (spread(first), spread(end), deviations * deviations * (1.0 / 3.0));

        // The margins and the band's own variation take `a * sqrt(stride) + b * stride` keys. The
        // stride solves that for the `free` keys, without a term that would make it a little larger.
        let (tolerance, ends) = (capacity / 12, if first == 0 { 1 } else { 2 });
        let free = (capacity - window.len - ends * tolerance) as f32;
        let a = low + high + deviations * square_root(capacity as f32);
        let b = (ends + 1) as f32 * (offset + 1.0);
        let widest = quotient(free * free, a * a + 2.0 * b * free) as u32;
        let stride = widest.min(len.div_ceil(least_samples).max(4));
        if stride <= 1 || attempt > self.first_careful {
            return Sampling { size: len, stride: 1, tolerance, first, last: end - 1, ..all };
        }
        let per_key = ratio(1, stride);
        let margin = |spread: f32| (spread * square_root(per_key) + offset) as u32 + 1;
        Sampling {
            size: len.div_ceil(stride << run_log) << run_log,
            stride,
            run_log,
            tolerance: (tolerance as f32 * per_key) as u32,
            first: (first / stride).saturating_sub(margin(low)),
            last: end / stride + margin(high),
            ..all
        }
    }
}
