//! The pinned buffers through which pageable host memory is copied.

use std::ops::Range;
use std::sync::Mutex;

use crate::Result;
use crate::driver::{Backend, Handle, Object, PinnedBlock, Timing};
use crate::lock::lock;

/// One thread cannot copy as fast as the bus, and this many can. Transfers share this many lanes,
/// but each gets at least one, so that none ever waits for another.
const MAX_LANES: usize = 16;

/// The staging memory of one thread of a transfer. It has two slots, so that the thread can fill or
/// empty one while the device copies the other.
pub(super) struct Lane {
    memory: PinnedBlock,
    /// For each slot, the end of its last copy.
    pub events: Vec<Handle>,
    slot_bytes: usize,
}

impl Lane {
    fn new(backend: &dyn Backend) -> Result<Self> {
        let slot_bytes = backend.device().staging_bytes;
        let memory = backend.allocate_pinned(2 * slot_bytes)?;
        let mut lane = Self { memory, events: Vec::new(), slot_bytes };
        for _ in 0..2 {
            match backend.create_event(Timing::Off) {
                Ok(event) => lane.events.push(event),
                Err(error) => {
                    lane.free(backend);
                    return Err(error);
                }
            }
        }
        Ok(lane)
    }

    pub fn slot(&self, slot: usize) -> *mut u8 {
        self.memory.skip(slot * self.slot_bytes).host
    }

    fn free(self, backend: &dyn Backend) {
        self.events.iter().for_each(|&event| backend.destroy(Object::Event, event));
        // SAFETY: a lane is given back only once its copies have run.
        unsafe { backend.free_pinned(self.memory) };
    }
}

/// A device's lanes, which are made when they are first needed.
#[derive(Default)]
pub(crate) struct Staging {
    lanes: Mutex<Lanes>,
    /// The addresses of users' [`Pinned`](crate::Pinned) arrays, which need no staging.
    pub pinned: Mutex<Vec<Range<usize>>>,
}

#[derive(Default)]
struct Lanes {
    idle: Vec<Lane>,
    in_use: usize,
}

impl Staging {
    /// Takes from one to `wanted` lanes.
    pub(super) fn take(&self, backend: &dyn Backend, wanted: usize) -> Result<Vec<Lane>> {
        let (count, mut taken) = {
            let Lanes { idle, in_use } = &mut *lock(&self.lanes);
            let count = wanted.min(MAX_LANES.saturating_sub(*in_use)).max(1);
            *in_use += count;
            (count, idle.split_off(idle.len().saturating_sub(count)))
        };
        let made = (taken.len()..count).try_for_each(|_| Lane::new(backend).map(|l| taken.push(l)));
        lock(&self.lanes).in_use -= count - taken.len();
        // Fewer lanes are only slower.
        if taken.is_empty() { made.map(|()| taken) } else { Ok(taken) }
    }

    /// No copy may still be using them.
    pub(super) fn give_back(&self, lanes: Vec<Lane>) {
        let Lanes { idle, in_use } = &mut *lock(&self.lanes);
        *in_use -= lanes.len();
        idle.extend(lanes);
    }

    pub(super) fn is_pinned(&self, bytes: &[u8]) -> bool {
        let (start, end) = (bytes.as_ptr() as usize, bytes.as_ptr() as usize + bytes.len());
        lock(&self.pinned).iter().any(|range| range.start <= start && end <= range.end)
    }

    pub(super) fn free(&self, backend: &dyn Backend) {
        lock(&self.lanes).idle.drain(..).for_each(|lane| lane.free(backend));
    }
}
