//! The device memory of a sort of host memory, and the copies to and from it.

use std::ops::Range;

use super::capacity::Sizer;
use super::layout::{Capacity, Layout};
use super::slices::Slices;
use crate::plan::{MergeRuns, Placement, Plan};
use crate::runtime::{Memory, lock};
use crate::{Error, Gpu, Result};

/// A stream keeps a workspace of up to this size, because allocating one would cost more than its sort.
const KEPT_BYTES: usize = 64 << 20;

/// How often a download is tried. One that fails midway leaves neither the input nor the result.
const ATTEMPTS: usize = 4;

/// One allocation that holds a batch and its scratch. Only its stream touches it.
pub(super) struct Workspace<'a> {
    gpu: &'a Gpu,
    layout: Layout<'a>,
    /// Present until the drop.
    memory: Option<Memory>,
}

impl<'a> Workspace<'a> {
    /// A workspace of the `wanted` capacity, or a smaller one if the device has too little free memory.
    /// The wanted one must be within the caller's `limit`.
    pub fn new(sizer: Sizer<'a, '_>, wanted: Capacity, limit: usize) -> Result<Self> {
        let Sizer { gpu, description, .. } = sizer;
        let kept = lock(&gpu.scratch.host_sort_buffer).take().filter(|kept| kept.bytes() <= limit);
        let layout =
            Layout::new(gpu, description, wanted, kept.as_ref().map_or(0, Memory::address))?;
        // A short sort fits the memory that the last one kept. It plans once, and asks the driver nothing.
        if let Some(memory) = kept.filter(|kept| layout.bytes <= kept.bytes()) {
            return Ok(Self { gpu, layout, memory: Some(memory) });
        }
        let (capacity, memory) = Self::allocate(sizer, layout)?;
        let layout = Layout::new(gpu, description, capacity, memory.address())?;
        Ok(Self { gpu, layout, memory: Some(memory) })
    }

    fn allocate(sizer: Sizer<'a, '_>, mut wanted: Layout<'a>) -> Result<(Capacity, Memory)> {
        loop {
            let layout = sizer.fit_device(wanted)?;
            match Memory::new(&sizer.gpu.stream, layout.bytes) {
                // Another thread or process has taken the memory since it was counted.
                Err(error @ Error::OutOfMemory { .. }) => {
                    wanted = sizer.fit(layout.bytes / 2)?;
                    if wanted.bytes >= layout.bytes {
                        return Err(error);
                    }
                }
                memory => return Ok((layout.capacity, memory?)),
            }
        }
    }

    pub fn capacity(&self) -> Capacity {
        self.layout.capacity
    }

    /// Uploads a batch of whole spans, and waits for its sort. The `offsets` of segments must fill the
    /// capacity. An argsort's indices are not uploaded.
    pub fn sort_batch(&self, batch: &Slices, offsets: &[u8], is_argsort: bool) -> Result<()> {
        let (stream, layout) = (&self.gpu.stream, &self.layout);
        assert!(batch.len() <= layout.capacity.keys && offsets.len() == layout.offsets.bytes());
        let inputs = batch.iter().map(|slice| slice.bytes()).zip(&layout.columns);
        let inputs = inputs.take(if is_argsort { 1 } else { usize::MAX });
        for (from, to) in
            inputs.chain([(offsets, &layout.offsets)]).filter(|(from, _)| !from.is_empty())
        {
            // SAFETY: the array is large enough, and only this stream touches it.
            unsafe { stream.upload(from, to.start.address())? };
        }
        self.queue_sort(&layout.batch_sort, batch.len()).and(self.wait())
    }

    /// Downloads the last chunk to `output`, and meanwhile uploads the `pieces` of `input` end to end.
    pub fn exchange(
        &self,
        mut output: Slices,
        input: &Slices,
        pieces: &[Range<usize>],
    ) -> Result<()> {
        let len: usize = pieces.iter().map(Range::len).sum();
        assert!(len.max(output.len()) <= self.layout.capacity.keys);
        for ((array, old), new) in
            self.layout.columns.iter().zip(output.iter_mut()).zip(input.iter())
        {
            let new = pieces.iter().map(|piece| new.bytes_in(piece)).collect();
            // SAFETY: as in `sort_batch`.
            unsafe { self.gpu.stream.exchange(array.start.address(), old.output(), new)? };
        }
        Ok(())
    }

    /// Queues the sort of the chunk of `len` keys that was last uploaded.
    pub fn queue_chunk_sort(&self, len: usize) -> Result<()> {
        let plan = self.layout.chunk_sort.as_ref().expect("a span is longer than the capacity");
        self.queue_sort(plan, len)
    }

    /// Like [`queue_chunk_sort`](Self::queue_chunk_sort), for a chunk of sorted runs of these `lengths`.
    /// A few runs are merged, if the sort's scratch is enough for that.
    pub fn queue_chunk_merge(&self, lengths: &[usize]) -> Result<()> {
        let Layout { chunk, scratch, .. } = &self.layout;
        let plan = |merge| self.gpu.plan(&merge, Placement::Packed(scratch.start.address()));
        match MergeRuns::new(chunk, lengths).map(plan).transpose()? {
            // SAFETY: as in `queue_sort`.
            Some(plan) if plan.scratch_bytes() <= scratch.len => unsafe {
                self.gpu.run_plan(&plan)
            },
            _ => self.queue_chunk_sort(lengths.iter().sum()),
        }
    }

    fn queue_sort(&self, plan: &Plan, len: usize) -> Result<()> {
        // SAFETY: the plan was made for this allocation, and only this stream touches that.
        unsafe {
            if let Some(array) = self.layout.len {
                self.gpu.stream.upload(&(len as u64).to_le_bytes(), array.start.address())?;
            }
            self.gpu.run_plan(plan)
        }
    }

    pub fn wait(&self) -> Result<()> {
        self.gpu.stream.synchronize()
    }

    /// Copies the sorted batch or chunk to those slices that are writable.
    pub fn download(&self, mut output: Slices) -> Result<()> {
        assert!(output.len() <= self.layout.capacity.keys);
        let outputs = self.layout.columns.iter().zip(output.iter_mut().map(|slice| slice.output()));
        for (from, to) in outputs.filter(|(_, to)| !to.is_empty()) {
            // SAFETY: as in `sort_batch`.
            let mut attempt = || unsafe { self.gpu.stream.download(from.start.address(), to) };
            (1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))?;
        }
        Ok(())
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take().filter(|memory| memory.bytes() <= KEPT_BYTES) {
            *lock(&self.gpu.scratch.host_sort_buffer) = Some(memory);
        }
    }
}
