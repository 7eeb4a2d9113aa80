//! Copies between ordinary host memory and the device, at the speed of the bus.
//!
//! Left to itself, the driver stages such memory on one thread. Here each of several threads takes
//! the next chunk, and copies it through its own [`Lane`] while the bus moves the others.

use std::num::NonZero;
use std::sync::{LazyLock, Mutex};
use std::thread;

use super::staging::Lane;
use crate::Result;
use crate::context::lock;
use crate::driver::Command;
use crate::stream::Stream;

/// Some host memory, and its place on the device.
type Chunk<B> = (B, u64);

impl Stream {
    /// Copies `pieces`, one after another, to `to`. Waits for the stream, even if it fails.
    ///
    /// # Safety
    /// The device memory is valid, and only this stream touches it.
    pub unsafe fn upload(&self, pieces: &[&[u8]], to: u64) -> Result<()> {
        let bytes = pieces.iter().map(|piece| piece.len()).sum();
        let Some(chunk_bytes) = self.chunk_bytes(bytes, pieces) else {
            // SAFETY: the pieces stay borrowed until the stream is idle.
            let queued = placed(pieces.iter().copied(), to).try_for_each(|(piece, to)| unsafe {
                self.queue(Command::Upload { to, from: piece.as_ptr(), bytes: piece.len() })
            });
            return queued.and(self.drain());
        };
        let chunks = placed(pieces.iter().flat_map(|piece| piece.chunks(chunk_bytes)), to);
        self.in_lanes(bytes / chunk_bytes, chunks, |lane, next| {
            for (turn, (chunk, to)) in std::iter::from_fn(next).enumerate() {
                let (from, event) = (lane.slot(turn % 2), lane.events[turn % 2]);
                self.backend().wait_for_event(event)?;
                // SAFETY: the chunk fits the slot, whose last copy has run.
                unsafe {
                    from.copy_from_nonoverlapping(chunk.as_ptr(), chunk.len());
                    self.queue(Command::Upload { to, from, bytes: chunk.len() })?;
                    self.queue(Command::Record(event))?;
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
        let Some(chunk_bytes) = self.chunk_bytes(to.len(), &[to]) else {
            // SAFETY: the slice stays borrowed until the stream is idle.
            let queued = placed([to].into_iter(), from).try_for_each(|(to, from)| unsafe {
                self.queue(Command::Download { to: to.as_mut_ptr(), from, bytes: to.len() })
            });
            return queued.and(self.drain());
        };
        // Fresh pages are faulted in here, so two threads should not start on the same one.
        let (count, head) =
            (to.len() / chunk_bytes, to.as_ptr().addr().wrapping_neg() % chunk_bytes);
        let (head, rest) = to.split_at_mut(head);
        let chunks = placed([head].into_iter().chain(rest.chunks_mut(chunk_bytes)), from);
        self.in_lanes(count, chunks, |lane, next| {
            let request = |slot: usize| {
                let Some((chunk, from)) = next() else { return Ok(None) };
                // SAFETY: the chunk fits the slot, which has been emptied.
                unsafe {
                    self.queue(Command::Download {
                        to: lane.slot(slot),
                        from,
                        bytes: chunk.len(),
                    })?;
                    self.queue(Command::Record(lane.events[slot])).map(|()| Some(chunk))
                }
            };
            let (mut slot, mut coming) = (0, request(0)?);
            while let Some(chunk) = coming {
                coming = request(1 - slot)?;
                self.backend().wait_for_event(lane.events[slot])?;
                // SAFETY: the slot now holds the chunk.
                unsafe {
                    chunk.as_mut_ptr().copy_from_nonoverlapping(lane.slot(slot), chunk.len())
                };
                slot = 1 - slot;
            }
            Ok(())
        })
    }

    /// How to cut up a transfer, unless it is better left to the driver.
    fn chunk_bytes(&self, bytes: usize, pieces: &[&[u8]]) -> Option<usize> {
        let (slot, staging) = (self.backend().device().staging_bytes, &self.context.staging);
        let is_staged = bytes >= 2 * slot && !pieces.iter().all(|piece| staging.is_pinned(piece));
        // Half a slot gives more threads a share of a short transfer.
        is_staged.then_some(if bytes < 16 * slot { slot / 2 } else { slot })
    }

    /// Runs `work` on several threads, each with a lane and a way to get the next of about `count`
    /// chunks. Then waits for the stream.
    fn in_lanes<B>(
        &self,
        count: usize,
        chunks: impl Iterator<Item = Chunk<B>> + Send,
        work: impl Fn(&mut Lane, &dyn Fn() -> Option<Chunk<B>>) -> Result<()> + Sync,
    ) -> Result<()> {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| thread::available_parallelism().map_or(1, NonZero::get));
        let (chunks, outcome) = (Mutex::new(chunks), Mutex::new(Ok(())));
        let run = |lane: &mut Lane| {
            if let Err(error) = work(lane, &|| lock(&chunks).next()) {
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
        let drained = self.drain();
        self.context.staging.give_back(lanes);
        lock(&outcome).clone().and(drained)
    }
}

/// Gives each piece that is not empty its device address, from `start` on.
fn placed<B: AsRef<[u8]>>(
    pieces: impl Iterator<Item = B>,
    start: u64,
) -> impl Iterator<Item = Chunk<B>> {
    pieces.filter(|piece| !piece.as_ref().is_empty()).scan(start, |next, piece| {
        let address = std::mem::replace(next, *next + piece.as_ref().len() as u64);
        Some((piece, address))
    })
}
