//! The libraries that gpusort is compared with.

mod after;
mod cub;
mod library;
mod tables;
mod top_k;
mod torch;

pub use after::CubAfter;
pub use cub::Cub;
pub use library::{CubSource, PeerOptions};
pub use tables::CubTables;
pub use top_k::TopKPeers;
pub use torch::Torch;
