//! Memory on the device, and pinned memory on the host.

#[macro_use]
mod view;
mod allocation;
mod buffer;
mod loan;
mod pinned;
mod staging;
mod transfer;

pub(crate) use allocation::{Allocation, Memory};
pub use buffer::Buffer;
pub use loan::{Data, DataMut};
pub(crate) use loan::{Home, Loan};
pub use pinned::Pinned;
pub(crate) use staging::Staging;
pub use view::{View, ViewMut};

/// The bytes of some elements, even of a type that has none.
fn bytes<T: bytemuck::Pod>(elements: &[T]) -> &[u8] {
    bytemuck::try_cast_slice(elements).unwrap_or_default()
}

pub(crate) fn bytes_mut<T: bytemuck::Pod>(elements: &mut [T]) -> &mut [u8] {
    bytemuck::try_cast_slice_mut(elements).unwrap_or_default()
}
