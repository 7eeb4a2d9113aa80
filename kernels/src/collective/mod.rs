//! What the threads of a block do together. Every sort is built from these.
//!
//! All threads of the block must make each call, unless its description says otherwise.

mod copy;
mod look_back;
mod merge;
pub mod network;
mod packed;
mod phases;
mod rank;
mod ranked;
mod reserve;
mod scan;
mod stage;
mod tile;

pub use copy::{copy_in_warp, fill_in_warp};
pub use look_back::{LookBack, MAX_EPOCHS};
pub use merge::{merge_cut, merge_sort};
pub use packed::PackedValues;
pub use phases::{PhaseCounters, Phases};
pub use rank::{MAX_BUCKETS, Ranking, restore_order};
pub use ranked::Ranked;
pub use scan::{BlockScan, Bounds, Sums};
pub use stage::{Stage, Tag};
pub use tile::Tile;
