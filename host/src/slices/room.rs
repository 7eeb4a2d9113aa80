//! The device memory of a sort of host memory, and one trip through it.

use super::job::{Job, Parts};
use crate::ops::{self, Beside, Request};
use crate::plan::ALIGNMENT;
use crate::runtime::{Loan, Memory, Owner, lock};
use crate::{Error, Gpu, Result};

/// A stream keeps a room of up to this size, as allocating one would cost more than its sort.
const KEPT_BYTES: usize = 64 << 20;

/// How often a copy back is tried, as the caller's slices then hold neither the old nor the new.
const ATTEMPTS: usize = 4;

/// The most that a room takes in one trip.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub keys: usize,
    /// If there are segments.
    pub offsets: usize,
    /// Whether a trip may have fewer keys, and so be part of a longer span.
    pub is_chunk: bool,
}

/// The keys and the values of a chunk, each in pieces that lie one after another on the device.
pub(super) type Pieces<'a> = [Vec<&'a [u8]>; 2];

/// What one trip sorts.
#[derive(Clone, Copy)]
pub(super) enum Load {
    /// Whole spans of the job.
    Spans,
    /// Part of a span. An argsort's indices come along as values.
    Chunk,
}

impl Capacity {
    /// Whether a trip may leave the end of the room unwritten, and so must say how long it is.
    fn may_be_short(self) -> bool {
        self.is_chunk || self.offsets > 0
    }

    /// Where the length, the offsets, the keys, the values and the scratch start.
    fn starts(self, job: &Job) -> [usize; 5] {
        let [keys, values] = job.widths().map(|width| width * self.keys);
        let mut end = 0;
        [8, 4 * self.offsets, keys, values, 0].map(|bytes| {
            let start = end;
            end += usize::next_multiple_of(bytes, ALIGNMENT as usize);
            start
        })
    }

    /// The device sort of a load, in a room at `base` that has `scratch` bytes for that.
    fn request<'a>(self, job: &Job<'a>, load: Load, base: u64, scratch: usize) -> Request<'a> {
        let [len, offsets, keys, values, rest] = self.starts(job).map(|start| base + start as u64);
        let loan = |address, len, element_bytes| Loan {
            address,
            len,
            element_bytes,
            alignment: 1,
            owner: Owner::Raw,
        };
        let (parts, count) = match (load, job.parts) {
            (Load::Chunk, _) | (_, Parts::Whole) => (ops::Parts::Whole, self.keys),
            (_, Parts::Rows(width)) => (ops::Parts::Rows { width }, self.keys / width * width),
            _ => (ops::Parts::Segments { offsets: loan(offsets, self.offsets, 4) }, self.keys),
        };
        let values = loan(values, count, job.value_bytes);
        Request {
            gpu: job.gpu,
            keys: loan(keys, count, job.ordering.key_bytes),
            ordering: job.ordering.clone(),
            beside: if job.is_argsort && matches!(load, Load::Spans) {
                Beside::Indices(values)
            } else {
                Beside::Values(values)
            },
            parts,
            algorithm: job.algorithm.unwrap_or_default(),
            len: self.may_be_short().then(|| loan(len, 1, 8)),
            scratch: Some(loan(rest, scratch, 1)),
        }
    }

    /// The kinds of load that there may be.
    fn loads(self) -> impl Iterator<Item = Load> {
        [Load::Spans].into_iter().chain(self.is_chunk.then_some(Load::Chunk))
    }

    /// The size of such a room.
    pub fn bytes(self, job: &Job) -> Result<usize> {
        let scratch = |most: usize, load| {
            Ok(most.max(self.request(job, load, ALIGNMENT, 0).scratch_bytes()?))
        };
        Ok(self.starts(job)[4] + self.loads().try_fold(0, scratch)?)
    }
}

/// One allocation for everything.
pub(super) struct Room<'a> {
    pub capacity: Capacity,
    gpu: &'a Gpu,
    /// Present until the drop.
    memory: Option<Memory>,
}

impl<'a> Room<'a> {
    /// Allocates it, and loads the kernels.
    pub fn new(job: &Job<'a>, capacity: Capacity) -> Result<Self> {
        let (gpu, bytes) = (job.gpu, capacity.bytes(job)?);
        let fits =
            |kept: &Memory| (bytes..=job.limit.unwrap_or(usize::MAX)).contains(&kept.bytes());
        let kept = lock(&gpu.scratch.host_sort_buffer).take().filter(fits);
        let memory = kept.map_or_else(|| Memory::new(&gpu.stream, bytes), Ok)?;
        let room = Self { capacity, gpu, memory: Some(memory) };
        if capacity.is_chunk {
            capacity.loads().try_for_each(|load| {
                room.request(job, load).submit(|operation| operation.reserve())
            })?;
        }
        Ok(room)
    }

