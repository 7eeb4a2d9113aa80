//! The planner: a pure function from a checked operation and a device's properties to launches.
//!
//! Nothing here touches a GPU, so a plan is the same for every backend. As in CUB, the code that lays
//! out the scratch also sizes it.
//!
//! `planner` defines [`Plan`] and [`Operation`], and each other file adds the steps of one algorithm.
//! A sort enters at `dispatch`, and goes down through `table`, then `sort`, then `segmented`
//! or `partition`, to `adaptive`, `radix` or `counting`.

mod adaptive;
mod axis;
mod buffers;
mod copy;
mod counting;
mod dispatch;
mod map;
mod merge;
mod merge_path;
mod numeric;
mod pack;
mod partition;
mod permute;
mod planner;
mod radix;
mod ranges;
mod reduce;
mod reduce_by_key;
mod scan;
mod scratch;
mod search;
mod segmented;
mod select;
mod selection;
mod signed_len;
mod sort;
mod step;
mod table;
mod table_order;
#[cfg(test)]
mod tests;
mod unique;

pub(crate) use copy::{CopyArray, CopyByIndex};
pub(crate) use map::{Predicate, Transform};
pub(crate) use merge::MergeSort;
pub(crate) use merge_path::{Merge, MergeColumn, MergeRuns};
pub(crate) use planner::{Operation, Plan, Target};
pub(crate) use reduce::{Reduce, Reduction, Term};
pub(crate) use reduce_by_key::ReduceByKey;
pub(crate) use scan::Scan;
pub(crate) use scratch::{ALIGNMENT, Placement};
pub(crate) use search::LowerBound;
pub(crate) use select::{Select, Selection};
pub(crate) use step::Step;
pub(crate) use unique::Unique;
