//! The operations: a builder for each, and the one path by which all are checked and queued.

#[macro_use]
mod request;
mod argsort;
mod gather;
mod sort;
mod submit;

pub use argsort::Argsort;
pub use gather::Gather;
pub use sort::Sort;
