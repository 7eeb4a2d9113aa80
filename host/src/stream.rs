//! A stream, with the scratch that its sorts share.

use std::any::Any;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex};

use crate::context::{Context, Owned};
use crate::driver::{Backend, Command, Handle, Space};
use crate::memory::Memory;
use crate::{Error, Result};

/// Something that is held only to keep it alive.
pub(crate) type KeepAlive = Arc<dyn Any + Send + Sync>;

pub(crate) struct Stream {
    pub context: Arc<Context>,
    pub handle: Handle,
    pub access: Access,
    /// Locked while an operation is queued, so that two never interleave.
    pub kept: Mutex<Kept>,
    /// A word of host memory in which kernels report an index out of range.
    pub status: Memory,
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
        let (context, status) = (context.clone(), Memory::new(context, Space::PinnedHost, 4)?);
        let stream =
            Self { context, handle, access, kept: Mutex::default(), status, _owner: owner };
        stream.status_word().store(0, Ordering::Relaxed);
        Ok(Arc::new(stream))
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.context.backend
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

    pub fn take_status(&self) -> Result<()> {
        match self.status_word().swap(0, Ordering::Relaxed) {
            0 => Ok(()),
            _ => Err(Error::IndexOutOfRange),
        }
    }

    fn status_word(&self) -> &AtomicU32 {
        // SAFETY: the word is aligned, lives as long as `self`, and is only ever accessed whole.
        unsafe { AtomicU32::from_ptr(self.status.host().cast()) }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Work in flight may use the scratch and the status. After a failure none is running.
        let _ = self.drain();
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
