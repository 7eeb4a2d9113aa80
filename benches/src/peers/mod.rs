//! The libraries that gpusort is compared with.

mod cub;
mod library;
mod torch;

pub use cub::Cub;
pub use library::{CubSource, PeerOptions};
pub use torch::Torch;
