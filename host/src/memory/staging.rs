//! The pinned memory through which ordinary memory reaches the bus.

use std::ops::Range;
use std::sync::{Condvar, Mutex, PoisonError};

use crate::Result;
use crate::context::lock;
use crate::driver::{Address, Backend, Handle, Object, Space};

/// One thread cannot copy as fast as the bus. This many can, and bound the pool.
const MAX_LANES: usize = 16;

/// What one thread of a transfer uses: two slots, so that it can fill one while the other travels.
pub(crate) struct Lane {
    memory: Address,
    /// For each slot, the end of its last copy.
    pub events: Vec<Handle>,
    pub slot_bytes: usize,
}

// SAFETY: it owns its memory.
unsafe impl Send for Lane {}

impl Lane {
    fn new(backend: &dyn Backend) -> Result<Self> {
        let slot_bytes = backend.device().staging_bytes;
        let memory = backend.allocate(Space::PinnedHost, 2 * slot_bytes)?;
        let mut lane = Self { memory, events: Vec::new(), slot_bytes };
        for _ in 0..2 {
            match backend.create_event() {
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
        self.memory.host.wrapping_add(slot * self.slot_bytes)
    }

    fn free(self, backend: &dyn Backend) {
        self.events.iter().for_each(|&event| backend.destroy(Object::Event, event));
        // SAFETY: a lane is given back only once its copies have run.
        unsafe { backend.free(Space::PinnedHost, self.memory) };
    }
}

/// A device's lanes, which are made when they are first needed.
#[derive(Default)]
pub(crate) struct Staging {
    /// The idle lanes, and how many others are lent out.
    lanes: Mutex<(Vec<Lane>, usize)>,
    returned: Condvar,
    /// The addresses of users' [`Pinned`](crate::Pinned) arrays, which need no staging.
    pub pinned: Mutex<Vec<Range<usize>>>,
}

impl Staging {
    /// Takes from one to `wanted` lanes, and waits if other transfers have them all.
    pub fn take(&self, backend: &dyn Backend, wanted: usize) -> Result<Vec<Lane>> {
        let lanes = self.returned.wait_while(lock(&self.lanes), |(_, lent)| *lent == MAX_LANES);
        let (idle, lent) = &mut *lanes.unwrap_or_else(PoisonError::into_inner);
        let count = wanted.clamp(1, MAX_LANES - *lent);
        while idle.len() < count {
            match Lane::new(backend) {
                Ok(lane) => idle.push(lane),
                Err(error) if idle.is_empty() => return Err(error),
                // Fewer lanes are only slower.
                Err(_) => break,
            }
        }
        let taken = idle.split_off(idle.len().saturating_sub(count));
        *lent += taken.len();
        Ok(taken)
    }

    /// No copy may still be using them.
    pub fn give_back(&self, lanes: Vec<Lane>) {
        let (idle, lent) = &mut *lock(&self.lanes);
        *lent -= lanes.len();
        idle.extend(lanes);
        self.returned.notify_all();
    }

    pub fn is_pinned(&self, bytes: &[u8]) -> bool {
        let (start, end) = (bytes.as_ptr() as usize, bytes.as_ptr() as usize + bytes.len());
        lock(&self.pinned).iter().any(|range| range.start <= start && end <= range.end)
    }

    pub fn free(&self, backend: &dyn Backend) {
        lock(&self.lanes).0.drain(..).for_each(|lane| lane.free(backend));
    }
}
