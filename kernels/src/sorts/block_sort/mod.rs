//! Sorts one tile inside a block, for keys of any width.
//!
//! A keys-only sort moves the ordinals themselves. Keys with values stay parked, and a 32-bit
//! *proxy* moves in the place of each: the leading bits of its offset in the tile's range, above
//! its position. The position breaks ties, which makes the sort stable.
//!
//! The fast path is the counting pass in `bins`, which equalises its histogram if the keys are
//! skewed. A tile that is too clustered even for that gets a merge sort.

mod bins;
mod exchange;
mod few;
mod groups;
mod heavy;
pub mod kernel;
mod ties;

pub use kernel::{BlockSort, Params};
