//! `cudarc`'s slices and streams.

use std::sync::Arc;

use ::cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
    result, sys,
};
use bytemuck::Pod;

use crate::driver::Handle;
use crate::runtime::{Access, Loan, Owner};
use crate::{Data, DataMut, Error, Gpu, Result};

fn handle(stream: &CudaStream) -> Handle {
    Handle(stream.cu_stream() as usize)
}

/// The driver cannot tell this from the handle, as a default stream has the same one in every context.
fn context(stream: &CudaStream) -> Handle {
    Handle(stream.context().cu_ctx() as usize)
}

/// Runs `calls`, and restores the thread's current context, which `cudarc` replaces with its own
/// whenever it records or waits for an event, or destroys a stream.
fn keeping_context<T>(calls: impl FnOnce() -> T) -> T {
    let before = result::ctx::get_current();
    let result = calls();
    if let Ok(context) = before
        && result::ctx::get_current() != before
    {
        // SAFETY: the context was current on this thread a moment ago. Null leaves none current.
        unsafe { sys::cuCtxSetCurrent(context.unwrap_or(std::ptr::null_mut())) };
    }
    result
}

/// Holds something of `cudarc`'s, and drops it within [`keeping_context`].
struct KeepsContext<T>(Option<T>);

impl<T> Drop for KeepsContext<T> {
    fn drop(&mut self) {
        keeping_context(|| self.0 = None);
    }
}

/// Borrows a slice of `stream`. `borrow` makes that stream wait for the slice's earlier uses, and
/// returns a guard that records ours when it is dropped.
fn loan<'a, T>(
    stream: &CudaStream,
    len: usize,
    borrow: impl FnOnce() -> (u64, SyncOnDrop<'a>),
) -> Loan<'a> {
    let (address, guard) = keeping_context(borrow);
    let (stream, context) = (handle(stream), Some(context(stream)));
    let _guard = Box::new(KeepsContext(Some(guard)));
    Loan::new::<T>(address, len, Owner::Foreign { stream, context, _guard })
}

macro_rules! readable {
    ($($slice:ty),*) => {$(
        impl<T: Pod> Data<T> for $slice {
            fn lend(&self) -> Loan<'_> {
                let stream = DeviceSlice::stream(self);
                loan::<T>(stream, self.len(), || self.device_ptr(stream))
            }
        }
    )*};
}
readable!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);

macro_rules! writable {
    ($($slice:ty),*) => {$(
        impl<T: Pod> DataMut<T> for $slice {
            fn lend_mut(&mut self) -> Loan<'_> {
                // SAFETY: the slice holds an `Arc` of the stream, which `device_ptr_mut` does not change.
                let stream = unsafe { &*Arc::as_ptr(DeviceSlice::stream(self)) };
                loan::<T>(stream, self.len(), move || self.device_ptr_mut(stream))
            }
        }
    )*};
}
writable!(CudaSlice<T>, CudaViewMut<'_, T>);

impl Gpu {
    /// The same GPU, queuing its work on a `cudarc` stream.
    ///
    /// On the per-thread default stream, each call queues on its own thread's stream, after the calls
    /// that other threads made before.
    ///
    /// ```no_run
    /// # let gpu = gpusort::Gpu::new(0)?;
    /// let stream = cudarc::driver::CudaContext::new(0)?.new_stream()?;
    /// let mut keys = stream.clone_htod(&[2, 1])?;
    /// gpu.on_cudarc_stream(stream)?.sort(&mut keys).run()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_cudarc_stream(&self, stream: Arc<CudaStream>) -> Result<Self> {
        if context(&stream) != self.stream.backend().device().context {
            return Err(Error::WrongDevice { what: "stream" });
        }
        self.on_foreign_stream(
            handle(&stream),
            Access::Shared,
            Arc::new(KeepsContext(Some(stream))),
        )
    }
}
