//! A stable merge sort by a user's comparator, like CUB's `DeviceMergeSort` but with up to eight
//! runs to a merge.
//!
//! [`merge::Merge`] first sorts each tile. A later pass over a short input is one launch of
//! [`place::Place`]. Over a longer input, [`search::Search`] or [`partition::Partition`] first finds
//! each output tile's *cuts*: the index in every run at which the tile begins, as Merge Path does for
//! two runs. `Merge` then merges each tile from its cuts.
//! If the comparator fails, [`recover::Recover`] restores a permutation of the input.
//!
//! A comparator that panics ends its thread on a GPU. These kernels must therefore stay in bounds
//! and finish even if any of their threads has exited.

mod comparator;
pub mod merge;
pub mod partition;
pub mod pass;
pub mod place;
pub mod recover;
pub mod search;

pub use comparator::{Comparator, Comparison, Holder, Holding};
