//! Puts one operation on a stream or into a graph, with its scratch and its borrowed memory.

use std::sync::{Arc, Mutex};

use super::allocation::Memory;
use super::loan::{Loan, Owner};
use super::owned::{Owned, order};
use super::status::Status;
use super::stream::{FOREIGN_CAPTURE, KeepAlive, Stream};
use crate::driver::{Backend, Handle};
use crate::lock::lock;
use crate::{Error, Result};

/// The device memory that the clones of a `Gpu` keep from one operation to the next.
#[derive(Default)]
pub(crate) struct Scratch {
    /// Locked while an operation is queued, so that two never interleave.
    pub resources: Mutex<Resources>,
    /// The device buffer of the last sort of host memory, if that was small.
    pub host_sort_buffer: Mutex<Option<Memory>>,
}

impl Scratch {
    pub fn bytes(&self) -> usize {
        let host_sort = lock(&self.host_sort_buffer).as_ref().map_or(0, Memory::bytes);
        host_sort + lock(&self.resources).scratch.as_deref().map_or(0, Memory::bytes)
    }

    pub fn release(&self) {
        // The memory is dropped outside the locks, as that may wait for the stream.
        let scratch = lock(&self.resources).scratch.take();
        let host_sort = lock(&self.host_sort_buffer).take();
        drop((scratch, host_sort));
    }
}

/// What the operations on one stream, or in one graph, rely on.
#[derive(Default)]
pub(crate) struct Resources {
    scratch: Option<Arc<Memory>>,
    /// For a graph, everything that its work touches.
    held: Vec<KeepAlive>,
}

impl Resources {
    fn hold(&mut self, resource: KeepAlive) {
        if !self.held.iter().any(|held| Arc::ptr_eq(held, &resource)) {
            self.held.push(resource);
        }
    }
}

/// A capture of our own. It has a separate stream, so that other threads' work stays out of the graph.
pub(crate) struct Recording {
    pub stream: Owned,
    /// `None` once the capture has ended.
    pub resources: Mutex<Option<Resources>>,
}

/// Where an operation's launches go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// To the stream, to run.
    Run,
    /// Into one of our graphs, which is being captured on this stream.
    Record(Handle),
    /// Into a graph that other code is capturing.
    ForeignCapture,
}

/// Exclusive use of a stream or a capture, for one operation.
pub(crate) struct Queue<'a> {
    stream: &'a Arc<Stream>,
    status: &'a Arc<Status>,
    mode: Mode,
    resources: &'a mut Resources,
}

impl Queue<'_> {
    /// Calls `operation` with the queue of `recording` if that is open, and else that of `stream`.
    /// `status` is where the operation's kernels report.
    pub fn with<T>(
        stream: &Arc<Stream>,
        scratch: &Scratch,
        recording: Option<&Recording>,
        status: &Arc<Status>,
        operation: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<T> {
        if let Some(recording) = recording
            && let Some(resources) = &mut *lock(&recording.resources)
        {
            let mode = Mode::Record(recording.stream.handle);
            return operation(&mut Queue { stream, status, mode, resources });
        }
        let mode = if stream.joins_capture()? { Mode::ForeignCapture } else { Mode::Run };
        operation(&mut Queue { stream, status, mode, resources: &mut lock(&scratch.resources) })
    }

    /// Checks that work queued here may use the memory of `loan`. `what` names it in the error.
    pub fn check(&self, loan: &Loan, what: &'static str) -> Result<()> {
        let backend = self.stream.backend();
        let is_on_device = match loan.owner {
            Owner::Ours(allocation) => {
                let stream = allocation.memory.stream();
                self.stream.context.check_same(&stream.context, what)?;
                if !Arc::ptr_eq(stream, self.stream) {
                    return Err(Error::WrongStream { what });
                }
                true
            }
            Owner::Foreign { .. } if matches!(self.mode, Mode::Record(_)) => {
                let reason = "a graph cannot keep another library's buffer alive";
                return Err(Error::Capture { reason });
            }
            Owner::Foreign { context: Some(theirs), .. } => theirs == backend.device().context,
            Owner::Foreign { .. } => loan.bytes() == 0 || backend.owns_address(loan.address),
            Owner::Raw => true,
        };
        if is_on_device { Ok(()) } else { Err(Error::WrongDevice { what }) }
    }

    /// Whether the launches go into a graph.
    pub fn is_captured(&self) -> bool {
        self.mode != Mode::Run
    }

    /// The address and the size of the present scratch. Both are zero if there is none.
    pub fn scratch(&self) -> (u64, usize) {
        self.resources.scratch.as_ref().map_or((0, 0), |memory| (memory.address(), memory.bytes()))
    }

    /// Replaces the scratch with one of `needed` bytes, and returns its address.
    pub fn grow_scratch(&mut self, needed: usize) -> Result<u64> {
        if self.mode == Mode::ForeignCapture {
            return Err(Error::ScratchTooSmall { needed, found: self.scratch().1 });
        }
        // Freeing the old scratch first keeps the peak at the new size.
        self.resources.scratch = None;
        let scratch = Memory::new(self.stream, needed)?;
        Ok(self.resources.scratch.insert(Arc::new(scratch)).address())
    }

    /// Calls `launch` with the stream to queue on, ordered with all other uses of `loans`. Each loan
    /// comes with whether it is written, and must have passed [`check`](Self::check).
    ///
    /// Our own memory, the scratch and the status then stay valid until the work has run, or for as
    /// long as its graph lives.
    pub fn submit<'a, 'l: 'a>(
        &mut self,
        loans: impl IntoIterator<Item = (&'a Loan<'l>, bool)>,
        launch: impl FnOnce(&dyn Backend, Handle) -> Result<()>,
    ) -> Result<()> {
        let (context, backend) = (&self.stream.context, self.stream.backend());
        let mut other_streams = Vec::new();
        for (loan, is_written) in loans {
            match loan.owner {
                Owner::Ours(allocation) => {
                    if is_written {
                        allocation.set_writer(self.status);
                    }
                    if let Mode::Record(_) = self.mode {
                        self.resources.hold(allocation.clone());
                    }
                }
                Owner::Foreign { stream: theirs, .. }
                    if self.mode == Mode::Run
                        && theirs != self.stream.handle
                        && !other_streams.contains(&theirs) =>
                {
                    // Waiting for a captured stream would draw ours into its graph.
                    if backend.is_capturing(theirs)? {
                        return Err(FOREIGN_CAPTURE);
                    }
                    other_streams.push(theirs);
                }
                _ => {}
            }
        }
        match self.mode {
            Mode::Run => self.stream.enqueue(false, |ours| {
                other_streams.iter().try_for_each(|&theirs| order(context, theirs, ours))?;
                let launched = launch(backend, ours);
                launched.and(other_streams.iter().try_for_each(|&then| order(context, ours, then)))
            }),
            Mode::Record(capturing) => {
                self.resources.hold(self.status.clone());
                if let Some(scratch) = self.resources.scratch.clone() {
                    self.resources.hold(scratch);
                }
                launch(backend, capturing)
            }
            Mode::ForeignCapture => {
                self.resources.scratch.iter().for_each(|scratch| scratch.keep_for_foreign_graph());
                self.stream.enqueue(true, |ours| launch(backend, ours))
            }
        }
    }
}
