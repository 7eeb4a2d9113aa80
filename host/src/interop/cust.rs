//! `cust`'s buffers and streams.

use std::sync::Arc;

use ::cust::memory::{DeviceBuffer, DeviceCopy};
use bytemuck::Pod;

use crate::driver::Handle;
use crate::runtime::{Access, Loan, Owner};
use crate::{Data, DataMut, Gpu, Result};

/// `cust` copies on the legacy default stream, which every blocking stream is ordered with.
const LEGACY_STREAM: Handle = Handle(0);

// `DeviceSlice` is left out: it is `Copy` and has no lifetime, so a borrow of it proves nothing.
impl<T: Pod + DeviceCopy> Data<T> for DeviceBuffer<T> {
    fn lend(&self) -> Loan<'_> {
        let owner = Owner::Foreign { stream: LEGACY_STREAM, context: None, _guard: Box::new(()) };
        Loan::new::<T>(self.as_device_ptr().as_raw(), self.len(), owner)
    }
}

impl<T: Pod + DeviceCopy> DataMut<T> for DeviceBuffer<T> {
    fn lend_mut(&mut self) -> Loan<'_> {
        Data::<T>::lend(&*self)
    }
}

impl Gpu {
    /// The same GPU, queuing its work on a `cust` stream.
    ///
    /// ```no_run
    /// # let gpu = gpusort::Gpu::new(0)?;
    /// use cust::prelude::*;
    ///
    /// let _context = cust::quick_init()?;
    /// let stream = Stream::new(StreamFlags::DEFAULT, None)?;
    /// let mut keys = DeviceBuffer::from_slice(&[2, 1])?;
    /// gpu.on_cust_stream(stream.into())?.sort(&mut keys).run()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn on_cust_stream(&self, stream: Arc<::cust::stream::Stream>) -> Result<Self> {
        self.on_foreign_stream(Handle(stream.as_inner() as usize), Access::Shared, stream)
    }
}
