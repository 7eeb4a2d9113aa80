//! Reduces the sort of a table's rows to sorts of 64-bit keys.
//!
//! Each row reads as a sequence of 64-bit *words*, and rows compare as those sequences do. A word holds
//! either several columns, each in as few bits as its range of values needs, or seven bytes of a string.
//!
//! | Module | Step |
//! |---|---|
//! | [`measure`] | finds each column's range, and lays out the words |
//! | [`first`] | makes the first word of every row, which the host then sorts |
//! | [`ties`] | lists the *groups* of rows that are still tied, and makes their keys for a segmented sort |
//! | [`merge`] | merge sorts the groups that are left after a fixed number of those rounds |

pub mod column;
mod compaction;
mod compare;
pub mod first;
pub mod measure;
pub mod merge;
pub mod ties;
pub mod words;
