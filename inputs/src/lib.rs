//! Seeded input generators for the tests, examples and benchmarks of gpusort.

mod distribution;
mod parallel;
mod realistic;
mod test_key;
mod text;

pub use distribution::Distribution;
pub use realistic::Realistic;
pub use test_key::TestKey;
pub use text::Text;
