//! Seeded input generators for the tests, examples and benchmarks of gpusort, and a kernel that they
//! can run beside.

mod distribution;
mod parallel;
mod realistic;
mod spinner;
mod test_key;
mod text;

pub use distribution::Distribution;
pub use realistic::Realistic;
pub use spinner::Spinner;
pub use test_key::TestKey;
pub use text::Text;
