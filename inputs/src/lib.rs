//! Seeded input generators for the tests, examples and benchmarks of gpusort.

mod distribution;
mod test_key;

pub use distribution::Distribution;
pub use test_key::TestKey;
