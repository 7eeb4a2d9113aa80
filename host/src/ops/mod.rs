//! The builders of the operations on device memory.
//!
//! A builder lends its buffers to a [`Call`](crate::queue::Call), and notes its options. To run, it
//! checks them, and hands the call an [`Operation`](crate::plan::Operation) to plan and queue.

mod argsort;
mod fields;
mod functions;
mod gather;
mod merge;
mod nth;
mod options;
mod preload;
mod reduce;
mod reduce_by_key;
mod scalar;
mod scan;
mod search;
mod select;
mod sort;
mod sort_by;
mod sorted;
mod table;
mod top_k;
mod unique;

pub use argsort::Argsort;
pub use fields::Field;
pub use functions::Transform;
pub use gather::{Gather, Scatter};
pub use merge::{Merge, MergePairs};
pub use nth::Nth;
pub use reduce::{IsSorted, Total};
pub use reduce_by_key::{Aggregate, ReduceByKey};
pub use scan::Scan;
pub use search::{LowerBound, UpperBound};
pub use select::{Partition, RunLengthEncode, Select};
pub use sort::Sort;
pub use sort_by::{ArgsortBy, SortBy};
pub use sorted::{Sorted, SortedWithIndices};
pub use table::{ArgsortColumns, SortColumns};
pub use top_k::TopK;
pub use unique::Unique;
