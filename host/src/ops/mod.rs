//! The operations: a builder for each, and the one path by which all are checked and queued.

#[macro_use]
mod request;
mod argsort;
mod fields;
mod functions;
mod gather;
mod reduce;
mod scan;
mod search;
mod select;
mod sort;
mod submit;
mod table;
mod top_k;

pub use argsort::Argsort;
pub use fields::Field;
pub use functions::{SortBy, Transform};
pub use gather::{Gather, Scatter};
pub use reduce::{IsSorted, Total};
pub(crate) use request::{Beside, Parts, Request};
pub use scan::Scan;
pub use search::LowerBound;
pub use select::{Partition, RunLengthEncode, Select};
pub use sort::Sort;
pub use table::{ArgsortColumns, SortColumns};
pub use top_k::TopK;
