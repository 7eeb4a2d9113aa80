//! Streams, memory and modules, on top of a [`Backend`](crate::driver::Backend). Nothing here knows
//! of [`Gpu`](crate::Gpu) or of any operation.
//!
//! Each file uses only those before it: `staging` and `status_pool`, `context`, `owned`, `status`
//! and `thread_order`, `stream`, `allocation` and `transfer`, `loan` and `exchange`, `queue`.

mod allocation;
mod context;
mod exchange;
mod loan;
mod owned;
mod queue;
mod staging;
mod status;
mod status_pool;
mod stream;
mod thread_order;
mod transfer;

pub(crate) use allocation::{Allocation, Memory};
pub(crate) use context::Context;
pub use loan::{Data, DataMut};
pub(crate) use loan::{Loan, Owner};
pub(crate) use owned::Owned;
pub(crate) use queue::{Queue, Recording, Resources, Scratch};
pub(crate) use status::{Caller, Status};
pub(crate) use stream::{Access, KeepAlive, Stream};

pub(crate) use crate::lock::lock;
