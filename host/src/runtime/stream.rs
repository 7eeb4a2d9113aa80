//! A stream, and the order of the work, allocations and frees on it.

use std::any::Any;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::context::Context;
use super::owned::Owned;
use super::status::Statuses;
use super::thread_order::{PER_THREAD_STREAM, ThreadOrder};
use crate::driver::{Backend, Command, DeviceBlock, Handle, POOL_CACHE_BYTES, Timing};
use crate::lock::lock;
use crate::{Error, Result};

/// Something that is held only to keep it alive.
pub(crate) type KeepAlive = Arc<dyn Any + Send + Sync>;

pub(super) const FOREIGN_CAPTURE: Error =
    Error::Capture { reason: "a capture begun by other code needs `Gpu::on_raw_stream`" };

const WAIT_IN_CAPTURE: Error =
    Error::Capture { reason: "nothing can wait for a stream while other code captures it" };

pub(crate) struct Stream {
    pub context: Arc<Context>,
    /// Queue work through [`enqueue`](Self::enqueue), as this may be the per-thread default stream.
    pub handle: Handle,
    pub statuses: Statuses,
    access: Access,
    /// Present for the per-thread default stream.
    thread_order: Option<ThreadOrder>,
    /// Memory that was dropped while other code captured the stream. The next free takes it along.
    deferred: Mutex<Vec<DeviceBlock>>,
    /// Scratch that other code's graphs use, which is freed with the stream.
    kept_for_graphs: Mutex<Vec<DeviceBlock>>,
    _owner: KeepAlive,
}

/// Who else has a stream's handle, and so may be capturing it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// No safe code.
    Ours,
    /// Another library's safe code, whose graphs could outlive our memory.
    #[cfg_attr(not(any(feature = "cust", feature = "cudarc")), allow(dead_code))]
    Shared,
    /// Code that has promised that its graphs will not outlive our memory.
    Raw,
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
        let is_per_thread = access != Access::Ours && handle == PER_THREAD_STREAM;
        Ok(Arc::new(Self {
            context: context.clone(),
            handle,
            statuses: Statuses::default(),
            access,
            thread_order: is_per_thread.then(|| ThreadOrder::new(context)).transpose()?,
            deferred: Mutex::default(),
            kept_for_graphs: Mutex::default(),
            _owner: owner,
        }))
    }

    pub fn backend(&self) -> &dyn Backend {
        &*self.context.backend
    }

    /// Whether [`handle`](Self::handle) names another stream on each thread.
    pub(super) fn is_per_thread(&self) -> bool {
        self.thread_order.is_some()
    }

    /// Whether work queued now would go into a graph that other code is capturing. That is an error
    /// for an [`Access::Shared`] stream.
    pub(super) fn joins_capture(&self) -> Result<bool> {
        if self.access == Access::Ours || !self.is_capturing()? {
            return Ok(false);
        }
        if self.access == Access::Raw { Ok(true) } else { Err(FOREIGN_CAPTURE) }
    }

    /// Asks the driver even of our own stream, which unsafe code can capture by its raw handle.
    fn is_capturing(&self) -> Result<bool> {
        self.backend().is_capturing(self.handle)
    }

    /// Lets `work` queue on the handle, after all earlier work of this stream.
    pub(super) fn enqueue<T>(
        &self,
        is_captured: bool,
        work: impl FnOnce(Handle) -> Result<T>,
    ) -> Result<T> {
        match &self.thread_order {
            Some(order) => order.enqueue(is_captured, || work(self.handle)),
            None => work(self.handle),
        }
    }

    /// # Safety
    /// As for [`Backend::queue`].
    pub unsafe fn queue(&self, command: Command) -> Result<()> {
        // SAFETY: the caller's promise.
        let queue = |stream| unsafe { self.backend().queue(stream, command) };
        self.enqueue(self.joins_capture()?, queue)
    }

    /// Makes all later work on `then` wait for the work that is now on this stream.
    pub fn precede(&self, then: &Self) -> Result<()> {
        let event = Owned::event(&self.context, Timing::Off)?;
        // SAFETY: neither command touches memory.
        unsafe {
            self.queue(Command::Record(event.handle))?;
            then.queue(Command::WaitFor(event.handle))
        }
    }

    /// Refuses a call that will wait for the stream, if that would invalidate other code's capture.
    pub(super) fn refuse_capture(&self) -> Result<()> {
        if self.is_capturing()? { Err(WAIT_IN_CAPTURE) } else { Ok(()) }
    }

    /// Waits for all queued work. It leaves the errors that kernels found in their statuses.
    pub fn synchronize(&self) -> Result<()> {
        self.refuse_capture()?;
        self.enqueue(false, |_| Ok(()))?;
        self.backend().wait_for_stream(self.handle)
    }

    /// Waits for all queued work, and returns to the device all the memory that has been dropped.
    pub fn release_memory(&self) -> Result<()> {
        self.free(None);
        self.synchronize().inspect(|()| self.backend().trim_pool())
    }

    /// Allocates device memory for later work on this stream.
    pub(super) fn allocate(&self, bytes: usize) -> Result<DeviceBlock> {
        let backend = self.backend();
        let block = if !self.is_capturing()? {
            self.enqueue(false, |stream| backend.allocate(stream, bytes))?
        } else if self.access == Access::Shared {
            return Err(FOREIGN_CAPTURE);
        } else {
            // On this stream the allocation would belong to the graph, and exist only while it runs.
            let side = Owned::stream(&self.context)?;
            let block = backend.allocate(side.handle, bytes)?;
            backend.wait_for_stream(side.handle).map(|()| block)?
        };
        self.context.allocations.fetch_add(1, Relaxed);
        Ok(block)
    }

    /// Frees `block` and any deferred ones, once the work that is now on this stream has run.
    pub(super) fn free(&self, block: Option<DeviceBlock>) {
        if self.is_capturing() != Ok(false) {
            lock(&self.deferred).extend(block);
            return;
        }
        let (deferred, mut bytes) = (std::mem::take(&mut *lock(&self.deferred)), 0);
        for block in deferred.into_iter().chain(block) {
            // SAFETY: only this stream touches the block, and nothing more is queued on it.
            let free = |stream| unsafe { self.backend().free(stream, block) };
            // If the free fails, the device is lost or work may be running, so the block is leaked.
            if self.enqueue(false, free).is_ok() {
                self.context.allocations.fetch_sub(1, Relaxed);
                bytes += block.bytes;
            }
        }
        // The pool returns memory to the device only at a wait, which might otherwise never come.
        if bytes > POOL_CACHE_BYTES {
            _ = self.synchronize();
        }
    }

    /// Frees `block` when the stream is dropped.
    pub(super) fn keep_for_graphs(&self, block: DeviceBlock) {
        lock(&self.kept_for_graphs).push(block);
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        lock(&self.deferred).append(&mut lock(&self.kept_for_graphs));
        self.free(None);
        // Work in flight may report to the statuses.
        if self.synchronize().is_err() {
            self.statuses.leak();
        }
    }
}
