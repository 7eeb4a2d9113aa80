//! The libraries that gpusort is compared with.

mod after;
mod cub;
mod library;
mod torch;

pub use after::CubAfter;
pub use cub::Cub;
pub use library::{CubSource, PeerOptions};
pub use torch::Torch;
