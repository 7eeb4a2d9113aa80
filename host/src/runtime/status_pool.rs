//! The pinned memory to which kernels report errors.
//!
//! Freeing pinned memory waits for every stream of the device, so a context allocates it a page at a
//! time, and keeps it.

use std::sync::Mutex;

use crate::Result;
use crate::driver::{Backend, PinnedBlock};
use crate::lock::lock;

/// A slot has a `u32` for each kind of [`Fault`](gpusort_kernels::data::Fault).
pub(super) const SLOT_WORDS: usize = 4;

const SLOT_BYTES: usize = 4 * SLOT_WORDS;
const PAGE_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(super) struct StatusPool(Mutex<Slots>);

#[derive(Default)]
struct Slots {
    pages: Vec<PinnedBlock>,
    unused: Vec<PinnedBlock>,
}

impl StatusPool {
    /// Takes a zeroed slot.
    pub fn take(&self, backend: &dyn Backend) -> Result<PinnedBlock> {
        let mut slots = lock(&self.0);
        let slot = match slots.unused.pop() {
            Some(slot) => slot,
            None => {
                let page = backend.allocate_pinned(PAGE_BYTES)?;
                slots.pages.push(page);
                let others = (SLOT_BYTES..PAGE_BYTES).step_by(SLOT_BYTES);
                slots.unused.extend(others.map(|offset| page.skip(offset)));
                page
            }
        };
        // SAFETY: the slot lies within its page, and nothing else is using it.
        unsafe { slot.host.write_bytes(0, SLOT_BYTES) };
        Ok(slot)
    }

    /// # Safety
    /// No queued work may still report to the slot.
    pub unsafe fn give_back(&self, slot: PinnedBlock) {
        lock(&self.0).unused.push(slot);
    }

    /// # Safety
    /// No slot may still be in use.
    pub unsafe fn free(&mut self, backend: &dyn Backend) {
        let Slots { pages, .. } = std::mem::take(&mut *lock(&self.0));
        // SAFETY: the caller's promise.
        pages.into_iter().for_each(|page| unsafe { backend.free_pinned(page) });
    }
}
