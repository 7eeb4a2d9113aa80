//! Host memory that the GPU can copy to and from on its own.

use std::marker::PhantomData;
use std::sync::Arc;
use std::{fmt, slice};

use bytemuck::Pod;

use crate::driver::PinnedBlock;
use crate::runtime::{Context, Status, Stream, lock};
use crate::{Error, Event, Gpu, Result};

/// An array in page-locked host memory, for transfers at the full speed of the bus that do not
/// block the host. See [`Buffer::queue_write`](crate::Buffer::queue_write) and
/// [`Buffer::queue_read`](crate::Buffer::queue_read). Any other transfer or sort of its slices skips
/// the staging that ordinary memory needs.
///
/// Reading, writing or dropping it waits for the transfers that are queued on it. CUDA also makes the
/// drop wait for every stream of the device, so keep and reuse pinned arrays beside other work.
pub struct Pinned<T> {
    context: Arc<Context>,
    block: PinnedBlock,
    len: usize,
    last_transfer: Option<Event>,
    element: PhantomData<T>,
}

impl Gpu {
    /// Allocates `len` zeroed elements of pinned host memory.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (mut host, mut keys) = (gpu.pinned::<u32>(3)?, gpu.zeros(3)?);
    /// host.as_mut_slice()?.copy_from_slice(&[3, 1, 2]);
    /// keys.queue_write(&mut host)?;
    /// gpu.sort(&mut keys).run()?;
    /// keys.queue_read(&mut host)?;
    /// assert_eq!(host.as_slice()?, [1, 2, 3]); // the only wait
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn pinned<T: Pod>(&self, len: usize) -> Result<Pinned<T>> {
        let (context, bytes) = (self.stream.context.clone(), len.saturating_mul(size_of::<T>()));
        if isize::try_from(bytes).is_err() {
            return Err(Error::OutOfMemory { bytes });
        }
        let block = context.backend.allocate_pinned(bytes.max(1))?;
        let pinned = Pinned { context, block, len, last_transfer: None, element: PhantomData };
        if !block.host.cast::<T>().is_aligned() {
            let reason = "pinned memory is not aligned enough for them";
            return Err(Error::UnsupportedElement { bytes: size_of::<T>(), reason });
        }
        // SAFETY: the memory is new, and this long.
        unsafe { block.host.write_bytes(0, bytes) };
        let start = block.host as usize;
        lock(&pinned.context.staging.pinned).push(start..start + bytes);
        Ok(pinned)
    }
}

impl<T: Pod> Pinned<T> {
    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Waits for queued transfers, and returns the elements.
    pub fn as_slice(&self) -> Result<&[T]> {
        self.last_transfer.iter().try_for_each(Event::wait)?;
        // SAFETY: the elements are aligned and initialised, and a new transfer needs `&mut self`.
        Ok(unsafe { slice::from_raw_parts(self.block.host.cast(), self.len) })
    }

    /// Waits for queued transfers, and returns the elements for writing.
    pub fn as_mut_slice(&mut self) -> Result<&mut [T]> {
        self.last_transfer.iter().try_for_each(Event::wait)?;
        // SAFETY: as in `as_slice`, and `self` is borrowed exclusively.
        Ok(unsafe { slice::from_raw_parts_mut(self.block.host.cast(), self.len) })
    }

    /// Lets `transfer` queue one copy on `stream`, after all earlier ones. The next access to
    /// the elements takes the errors of `status`.
    pub(super) fn lend_to(
        &mut self,
        stream: &Arc<Stream>,
        status: Arc<Status>,
        transfer: impl FnOnce(*mut u8, usize) -> Result<()>,
    ) -> Result<()> {
        stream.context.check_same(&self.context, "pinned memory")?;
        let done = Event::new(stream, status)?;
        self.last_transfer.iter().try_for_each(|last| last.precede(stream))?;
        transfer(self.block.host, self.len * size_of::<T>())?;
        // Without its event, the only way to keep the host from a running copy is to wait it out.
        self.last_transfer = Some(done.record().inspect_err(|_| _ = stream.synchronize())?);
        Ok(())
    }
}

impl<T> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Pinned").field("len", &self.len).finish_non_exhaustive()
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        lock(&self.context.staging.pinned).retain(|range| range.start != self.block.host as usize);
        // If the wait fails, a copy may still be running, so the memory is leaked.
        if self.last_transfer.iter().try_for_each(Event::synchronize).is_ok() {
            // SAFETY: the last transfer has run.
            unsafe { self.context.backend.free_pinned(self.block) };
        }
    }
}
