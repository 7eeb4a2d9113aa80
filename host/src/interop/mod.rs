//! Memory and streams that other code owns.

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
mod raw;

pub use raw::RawSlice;

use crate::driver::Handle;
use crate::stream::{Access, KeepAlive, Stream};
use crate::{Error, Gpu, Result};

/// `CU_STREAM_PER_THREAD`, which names another stream on each thread.
const PER_THREAD_STREAM: Handle = Handle(2);

impl Gpu {
    /// The same GPU, on a stream that stays live as long as `owner`.
    fn on_foreign_stream(&self, handle: Handle, access: Access, owner: KeepAlive) -> Result<Self> {
        if handle == PER_THREAD_STREAM {
            let message =
                "a `Gpu` can move between threads, and so needs a stream that does".into();
            return Err(Error::Driver { call: "using the per-thread default stream", message });
        }
        if !self.stream.backend().owns_stream(handle) {
            return Err(Error::WrongDevice { what: "stream" });
        }
        Ok(self.on(Stream::wrap(&self.stream.context, handle, access, owner)?))
    }
}
