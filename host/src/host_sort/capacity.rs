//! Chooses how many keys go to the device at once.
//!
//! The choice follows from the free memory. A failed allocation would be no guide: Windows and WSL
//! spill to system memory instead of failing, and the largest allocation that succeeds leaves the driver
//! nothing for streams and modules.

use gpusort_kernels::data::MAX_LEN;

use super::layout::{Capacity, Layout};
use super::offsets::Offsets;
use crate::description::{Description, Spans};
use crate::{Error, Gpu, Result};

/// Each chunk of a merge takes a piece of every run, and pieces should have this many keys on
/// average. Shorter ones would make the time grow with the square of the length.
const PIECE: usize = 256;

/// The free memory that is left to the driver, for streams, modules, the mappings of the staging
/// buffers, and the rounding of allocations. On a device with less than twice this, half is left.
const HEADROOM: usize = 128 << 20;

/// A sort of host memory that is looking for a capacity.
#[derive(Clone, Copy)]
pub(super) struct Sizer<'a, 'd> {
    pub gpu: &'a Gpu,
    pub description: &'d Description,
    pub offsets: Offsets<'d>,
}

impl<'a> Sizer<'a, '_> {
    /// The capacity for sorting everything at once, as far as the kernels' limits allow.
    pub fn largest(self) -> Capacity {
        let Description { len, spans, .. } = *self.description;
        self.capacity(if matches!(spans, Spans::Whole) { len } else { len.min(MAX_LEN as usize) })
    }

    /// The largest layout of at most `budget` bytes, or the smallest of all if none is that small.
    pub fn fit(self, budget: usize) -> Result<Layout<'a>> {
        let shortest = (PIECE * self.description.len).isqrt();
        let mut smallest = Layout::new(self.gpu, self.description, self.largest(), 0)?;
        let mut keys = smallest.capacity.keys;
        while smallest.bytes > budget && keys > shortest {
            keys = (keys - keys.div_ceil(8)).max(shortest);
            let layout = Layout::new(self.gpu, self.description, self.capacity(keys), 0)?;
            if layout.bytes < smallest.bytes {
                smallest = layout;
            }
        }
        Ok(smallest)
    }

    /// The largest capacity within the caller's limit, which must not be exceeded.
    pub fn fit_limit(self, limit: usize) -> Result<Capacity> {
        let layout = self.fit(limit)?;
        if layout.bytes > limit {
            return Err(Error::LimitTooSmall { limit, minimum: layout.bytes });
        }
        Ok(layout.capacity)
    }

    /// Shrinks `layout` until it fits the free memory with headroom, and loads its kernels. They are
    /// loaded first, because they take device memory too.
    pub fn fit_device(self, mut layout: Layout<'a>) -> Result<Layout<'a>> {
        loop {
            layout.plans().try_for_each(|plan| self.gpu.load_kernels(plan))?;
            let free = self.gpu.stream.backend().free_bytes()?;
            let budget = free - HEADROOM.min(free / 2);
            if layout.bytes <= budget {
                return Ok(layout);
            }
            let smaller = self.fit(budget)?;
            if smaller.bytes >= layout.bytes {
                // Even the smallest layout leaves too little headroom. It is tried if it fits at all.
                let bytes = layout.bytes;
                return if bytes <= free { Ok(layout) } else { Err(Error::OutOfMemory { bytes }) };
            }
            layout = smaller;
        }
    }

    fn capacity(self, keys: usize) -> Capacity {
        let Spans::Segments { offsets: all } = self.description.spans else {
            return Capacity { keys, offsets: 0, copies_offsets: false };
        };
        let offsets = all.len.min(1 + keys.max(1)).min(MAX_LEN as usize);
        let is_one_batch = keys == self.description.len && offsets == all.len;
        Capacity { keys, offsets, copies_offsets: is_one_batch && self.offsets.get(0) == 0 }
    }
}
