//! Memory on the device, and pinned memory on the host.

#[macro_use]
mod view;
mod allocation;
mod buffer;
mod exchange;
mod host;
mod loan;
mod pinned;
mod staging;
mod transfer;

pub(crate) use allocation::{Allocation, Memory};
pub use buffer::Buffer;
pub(crate) use host::{bytes, bytes_mut, zeroed_vec};
pub use loan::{Data, DataMut};
pub(crate) use loan::{Home, Loan};
pub use pinned::Pinned;
pub(crate) use staging::Staging;
pub use view::{View, ViewMut};
