//! Top-k and selection by rank, without sorting the row.
//!
//! Each key is paired with its index, so that no two are equal and ties need no special care. A *job*
//! wants the keys of one row at a window of consecutive ranks: `0..k` for a top-k.
//!
//! As in Floyd and Rivest's algorithm, a sample gives a *band* of keys that almost surely holds the
//! window. One read keeps the keys in the band, the *candidates*, and counts those below it. The two
//! counts prove whether the band holds the window. If it does, only the candidates are sorted.
//!
//! - [`in_block`] does all of that for a job, in one block.
//! - [`filter`] does the read with many blocks, for a few long rows.
//! - [`in_warp`] gives each short row to a warp.
//! - [`pick`] writes the results, where a sort has found the order.

mod band;
mod bins;
pub mod filter;
mod finish;
pub mod in_block;
pub mod in_warp;
mod items;
mod job;
mod list;
pub mod pick;
mod ranked_keys;
mod results;
mod sample;
mod sampling;
mod scale;
mod ties;

pub use job::{MAX_WINDOWS, PerRow, Problem};
pub use list::{Lists, LongJobs, StoredBand};
pub use results::{MAX_RANKS, Results, Values};
pub use sampling::{Sampler, Sampling};
