//! Which kernels exist: the tile shapes for each width of key and value, and the thresholds.

#[macro_use]
mod tables;
#[cfg(feature = "candidates")]
mod candidates;
mod families;

#[cfg(feature = "candidates")]
pub use candidates::CANDIDATES;
pub use families::{Adaptive, Counting, EightBit, Family, OneBlock, TwoBit, Widths};
#[cfg(feature = "emulator")]
pub use tables::TINY;
pub use tables::{GATHER, PREFIX_SUM, SHIPPED};

use crate::entry::Info;

/// A choice of kernels. In each list, a device takes the first family that has the right widths
/// and fits its shared memory.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// The classic sort.
    pub two_bit: &'static [TwoBit],
    /// The sort with look-back.
    pub eight_bit: &'static [EightBit],
    /// The counting sort.
    pub counting: &'static [Counting],
    /// The sort in one block.
    pub one_block: &'static [OneBlock],
    /// The adaptive sort.
    pub adaptive: &'static [Adaptive],
    /// The most buckets that one adaptive split makes.
    pub max_ways: u32,
    /// With fewer keys than this for each possible value, the counting sort is mostly its table.
    pub keys_per_counter: u64,
}

impl Tuning {
    /// Every kernel that a sort under this tuning can launch.
    pub fn kernels(&self) -> Vec<&'static Info> {
        fn all<F: Family>(families: &'static [F]) -> impl Iterator<Item = &'static Info> {
            families.iter().flat_map(F::kernels)
        }
        let shared = GATHER.iter().map(|gather| &**gather).chain([&*PREFIX_SUM]);
        let radix = all(self.two_bit).chain(all(self.eight_bit)).chain(all(self.counting));
        shared.chain(radix).chain(all(self.one_block)).chain(all(self.adaptive)).collect()
    }
}
