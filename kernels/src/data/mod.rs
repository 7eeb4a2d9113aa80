//! The caller's data, as kernels and the host both see it.

#[macro_use]
pub mod word;
mod arrays;
mod canonical;
mod element;
mod faults;
mod order;
mod spans;

pub use arrays::{Flags, Integers, KeyValueArrays, Len, SortArgs};
pub use canonical::Canonical;
pub use element::{Element, MAX_HELD_BYTES};
pub use faults::{Fault, Faults};
pub use order::{Encoding, Order, SortOrder, digit};
pub use spans::{MAX_LEN, Rows, Span, Spans};
pub use word::{AlignedU32, NoValue, Payload, Word};
