//! Kernels that reduce sorts of segments, sorts of records and top-k to the plain [sorts](crate::sorts).

pub mod classify;
pub mod fields;
pub mod top_k;
pub mod zip;
