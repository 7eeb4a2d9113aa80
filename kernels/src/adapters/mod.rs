//! Kernels that reduce sorts of segments, of records and in the numeric order to the plain
//! [sorts](crate::sorts).

pub mod classify;
pub mod fields;
pub mod interleave;
pub mod numeric;
pub mod ranges;
pub mod signed_len;
pub mod table;
pub mod transpose;
pub mod zip;
