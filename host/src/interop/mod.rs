//! Memory and streams that other code owns.

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
mod raw;

pub use raw::RawSlice;

use crate::driver::Handle;
use crate::runtime::{Access, KeepAlive, Stream};
use crate::{Error, Gpu, Result};

impl Gpu {
    /// The same GPU, on a stream that stays live as long as `owner`.
    fn on_foreign_stream(&self, handle: Handle, access: Access, owner: KeepAlive) -> Result<Self> {
        if !self.stream.backend().owns_stream(handle) {
            return Err(Error::WrongDevice { what: "stream" });
        }
        Ok(self.on(Stream::wrap(&self.stream.context, handle, access, owner)?))
    }
}
