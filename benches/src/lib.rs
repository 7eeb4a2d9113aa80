//! What the benchmark commands share: workloads, their timing, and the peers.

pub mod bench;
mod card;
pub mod cell;
pub mod cub;
mod report;
pub mod sets;
pub mod torch;

pub use card::Card;
pub use report::{Report, Row, Target, targets};
