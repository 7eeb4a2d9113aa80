//! A stable merge sort by a user's comparator, like CUB's `DeviceMergeSort` but with up to eight
//! runs to a merge.
//!
//! [`merge::Merge`] first sorts each tile. Every later pass merges runs in one of three ways: by
//! [`place::Place`] alone, or by [`search::Search`] or [`partition::Partition`] and then `Merge`.
//! If the comparator fails, [`recover::Recover`] restores a permutation of the input.
//!
//! A comparator that panics ends its thread on a GPU. So these kernels stay in bounds, and finish,
//! whichever of their threads are missing.

mod comparator;
pub mod merge;
pub mod partition;
pub mod pass;
pub mod place;
pub mod recover;
pub mod search;

pub use comparator::{Comparator, Comparison, Holder, Holding};
