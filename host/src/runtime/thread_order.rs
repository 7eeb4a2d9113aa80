//! Makes the per-thread default stream behave as one stream.
//!
//! Its handle names another stream on each thread, and any thread may use a `Gpu` or drop a buffer.
//! Work goes to the calling thread's stream, which keeps it in order with that thread's other CUDA
//! calls. No thread can name another's stream afterwards, so an event is recorded behind each
//! operation, and a thread that did not queue the last operation first makes its stream wait for it.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use super::context::Context;
use super::owned::Owned;
use crate::Result;
use crate::driver::{Command, Handle, Timing};
use crate::lock::lock;

/// `CU_STREAM_PER_THREAD`.
pub(super) const PER_THREAD_STREAM: Handle = Handle(2);

/// Waits for a thread's default streams when it ends. The driver's own clean-up runs later, and never
/// returns if one of them still has work (seen with driver 580).
#[derive(Default)]
struct WaitAtExit(Vec<Weak<Context>>);

impl WaitAtExit {
    /// Adds this thread's stream of `context`. Returns false if the thread is already ending.
    fn covers(context: &Arc<Context>) -> bool {
        thread_local!(static WAIT: RefCell<WaitAtExit> = RefCell::default());
        let add = |wait: &RefCell<Self>| {
            let contexts = &mut wait.borrow_mut().0;
            if !contexts.iter().any(|known| known.as_ptr() == Arc::as_ptr(context)) {
                contexts.retain(|known| known.strong_count() > 0);
                contexts.push(Arc::downgrade(context));
            }
        };
        WAIT.try_with(add).is_ok()
    }
}

impl Drop for WaitAtExit {
    fn drop(&mut self) {
        // A context that has been dropped has no work left, as each of its streams waited.
        for context in self.0.iter().filter_map(Weak::upgrade) {
            _ = context.backend.wait_for_stream(PER_THREAD_STREAM);
        }
    }
}

pub(super) struct ThreadOrder {
    /// The thread that queued the last operation.
    last_thread: Mutex<Option<ThreadId>>,
    /// The end of that operation.
    last_end: Owned,
}

impl ThreadOrder {
    pub fn new(context: &Arc<Context>) -> Result<Self> {
        Ok(Self { last_thread: Mutex::default(), last_end: Owned::event(context, Timing::Off)? })
    }

    /// Lets `work` queue on the calling thread's stream, after all that any thread queued before.
    pub fn enqueue<T>(&self, is_captured: bool, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (backend, event) = (&self.last_end.context.backend, self.last_end.handle);
        let (mut last_thread, this_thread) = (lock(&self.last_thread), thread::current().id());
        if last_thread.is_some_and(|last| last != this_thread) {
            if is_captured {
                // A capture cannot depend on an event from outside it, so the host waits.
                backend.wait_for_event(event)?;
            } else {
                // SAFETY: the command touches no memory.
                unsafe { backend.queue(PER_THREAD_STREAM, Command::WaitFor(event))? };
            }
        }
        let result = work();
        // Captured work does not run now. Whoever launches the graph has promised to order it.
        if !is_captured {
            *last_thread = Some(this_thread);
            // SAFETY: the command touches no memory.
            let recorded = unsafe { backend.queue(PER_THREAD_STREAM, Command::Record(event)) };
            // Without the event or the wait at exit, the work must finish now.
            if recorded.is_err() || !WaitAtExit::covers(&self.last_end.context) {
                backend.wait_for_stream(PER_THREAD_STREAM)?;
            }
        }
        result
    }
}
