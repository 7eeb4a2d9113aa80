//! Errors that kernels find, and who is told of them.
//!
//! Each clone of a `Gpu` is a [`Caller`], whose kernels report to a [`Status`] of its own. A wait
//! takes the errors of one status. Those of a caller that has been dropped would otherwise be lost,
//! so any wait on the stream takes them too.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};

use gpusort_kernels::data::{Fault, Faults};
use gpusort_kernels::simt::Global;

use super::context::Context;
use super::status_pool::SLOT_WORDS;
use crate::driver::PinnedBlock;
use crate::lock::lock;
use crate::{Error, Result};

/// The error for each fault. If kernels have reported several, the first in this list is returned.
const FAULTS: [(Fault, Error); SLOT_WORDS] = [
    (Fault::Panicked, Error::FunctionPanicked),
    (Fault::Inconsistent, Error::InconsistentComparator),
    (Fault::BadOffsets, Error::BadOffsets),
    (Fault::IndexOutOfRange, Error::IndexOutOfRange),
];

/// Where the kernels of one caller report.
pub(crate) struct Status {
    context: Arc<Context>,
    slot: PinnedBlock,
    has_caller: AtomicBool,
    /// An error that another caller's wait took after this one's was dropped. It is kept so that a
    /// read of the buffers that it spoiled still fails.
    taken_by_other: Mutex<Option<Error>>,
}

impl Status {
    pub fn faults(&self) -> Faults {
        Faults(Global::at(self.slot.device))
    }

    fn word(&self, fault: Fault) -> &AtomicU32 {
        // SAFETY: the word is aligned, lives as long as `self`, and is only ever accessed whole.
        unsafe { AtomicU32::from_ptr(self.slot.host.cast::<u32>().add(fault as usize)) }
    }

    fn is_set(&self, fault: Fault) -> bool {
        self.word(fault).load(Relaxed) != 0
    }

    /// Returns the first fault that kernels have reported, and clears all.
    fn take_reported(&self) -> Option<Error> {
        // The bus need not make a swap atomic with a kernel's store, so only a set word is swapped.
        let take = |(fault, _): &(Fault, Error)| {
            self.is_set(*fault) && self.word(*fault).swap(0, Relaxed) != 0
        };
        FAULTS.into_iter().filter(take).reduce(|first, _| first).map(|(_, error)| error)
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        // SAFETY: a stream holds each of its statuses until its work has run.
        unsafe { self.context.status_pool.give_back(self.slot) };
    }
}

/// All the statuses that work on one stream may report to.
#[derive(Default)]
pub(crate) struct Statuses(Mutex<Vec<Arc<Status>>>);

impl Statuses {
    /// A status for a new caller.
    ///
    /// It reuses one to which no caller, buffer, event or graph refers, so the list does not grow
    /// with each short-lived clone. A kernel that is still running may report to it, and the new
    /// caller then gets that error, as any other might have.
    fn claim(&self, context: &Arc<Context>) -> Result<Claim> {
        let mut all = lock(&self.0);
        let is_unused = |status: &&Arc<Status>| {
            Arc::strong_count(status) == 1 && !FAULTS.iter().any(|&(fault, _)| status.is_set(fault))
        };
        if let Some(status) = all.iter().find(is_unused) {
            status.has_caller.store(true, Relaxed);
            *lock(&status.taken_by_other) = None;
            return Ok(Claim(status.clone()));
        }
        let status = Arc::new(Status {
            slot: context.status_pool.take(&*context.backend)?,
            context: context.clone(),
            has_caller: AtomicBool::new(true),
            taken_by_other: Mutex::default(),
        });
        all.push(status.clone());
        Ok(Claim(status))
    }

    /// Takes the error of `own`, or else one whose caller has been dropped. Call it after a wait.
    pub fn take_error(&self, own: &Status) -> Result<()> {
        let of_dropped_caller = || {
            let all = lock(&self.0);
            all.iter().filter(|status| !status.has_caller.load(Relaxed)).find_map(|status| {
                Some(lock(&status.taken_by_other).insert(status.take_reported()?).clone())
            })
        };
        let earlier = lock(&own.taken_by_other).take();
        own.take_reported().or(earlier).or_else(of_dropped_caller).map_or(Ok(()), Err)
    }

    /// Keeps the slots from ever being reused, for a stream whose work may still be running.
    pub(super) fn leak(&self) {
        std::mem::forget(std::mem::take(&mut *lock(&self.0)));
    }
}

/// One clone of a `Gpu`, as the recipient of errors. It claims a status when it first needs one.
#[derive(Default)]
pub(crate) struct Caller(OnceLock<Arc<Claim>>);

/// Marks a status as having a caller, until it is dropped.
struct Claim(Arc<Status>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.has_caller.store(false, Relaxed);
    }
}

impl Caller {
    /// Its status. `statuses` and `context` are those of its stream.
    pub fn status(&self, statuses: &Statuses, context: &Arc<Context>) -> Result<&Arc<Status>> {
        if let Some(claim) = self.0.get() {
            return Ok(&claim.0);
        }
        let claim = statuses.claim(context)?;
        Ok(&self.0.get_or_init(|| Arc::new(claim)).0)
    }

    /// The same caller, where `clone` makes another. It must have claimed its status.
    pub fn share(&self) -> Self {
        Self(self.0.clone())
    }
}

impl Clone for Caller {
    fn clone(&self) -> Self {
        Self::default()
    }
}