    fn memory(&self) -> &Memory {
        self.memory.as_ref().expect("it is not dropped yet")
    }

    fn request(&self, job: &Job<'a>, load: Load) -> Request<'a> {
        let scratch = self.memory().bytes() - self.capacity.starts(job)[4];
        self.capacity.request(job, load, self.memory().address(), scratch)
    }

    fn addresses(&self, job: &Job) -> [u64; 5] {
        self.capacity.starts(job).map(|start| self.memory().address() + start as u64)
    }

    /// Sends whole spans, at most the capacity, and waits for their sort. The offsets of segments
    /// are padded to the capacity.
    pub fn sort_spans(
        &self,
        job: &Job<'a>,
        offsets: &[u32],
        [keys, values]: [&[u8]; 2],
    ) -> Result<()> {
        let (stream, [_, to_offsets, to_keys, to_values, _]) =
            (&self.gpu.stream, self.addresses(job));
        let len = keys.len() / job.ordering.key_bytes;
        assert!(len <= self.capacity.keys && offsets.len() == self.capacity.offsets);
        // SAFETY: each part of the room is large enough, and only this stream touches it.
        unsafe {
            if !offsets.is_empty() {
                stream.upload(bytemuck::cast_slice(offsets), to_offsets)?;
            }
            stream.upload(keys, to_keys)?;
            if job.value_bytes > 0 && !job.is_argsort {
                stream.upload(values, to_values)?;
            }
        }
        self.queue_sort(job, Load::Spans, len).and(stream.synchronize())
    }

    /// Like [`fetch`](Self::fetch), while it sends the pieces of another chunk, at most the capacity.
    pub fn exchange(&self, job: &Job, outputs: [&mut [u8]; 2], chunk: Pieces) -> Result<()> {
        let [_, _, keys, values, _] = self.addresses(job);
        let bytes: usize = chunk[0].iter().map(|piece| piece.len()).sum();
        assert!(bytes <= self.capacity.keys * job.ordering.key_bytes);
        for ((address, old), new) in [keys, values].into_iter().zip(outputs).zip(chunk) {
            // SAFETY: as in `sort_spans`.
            unsafe { self.gpu.stream.exchange(address, old, new)? };
        }
        Ok(())
    }

    /// Queues the sort of the `len` keys last sent. The stream must be drained before the drop.
    pub fn queue_sort(&self, job: &Job<'a>, load: Load, len: usize) -> Result<()> {
        let (stream, [to_len, ..]) = (&self.gpu.stream, self.addresses(job));
        if self.capacity.may_be_short() {
            // SAFETY: as in `sort_spans`.
            unsafe { stream.upload(&(len as u64).to_le_bytes(), to_len)? };
        }
        self.request(job, load).submit(|operation| operation.run())
    }

    /// Copies the sorted keys and values to slices of at most their length.
    pub fn fetch(&self, job: &Job, outputs: [&mut [u8]; 2]) -> Result<()> {
        let [_, _, keys, values, _] = self.addresses(job);
        for (from, to) in [keys, values].into_iter().zip(outputs).filter(|(_, to)| !to.is_empty()) {
            // SAFETY: as in `sort_spans`.
            let mut attempt = || unsafe { self.gpu.stream.download(from, to) };
            (1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))?;
        }
        Ok(())
    }

    /// Like [`fetch`](Self::fetch), over the only copy in host memory.
    pub fn fetch_over_input(&self, job: &Job, outputs: [&mut [u8]; 2]) -> Result<()> {
        self.fetch(job, outputs).map_err(|cause| match job.is_argsort {
            true => cause,
            false => Error::DataLost { cause: Box::new(cause) },
        })
    }
}

impl Drop for Room<'_> {
    fn drop(&mut self) {
        // Every use of it has waited for the stream.
        if let Some(memory) = self.memory.take().filter(|memory| memory.bytes() <= KEPT_BYTES) {
            *lock(&self.gpu.scratch.host_sort_buffer) = Some(memory);
        }
    }
}
