//! Replaces device memory while it is read back, so that the bus moves data in both directions at once.
//!
//! A [`Lane`] gives one of its slots to each direction. It sends a chunk's new bytes as soon as the
//! old ones have arrived, so the device needs no second copy.

use std::collections::VecDeque;

use super::owned::Owned;
use super::staging::Lane;
use super::stream::Stream;
use super::transfer::{Chunk, aligned_chunks};
use crate::Result;
use crate::driver::Command;

impl Stream {
    /// Fills `old` from the device memory at `address`, and copies the pieces of `new` there, one
    /// after another. No copy outlasts the call, even if it fails.
    ///
    /// # Safety
    /// As for [`upload`](Self::upload).
    pub unsafe fn exchange(&self, address: u64, old: &mut [u8], new: Vec<&[u8]>) -> Result<()> {
        let bytes = old.len().max(new.iter().map(|piece| piece.len()).sum());
        if bytes == 0 {
            return Ok(());
        }
        let (backend, chunk_bytes) = (self.backend(), self.chunk_bytes(bytes));
        let (mut old, mut new) = (aligned_chunks(old, chunk_bytes), VecDeque::from(new));
        let mut done = 0;
        let chunks = std::iter::from_fn(|| {
            let (start, old) = (done, old.next().unwrap_or_default());
            let len = if old.is_empty() { chunk_bytes.min(bytes - done) } else { old.len() };
            done += len;
            (len > 0).then(|| ((old, take_front(&mut new, len)), address + start as u64))
        });

        // Copies on one stream do not overlap, so the downloads get a stream of their own.
        let back = Owned::stream(&self.context)?;
        let swap = |stream, lane: &Lane, ((old, new), address): Chunk<(&mut [u8], Vec<&[u8]>)>| {
            let [(up, sent), (down, received)] = [0, 1].map(|i| (lane.slot(i), lane.events[i]));
            // SAFETY: each side of the chunk fits a slot, and each copy follows a wait for the last
            // one that touched the same memory.
            unsafe {
                if !old.is_empty() {
                    let download = Command::Download { to: down, from: address, bytes: old.len() };
                    backend.queue(back.handle, download)?;
                    backend.queue(back.handle, Command::Record(received))?;
                }
                backend.wait_for_event(sent)?;
                let bytes = new.iter().fold(0, |filled, piece| {
                    up.add(filled).copy_from_nonoverlapping(piece.as_ptr(), piece.len());
                    filled + piece.len()
                });
                backend.wait_for_event(received)?;
                if bytes > 0 {
                    backend.queue(stream, Command::Upload { to: address, from: up, bytes })?;
                    backend.queue(stream, Command::Record(sent))?;
                }
                old.as_mut_ptr().copy_from_nonoverlapping(down, old.len());
            }
            Ok(())
        };
        self.in_lanes(bytes / chunk_bytes, chunks, |stream, lane, next| {
            let swapped = std::iter::from_fn(next).try_for_each(|chunk| swap(stream, lane, chunk));
            swapped.and(backend.wait_for_stream(back.handle))
        })
    }
}

/// Removes the first `bytes` of `pieces`, or all if there are fewer.
fn take_front<'a>(pieces: &mut VecDeque<&'a [u8]>, mut bytes: usize) -> Vec<&'a [u8]> {
    let mut taken = Vec::new();
    while let Some(piece) = pieces.pop_front() {
        if piece.len() > bytes {
            taken.push(&piece[..bytes]);
            pieces.push_front(&piece[bytes..]);
            break;
        }
        taken.push(piece);
        bytes -= piece.len();
    }
    taken
}
