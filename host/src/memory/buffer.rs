//! Device memory that we own.

use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use super::pinned::Pinned;
use super::view::{View, ViewMut};
use crate::driver::Command;
use crate::runtime::{Allocation, Data, DataMut, Loan, Memory};
use crate::{Error, Gpu, Result};

/// An array in device memory.
///
/// A borrow of a buffer ends when an operation is queued, not when it has run. So a buffer belongs
/// to one stream, which keeps all work on it in order, and moves to another only by
/// [`hand_to`](Self::hand_to).
///
/// Dropping it frees the memory after the work that is on that stream. The host waits for the stream
/// only if the buffer has more than 64 MiB, or the device has no memory pools.
pub struct Buffer<T> {
    allocation: Arc<Allocation>,
    len: usize,
    element: PhantomData<T>,
}

impl Gpu {
    /// Copies a slice to a new buffer.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.upload(&[[1u8, 2], [3, 4]])?.to_vec()?, [[1, 2], [3, 4]]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn upload<T: Pod>(&self, elements: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::unwritten(self, elements.len())?;
        buffer.write(elements)?;
        Ok(buffer)
    }

    /// A new buffer of `len` zeroed elements.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.zeros::<f32>(2)?.to_vec()?, [0.0, 0.0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::unwritten(self, len)?;
        let (to, bytes) = (buffer.address(), buffer.allocation.memory.bytes());
        if bytes > 0 {
            // SAFETY: the memory is new, and of this stream.
            unsafe { self.stream.queue(Command::Zero { to, bytes })? };
        }
        Ok(buffer)
    }

    /// A new buffer for an operation that writes all of it. In a capture it is zeroed, as the graph
    /// may never be replayed.
    pub(crate) fn for_result<T: Pod>(&self, len: usize) -> Result<Buffer<T>> {
        if self.recording.is_some() { self.zeros(len) } else { Buffer::unwritten(self, len) }
    }
}

impl<T: Pod> Buffer<T> {
    /// A buffer that holds whatever the memory did. It must be written before a user sees it.
    pub(crate) fn unwritten(gpu: &Gpu, len: usize) -> Result<Self> {
        let memory = Memory::new(&gpu.stream, len.saturating_mul(size_of::<T>()))?;
        let allocation = Arc::new(Allocation::new(memory, gpu.status()?));
        Ok(Self { allocation, len, element: PhantomData })
    }

    /// Forgets all but the first `len` elements.
    pub(crate) fn truncated(self, len: usize) -> Self {
        Self { len: self.len.min(len), ..self }
    }

    fn whole(&self) -> View<'_, T> {
        View::of(&self.allocation, self.len)
    }

    /// Moves the buffer to the stream of `gpu`, which must be on the same device. Later work there
    /// waits for what is now queued on the old stream; the host does not wait.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (other, mut keys) = (gpu.new_stream()?, gpu.upload(&[2, 1])?);
    /// assert!(other.sort(&mut keys).run().is_err());
    /// keys.hand_to(&other)?;
    /// other.sort(&mut keys).run()?;
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn hand_to(&mut self, gpu: &Gpu) -> Result<()> {
        gpu.stream.context.check_same(&self.allocation.memory.stream().context, "buffer")?;
        let in_graph =
            Error::Capture { reason: "a buffer cannot change streams while a graph uses it" };
        let allocation = Arc::get_mut(&mut self.allocation).ok_or(in_graph)?;
        allocation.hand_to(&gpu.stream, gpu.status()?)
    }
}

readable!(Buffer);
writable!(Buffer);
