//! Copies between pageable host memory and the device, at the speed of the bus.
//!
//! The driver would stage such memory on one thread. Here each of several threads takes the next
//! chunk, and copies it through its own [`Lane`] while the bus moves the others.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};
use std::thread;

use super::owned::Owned;
use super::staging::Lane;
use super::stream::Stream;
use crate::Result;
use crate::driver::{Command, Handle};
use crate::lock::lock;

/// A longer copy of pageable memory ties up the driver's staging buffers, which all streams share.
const SHORT_COPY_BYTES: usize = 64 << 10;

/// Some host memory, and its place on the device.
pub(super) type Chunk<B> = (B, u64);

impl Stream {
    /// Copies `from` to `to`. Waits for the stream, even if it fails.
    ///
    /// # Safety
    /// The device memory is valid, and only this stream touches it.
    pub unsafe fn upload(&self, from: &[u8], to: u64) -> Result<()> {
        let Some(chunk_bytes) = self.staged_chunk_bytes(from) else {
            let (bytes, is_pinned) = (from.len(), self.context.staging.is_pinned(from));
            let command = Command::Upload { to, from: from.as_ptr(), bytes };
            // SAFETY: the caller's promise, and the slice is borrowed.
            return unsafe { self.copy_directly(bytes, is_pinned, command) };
        };
        let (backend, count) = (self.backend(), from.len() / chunk_bytes);
        self.in_lanes(count, placed(from.chunks(chunk_bytes), to), |stream, lane, next| {
            for (turn, (chunk, to)) in std::iter::from_fn(next).enumerate() {
                let (from, event) = (lane.slot(turn % 2), lane.events[turn % 2]);
                backend.wait_for_event(event)?;
                // SAFETY: the chunk fits the slot, whose last copy has run.
                unsafe {
                    from.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                    backend.queue(stream, Command::Upload { to, from, bytes: chunk.len() })?;
                    backend.queue(stream, Command::Record(event))?;
                }
            }
            Ok(())
        })
    }

    /// Fills `to` from `from`. Waits for the stream, even if it fails.
    ///
    /// # Safety
    /// As for [`upload`](Self::upload).
    pub unsafe fn download(&self, from: u64, to: &mut [u8]) -> Result<()> {
        let Some(chunk_bytes) = self.staged_chunk_bytes(to) else {
            let (bytes, is_pinned) = (to.len(), self.context.staging.is_pinned(to));
            let command = Command::Download { to: to.as_mut_ptr(), from, bytes };
            // SAFETY: the caller's promise, and the slice is borrowed.
            return unsafe { self.copy_directly(bytes, is_pinned, command) };
        };
        let (backend, count) = (self.backend(), to.len() / chunk_bytes);
        self.in_lanes(count, placed(aligned_chunks(to, chunk_bytes), from), |stream, lane, next| {
            let request = |slot: usize| {
                let Some((chunk, from)) = next() else { return Ok(None) };
                // SAFETY: the chunk fits the slot, which has been emptied.
                unsafe {
                    backend.queue(
                        stream,
                        Command::Download { to: lane.slot(slot), from, bytes: chunk.len() },
                    )?;
                    backend.queue(stream, Command::Record(lane.events[slot])).map(|()| Some(chunk))
                }
            };
            let (mut slot, mut coming) = (0, request(0)?);
            while let Some(chunk) = coming {
                coming = request(1 - slot)?;
                backend.wait_for_event(lane.events[slot])?;
                // SAFETY: the slot now holds the chunk.
                unsafe {
                    chunk.as_mut_ptr().copy_from_nonoverlapping(lane.slot(slot), chunk.len())
                };
                slot = 1 - slot;
            }
            Ok(())
        })
    }

    /// Leaves a copy of `bytes` to the driver. Waits for the stream, even if it fails.
    ///
    /// # Safety
    /// Both sides of the copy are valid, and free of races, until this returns.
    unsafe fn copy_directly(&self, bytes: usize, is_pinned: bool, copy: Command) -> Result<()> {
        if bytes > SHORT_COPY_BYTES && !is_pinned {
            self.synchronize()?;
        } else {
            self.refuse_capture()?;
        }
        // SAFETY: the caller's promise.
        let queued = if bytes > 0 { unsafe { self.queue(copy) } } else { Ok(()) };
        queued.and(self.synchronize())
    }

    /// How to cut up a transfer of `memory`, unless it is better left to the driver.
    fn staged_chunk_bytes(&self, memory: &[u8]) -> Option<usize> {
        let is_long = memory.len() >= 2 * self.backend().device().staging_bytes;
        (is_long && !self.context.staging.is_pinned(memory)).then(|| self.chunk_bytes(memory.len()))
    }

    pub(super) fn chunk_bytes(&self, bytes: usize) -> usize {
        let slot = self.backend().device().staging_bytes;
        // Half a slot gives more threads a share of a short transfer.
        if bytes < 16 * slot { slot / 2 } else { slot }
    }

    /// Waits for the stream, runs `work` on several threads, and waits for the copies that they queue.
    /// Each gets the stream to queue on, a lane, and a function for the next of about `count` chunks.
    pub(super) fn in_lanes<B>(
        &self,
        count: usize,
        chunks: impl Iterator<Item = Chunk<B>> + Send,
        work: impl Fn(Handle, &mut Lane, &dyn Fn() -> Option<Chunk<B>>) -> Result<()> + Sync,
    ) -> Result<()> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
        // Lanes are shared by all streams, so none may be held while this one's earlier work runs.
        self.synchronize()?;
        // The threads need a stream that they can all name.
        let side = self.is_per_thread().then(|| Owned::stream(&self.context)).transpose()?;
        let stream = side.as_ref().map_or(self.handle, |side| side.handle);
        let (chunks, outcome) = (Mutex::new(chunks), Mutex::new(Ok(())));
        let run = |lane: &mut Lane| {
            if let Err(error) = work(stream, lane, &|| lock(&chunks).next()) {
                *lock(&outcome) = Err(error);
            }
        };
        let mut lanes = self.context.staging.take(self.backend(), (count / 2).min(*CORES))?;
        thread::scope(|scope| {
            let (own, others) = lanes.split_first_mut().expect("there is at least one lane");
            // If a thread cannot start, the others do its share.
            others
                .iter_mut()
                .for_each(|lane| _ = thread::Builder::new().spawn_scoped(scope, || run(lane)));
            run(own);
        });
        let waited = self.backend().wait_for_stream(stream);
        self.context.staging.give_back(lanes);
        lock(&outcome).clone().and(waited)
    }
}

/// Splits `memory` at the addresses that are multiples of `bytes`. A copy into fresh memory faults
/// its pages in, and this keeps two threads from contending for the same page.
pub(super) fn aligned_chunks(memory: &mut [u8], bytes: usize) -> impl Iterator<Item = &mut [u8]> {
    let head = (memory.as_ptr().addr().wrapping_neg() % bytes).min(memory.len());
    let (head, rest) = memory.split_at_mut(head);
    head.chunks_mut(bytes).chain(rest.chunks_mut(bytes))
}

/// Gives each piece its device address, from `start` on.
fn placed<B: AsRef<[u8]>>(
    pieces: impl Iterator<Item = B>,
    start: u64,
) -> impl Iterator<Item = Chunk<B>> {
    pieces.scan(start, |next, piece| {
        let address = std::mem::replace(next, *next + piece.as_ref().len() as u64);
        Some((piece, address))
    })
}
