//! Raw pointers and streams.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::sync::Arc;

use bytemuck::Pod;

use crate::driver::Handle;
use crate::runtime::{Access, Loan, Owner};
use crate::{Data, DataMut, Gpu, Result};

/// Device memory at a raw address, as an argument for any operation.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let buffer = gpu.upload(&[3u32, 1, 2])?;
/// // SAFETY: the memory outlives the sort, and only this stream touches it.
/// let mut keys = unsafe { gpusort::RawSlice::<u32>::new(buffer.address(), 3) };
/// gpu.sort(&mut keys).run()?;
/// assert_eq!(buffer.to_vec()?, [1, 2, 3]);
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Debug)]
pub struct RawSlice<T> {
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Pod> RawSlice<T> {
    /// The `len` elements at `address`. An operation refuses a null or misaligned address, and
    /// arguments that overlap.
    ///
    /// # Safety
    /// The memory must be valid on the GPU that it is used with, until all work that was given it
    /// has run, replays of graphs included. In that time only that stream may write it, or read it
    /// if it is written.
    pub unsafe fn new(address: u64, len: usize) -> Self {
        Self { address, len, element: PhantomData }
    }
}

impl<T: Pod> Data<T> for RawSlice<T> {
    fn lend(&self) -> Loan<'_> {
        Loan::new::<T>(self.address, self.len, Owner::Raw)
    }
}

impl<T: Pod> DataMut<T> for RawSlice<T> {
    fn lend_mut(&mut self) -> Loan<'_> {
        Self::lend(self)
    }
}

impl Gpu {
    /// The same GPU, queuing its work on `stream`: a `CUstream` or `cudaStream_t` of the device's
    /// primary context. Null is the legacy default stream. With `CU_STREAM_PER_THREAD`, each call
    /// queues on its thread's default stream, after the calls that other threads made before.
    ///
    /// This is also the way into a capture that other code begins. Scratch cannot grow meanwhile, so
    /// supply it, or call `reserve` on each sort first. Scratch that such a graph uses is kept
    /// until the returned `Gpu`, its clones and its buffers are all dropped.
    ///
    /// # Safety
    /// The stream must be live whenever one of those is used or dropped. A graph that other code
    /// captures from it must not be launched after all are dropped, or after its arguments are freed,
    /// or at the same time as other work of this `Gpu` if both use its scratch.
    pub unsafe fn on_raw_stream(&self, stream: *mut c_void) -> Result<Self> {
        self.on_foreign_stream(Handle(stream as usize), Access::Raw, Arc::new(()))
    }

    /// The `CUstream` on which this `Gpu` queues its work, for use by other CUDA code.
    pub fn raw_stream(&self) -> *mut c_void {
        self.stream.handle.0 as *mut c_void
    }
}
