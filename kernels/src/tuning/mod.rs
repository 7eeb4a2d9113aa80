//! Which kernels exist: the tile shapes for each width of key and value, and the thresholds.

#[macro_use]
mod rows;

#[cfg(feature = "candidates")]
mod candidates;
mod choice;
mod families;
pub mod single;
mod tables;
#[cfg(feature = "emulator")]
mod tiny;

#[cfg(feature = "candidates")]
pub use candidates::CANDIDATES;
pub use choice::Tuning;
pub use families::{
    Adaptive, Counting, EightBit, Family, OneBlock, OneWarp, Partition, Selection, TwoBit, Widths,
};
pub use tables::{SHARED_64K, SHARED_99K, SHARED_163K, SHIPPED, for_device};
#[cfg(feature = "emulator")]
pub use tiny::TINY;
