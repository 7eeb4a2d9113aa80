//! Events, which order streams and time work.

use std::sync::Arc;
use std::time::Duration;

use crate::driver::{Command, Timing};
use crate::runtime::{Owned, Status, Stream};
use crate::{Gpu, Result};

/// A point in a stream's work, made by [`Gpu::record`].
pub struct Event {
    event: Owned,
    stream: Arc<Stream>,
    /// The status whose errors a wait takes.
    status: Arc<Status>,
}

impl Event {
    /// An event that is not yet recorded. Making it ahead keeps its cost out of a timing.
    pub(crate) fn new(stream: &Arc<Stream>, status: Arc<Status>) -> Result<Self> {
        Ok(Self {
            event: Owned::event(&stream.context, Timing::On)?,
            stream: stream.clone(),
            status,
        })
    }

    pub(crate) fn record(self) -> Result<Self> {
        // SAFETY: the command touches no memory.
        unsafe { self.stream.queue(Command::Record(self.event.handle))? };
        Ok(self)
    }

    /// Makes later work on `stream` wait for this point.
    pub(crate) fn precede(&self, stream: &Stream) -> Result<()> {
        // SAFETY: the command touches no memory.
        unsafe { stream.queue(Command::WaitFor(self.event.handle)) }
    }

    pub(crate) fn synchronize(&self) -> Result<()> {
        self.stream.backend().wait_for_event(self.event.handle)
    }

    /// Waits until the stream has reached this point, and returns errors as [`Gpu::wait`] would for
    /// the `Gpu` that recorded it.
    pub fn wait(&self) -> Result<()> {
        self.synchronize()?;
        self.stream.statuses.take_error(&self.status)
    }

    /// Waits for both events, and returns the device's time from `earlier` to this one, or zero if
    /// this one came first.
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        self.stream.context.check_same(&earlier.stream.context, "event")?;
        earlier.wait()?;
        self.wait()?;
        self.stream.backend().elapsed(earlier.event.handle, self.event.handle)
    }
}

impl Gpu {
    /// Marks the end of the work queued so far.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.upload(&[2, 1])?;
    /// let start = gpu.record()?;
    /// gpu.sort(&mut keys).run()?;
    /// println!("sorted in {:?}", gpu.record()?.since(&start)?);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn record(&self) -> Result<Event> {
        self.refuse_recording()?;
        Event::new(&self.stream, self.status()?.clone())?.record()
    }

    /// Makes later work on this stream wait for `event`, without blocking the host.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (other, mut keys) = (gpu.new_stream()?, gpu.upload(&[2, 1])?);
    /// gpu.sort(&mut keys).run()?;
    /// other.wait_for(&gpu.record()?)?;
    /// other.wait()?; // the sort is done
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        self.refuse_recording()?;
        self.stream.context.check_same(&event.stream.context, "event")?;
        event.precede(&self.stream)
    }

    /// Calls `work`, waits for what it queued on this stream, and returns its result with the time
    /// that the device took.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.upload(&[3u32, 1, 2])?;
    /// let ((), time) = gpu.time(|| gpu.sort(&mut keys).run())?;
    /// println!("sorted in {time:?}");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn time<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let end = Event::new(&self.stream, self.status()?.clone())?;
        let start = self.record()?;
        let result = work()?;
        Ok((result, end.record()?.since(&start)?))
    }
}
