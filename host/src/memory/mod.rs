//! Typed memory: buffers on the device, and pinned arrays on the host.

#[macro_use]
mod view;
mod buffer;
mod host;
mod pinned;

pub use buffer::Buffer;
pub(crate) use host::{bytes, bytes_mut, zeroed_vec};
pub use pinned::Pinned;
pub use view::{View, ViewMut};

pub use crate::runtime::{Data, DataMut};
