//! Sorts of slices in host memory.
//!
//! `builders` fill in a description, and `run` checks it. A short input is sorted by `cpu`. Any other
//! goes through a `workspace` on the device, whose `capacity` follows from the free memory. The spans go
//! there in `batches`, and a span that is longer than the workspace is sorted in chunks by `merge`.

mod batches;
mod builders;
mod capacity;
mod cpu;
mod layout;
mod merge;
mod offsets;
mod progress;
mod run;
mod slices;
mod workspace;

pub use builders::{ArgsortHost, SortHost, SortedHost, sort};
pub use progress::Progress;
