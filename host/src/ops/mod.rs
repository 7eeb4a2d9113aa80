//! The builders of the operations on device memory.
//!
//! A builder lends its buffers to a [`Call`](crate::queue::Call), and notes its options. To run, it
//! checks them, and hands the call an [`Operation`](crate::plan::Operation) to plan and queue.

mod argsort;
mod fields;
mod functions;
mod gather;
mod options;
mod reduce;
mod scalar;
mod scan;
mod search;
mod select;
mod sort;
mod sorted;
mod table;
mod top_k;

pub use argsort::Argsort;
pub use fields::Field;
pub use functions::{SortBy, Transform};
pub use gather::{Gather, Scatter};
pub use reduce::{IsSorted, Total};
pub use scan::Scan;
pub use search::LowerBound;
pub use select::{Partition, RunLengthEncode, Select};
pub use sort::Sort;
pub use sorted::{Sorted, SortedWithIndices};
pub use table::{ArgsortColumns, SortColumns};
pub use top_k::TopK;
