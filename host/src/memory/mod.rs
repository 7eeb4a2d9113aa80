//! Memory on the device, and pinned memory on the host.

#[macro_use]
mod view;
mod allocation;
mod buffer;
mod loan;
mod pinned;

pub(crate) use allocation::{Allocation, Memory};
pub use buffer::Buffer;
pub use loan::{Data, DataMut};
pub(crate) use loan::{Home, Loan};
pub use pinned::Pinned;
pub use view::{View, ViewMut};
