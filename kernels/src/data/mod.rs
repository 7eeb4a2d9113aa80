//! The caller's data, as kernels and the host both see it.

#[macro_use]
pub mod word;
mod arrays;
mod faults;
mod order;
mod spans;

pub use arrays::{Columns, Flags, Integers, Len, Transfer};
pub use faults::{Fault, Faults};
pub use order::{Encoding, Order, digit};
pub use spans::{MAX_LEN, Rows, Span, Spans};
pub use word::{Bare, Payload, Word};
