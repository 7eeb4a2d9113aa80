//! Test inputs and the conformance suite, shared by the example program and the benchmarks.

pub mod conformance;
mod distribution;
mod machine;
mod test_key;

pub use distribution::Distribution;
pub use machine::Machine;
pub use test_key::TestKey;
