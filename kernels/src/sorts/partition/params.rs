//! What the host passes to each kernel of the partition.

use crate::collective::LookBack;
use crate::data::{KeyValueArrays, SortArgs};
use crate::simt::Global;

/// The most parts. Each has a lane of a warp.
pub const MAX_PARTS: u32 = 32;

/// The parameters of every kernel of the partition.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The input and the output of the whole sort.
    pub data: SortArgs,
    /// The number of parts.
    pub parts: u32,
    /// The number of samples for each part.
    pub part_samples: u32,
    /// Sample `i` is drawn from the keys `i * stride..(i + 1) * stride`.
    pub stride: u32,
    /// Chooses among those keys.
    pub seed: u32,
    /// The ordinals of the samples.
    pub samples: Global,
    /// Once they are sorted, the original number of each.
    pub sample_numbers: Global<u32>,
    /// A zeroed flag, which is set unless the input is in order and is also the output.
    pub needs_sorting: Global<u32>,
    /// The parts' areas, one after another.
    pub areas: KeyValueArrays,
    /// The keys that an area holds.
    pub capacity: u32,
    /// Zeroed. Gets the number of keys in each part, whether or not they fit.
    pub counts: Global<u64>,
    /// A zeroed chain for each part, unless the sort is keys-only.
    pub look_back: LookBack<MAX_PARTS>,
    /// Gets the number of keys to sort in each area.
    pub lengths: Global<u32>,
    /// Gets how far each part starts after its [origin](Self::origin), which is at most `capacity`.
    pub shifts: Global<u32>,
    /// Gets the number of keys that the radix sort must sort: none, or all.
    pub fallback_len: Global<u64>,
}

impl Params {
    /// An index of the output that the host knows, somewhat before where `part` is expected to start.
    /// The adaptive sort counts from there, so that its positions fit 32 bits.
    pub fn origin(&self, part: u32) -> u64 {
        let expected = u64::from(part * self.part_samples) * u64::from(self.stride);
        expected.saturating_sub((self.capacity / 2).into())
    }

    /// The index in `areas` at which the area of `part` starts.
    pub fn area_start(&self, part: u32) -> u64 {
        u64::from(part) * u64::from(self.capacity)
    }
}
