//! The sorts.
//!
//! | Module | Sorts | By |
//! |---|---|---|
//! | [`two_bit`] | a whole array | the classic radix passes |
//! | [`eight_bit`] | a whole array | wider passes, with look-back |
//! | [`counting`] | narrow keys without values | a histogram and a fill |
//! | [`warp_sort`] | short spans | a sorting network |
//! | [`block_sort`] | spans that fit a block | a counting pass, or else a merge sort |
//! | [`adaptive`] | spans of any length | splits, and then the block sort |
//! | [`partition`] | billions of keys | one more pass, and then the adaptive sort of each part |

pub mod adaptive;
pub mod block_sort;
pub mod counting;
pub mod eight_bit;
mod linear;
pub mod merge_sort;
pub mod partition;
pub mod two_bit;
pub mod warp_sort;
