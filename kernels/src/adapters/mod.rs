//! What brings segments, records and top-k down to the [sorts](crate::sorts).

pub mod classify;
pub mod fields;
pub mod top_k;
pub mod zip;
