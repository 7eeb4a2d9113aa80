//! Divides an input that is too long for two adaptive splits into up to 32 *parts*, by ranges of keys.
//! The [adaptive sort](crate::sorts::adaptive) then sorts one part after another.
//!
//! | Step | Does |
//! |---|---|
//! | [`sample::Sample`] | draws a large sample, and checks whether the input is already sorted |
//! | a sort of the sample | makes its quantiles the splitters |
//! | [`scatter::Scatter`] | moves each key to its part's *area* of scratch, in one stable pass |
//! | [`locate::Locate`] | finds where each part goes in the output |
//!
//! No histogram is read. Each area is a little larger than the sample predicts, and the input stays
//! intact. If a part overflows its area all the same, `Locate` gives every part a length of zero, and
//! hands the whole length to the radix sort that is queued after them.

pub mod locate;
mod params;
pub mod sample;
pub mod scatter;

pub use params::{MAX_PARTS, Params};
