//! The last step of the partition.

use super::params::{MAX_PARTS, Params};
use crate::collective::Sums;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, warp};

/// Turns the parts' counts into what the later sorts read. It runs as one warp, with a lane for each
/// part.
pub struct Locate;

impl Kernel for Locate {
    name!(Locate);
    type Params = Params;
    type Shape = Dims<1, 1, 32>;

    fn carve(_: &mut Arena) -> Self {
        Self
    }

    fn run(self, _: Block<Self::Shape>, params: &Params) {
        let (part, capacity) = (warp::lane(), u64::from(params.capacity));
        let count = params.counts.load(part);
        let starts = Sums::of_warp(count, MAX_PARTS);
        let shift = if count == 0 { 0 } else { starts.before.wrapping_sub(params.origin(part)) };
        let all_fit = warp::ballot((count > capacity) | (shift > capacity)) == 0;
        params.lengths.store(part, if all_fit { count as u32 } else { 0 });
        params.shifts.store(part, if all_fit { shift as u32 } else { 0 });
        if part == 0 {
            params.fallback_len.store(0u32, if all_fit { 0 } else { starts.total });
        }
    }
}
