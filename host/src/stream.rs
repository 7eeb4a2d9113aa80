//! A stream, with the scratch that its sorts share.

use std::any::Any;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use gpusort_kernels::data::{Fault, Faults};
use gpusort_kernels::simt::Global;

use crate::context::{Context, Owned, lock};
use crate::driver::{Backend, Command, Handle, Space};
use crate::memory::Memory;
use crate::{Error, Result};

/// Something that is held only to keep it alive.
pub(crate) type KeepAlive = Arc<dyn Any + Send + Sync>;

/// What kernels can report. If they have several things, the first here wins.
const FAULTS: [(Fault, Error); 4] = [
    (Fault::Panicked, Error::FunctionPanicked),
    (Fault::Inconsistent, Error::InconsistentComparator),
    (Fault::BadOffsets, Error::BadOffsets),
    (Fault::IndexOutOfRange, Error::IndexOutOfRange),
];

pub(crate) const FOREIGN_CAPTURE: Error =
    Error::Capture { reason: "a capture begun by other code needs `Gpu::on_raw_stream`" };

pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle,
    pub access: Access,
    /// Locked while an operation is queued, so that two never interleave.
    pub kept: Mutex<Kept>,
    /// The device memory of the last sort of host memory, if that was small.
    pub room: Mutex<Option<Memory>>,
    /// A word of host memory for each of [`FAULTS`].
    status: Memory,
    _owner: KeepAlive,
}

/// Who else has a stream's handle, and so may be capturing it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Ours,
    /// Another library's safe code, whose graphs could outlive our memory.
    #[cfg_attr(not(any(feature = "cust", feature = "cudarc")), allow(dead_code))]
    Shared,
    /// Code that has promised that its graphs will not.
    Raw,
}

/// The memory that queued or captured work relies on.
#[derive(Default)]
pub(crate) struct Kept {
    pub scratch: Option<Arc<Memory>>,
    /// What captured work touches.
    pub captured: Vec<KeepAlive>,
}

impl Kept {
    pub fn hold(&mut self, memory: KeepAlive) {
        if !self.captured.iter().any(|held| Arc::ptr_eq(held, &memory)) {
            self.captured.push(memory);
        }
    }

    /// See [`Memory::leak_unless`].
    pub fn leak_unless(&mut self, waited: &Result<()>) {
        if waited.is_err() {
            std::mem::forget(std::mem::take(self));
        }
    }
}

impl Stream {
    pub fn new(context: &Arc<Context>) -> Result<Arc<Self>> {
        let owned = Owned::stream(context)?;
        Self::wrap(context, owned.handle, Access::Ours, Arc::new(owned))
    }

    /// Wraps a stream that stays live as long as `owner`.
    pub fn wrap(
        context: &Arc<Context>,
        handle: Handle,
        access: Access,
        owner: KeepAlive,
    ) -> Result<Arc<Self>> {
        let (context, status) =
            (context.clone(), Memory::new(context, Space::PinnedHost, 4 * FAULTS.len())?);
        let stream = Self {
            context,
            handle,
            access,
            kept: Mutex::default(),
            room: Mutex::default(),
            status,
            _owner: owner,
        };
        FAULTS.iter().for_each(|&(fault, _)| stream.status_word(fault).store(0, Ordering::Relaxed));
        Ok(Arc::new(stream))
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.context.backend
    }

    /// Whether other code is capturing the stream. That is an error unless it is [`Access::Raw`].
    pub fn is_captured(&self) -> Result<bool> {
        self.refuse_shared_capture()?;
        Ok(self.access == Access::Raw && self.backend().is_capturing(self.handle)?)
    }

    fn refuse_shared_capture(&self) -> Result<()> {
        let is_captured =
            self.access == Access::Shared && self.backend().is_capturing(self.handle)?;
        if is_captured { Err(FOREIGN_CAPTURE) } else { Ok(()) }
    }

    /// Makes all later work on stream `then` wait for the work that is now on this one.
    pub fn precede(&self, then: Handle) -> Result<()> {
        // Waiting for a stream that is being captured would draw the other into the graph.
        self.refuse_shared_capture()?;
        order(&self.context, self.handle, then)
    }

    /// # Safety
    /// As for [`Backend::queue`].
    pub unsafe fn queue(&self, command: Command) -> Result<()> {
        self.refuse_shared_capture()?;
        // SAFETY: the caller's promise.
        unsafe { self.backend().queue(self.handle, command) }
    }

    /// Waits for all queued work.
    pub fn drain(&self) -> Result<()> {
        self.backend().wait_for_stream(self.handle)
    }

    /// Waits for all queued work, and reports what it found wrong.
    pub fn wait(&self) -> Result<()> {
        self.drain()?;
        self.take_status()
    }

    /// Where kernels report.
    pub fn faults(&self) -> Faults {
        Faults(Global::at(self.status.address()))
    }

    /// Returns the first fault that was reported, and forgets all.
    pub fn take_status(&self) -> Result<()> {
        // The bus need not make a swap atomic with a kernel's store, so a zero is never written back.
        let is_reported = |(fault, _): &(Fault, Error)| {
            let word = self.status_word(*fault);
            word.load(Ordering::Relaxed) != 0 && word.swap(0, Ordering::Relaxed) != 0
        };
        let reported = FAULTS.into_iter().filter(is_reported).reduce(|first, _| first);
        reported.map_or(Ok(()), |(_, error)| Err(error))
    }

    fn status_word(&self, fault: Fault) -> &AtomicU32 {
        // SAFETY: the word is aligned, lives as long as `self`, and is only ever accessed whole.
        unsafe { AtomicU32::from_ptr(self.status.host().cast::<u32>().add(fault as usize)) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Work in flight may use the scratch and the status.
        let waited = self.drain();
        lock(&self.kept).leak_unless(&waited);
        self.status.leak_unless(&waited);
    }
}

/// Makes all later work on stream `then` wait for the work that is now on stream `first`.
pub(crate) fn order(context: &Arc<Context>, first: Handle, then: Handle) -> Result<()> {
    let event = Owned::event(context)?;
    // SAFETY: neither command touches memory.
    unsafe {
        context.backend.queue(first, Command::Record(event.handle))?;
        context.backend.queue(then, Command::WaitFor(event.handle))
    }
}
