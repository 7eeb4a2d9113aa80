//! `cudarc`'s slices and streams.

use std::sync::Arc;

use ::cudarc::driver::{
    CudaSlice, CudaStream, CudaView, CudaViewMut, DevicePtr, DevicePtrMut, DeviceSlice, SyncOnDrop,
};
use bytemuck::Pod;

use crate::driver::Handle;
use crate::memory::{Home, Loan};
use crate::stream::Access;
use crate::{Data, DataMut, Error, Gpu, Result};

fn handle(stream: &CudaStream) -> Handle {
    Handle(stream.cu_stream() as usize)
}

/// A stream's handle does not tell this, as all contexts share that of the default stream.
fn context(stream: &CudaStream) -> Handle {
    Handle(stream.context().cu_ctx() as usize)
}

/// `cudarc` orders the memory on `stream`, and notes the use when the guard drops.
fn loan<'a, T>(
    stream: &CudaStream,
    len: usize,
    (address, guard): (u64, SyncOnDrop<'a>),
) -> Loan<'a> {
    let (stream, context) = (handle(stream), Some(context(stream)));
    Loan::new::<T>(address, len, Home::Foreign { stream, context, _guard: Box::new(guard) })
}

macro_rules! readable {
    ($($slice:ty),*) => {$(
        impl<T: Pod> Data<T> for $slice {
            fn lend(&self) -> Loan<'_> {
                let stream = DeviceSlice::stream(self);
                loan::<T>(stream, self.len(), self.device_ptr(stream))
            }
        }
    )*};
}
readable!(CudaSlice<T>, CudaView<'_, T>, CudaViewMut<'_, T>);

macro_rules! writable {
    ($($slice:ty),*) => {$(
        impl<T: Pod> DataMut<T> for $slice {
            fn lend_mut(&mut self) -> Loan<'_> {
                // SAFETY: the slice holds an `Arc` of the stream, which `device_ptr_mut` leaves be.
                let stream = unsafe { &*Arc::as_ptr(DeviceSlice::stream(self)) };
                loan::<T>(stream, self.len(), self.device_ptr_mut(stream))
            }
        }
    )*};
}
writable!(CudaSlice<T>, CudaViewMut<'_, T>);

impl Gpu {
    /// The same GPU, queuing its work on a `cudarc` stream.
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
        self.on_foreign_stream(handle(&stream), Access::Shared, stream)
    }
}
