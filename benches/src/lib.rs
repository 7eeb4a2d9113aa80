//! What the benchmark commands share: workloads, their timing, and the peers.

pub mod bench;
mod card;
pub mod cell;
pub mod peers;
mod report;
pub mod sets;
mod targets;
pub mod timing;
pub mod verify;

pub use card::Card;
pub use report::{Report, Row};
pub use targets::{Target, targets};
