//! Which kernels exist: the tile shapes for each width of key and value, and the thresholds.

#[macro_use]
mod tables;
#[cfg(feature = "candidates")]
mod candidates;
mod families;
pub mod single;
#[cfg(feature = "emulator")]
mod tiny;

#[cfg(feature = "candidates")]
pub use candidates::CANDIDATES;
pub use families::{
    Adaptive, Counting, EightBit, Family, OneBlock, OneWarp, Partition, TwoBit, Widths,
};
pub use tables::SHIPPED;
#[cfg(feature = "emulator")]
pub use tiny::TINY;

use crate::kernel::Info;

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
    /// The sort of short spans, if they are so few that only its latency counts.
    pub quick_warp: &'static [OneWarp],
    /// The same for many.
    pub one_warp: &'static [OneWarp],
    /// The sort in one block, for a block that has its multiprocessor to itself.
    pub one_block: &'static [OneBlock],
    /// The same for many spans: up to four families of each widths, by ascending tile.
    pub many_blocks: &'static [OneBlock],
    /// The adaptive sort.
    pub adaptive: &'static [Adaptive],
    /// Families that take its place for up to 2^25 keys, if they fit.
    pub short_adaptive: &'static [Adaptive],
    /// The pass that divides an input into parts for the adaptive sort.
    pub partition: &'static [Partition],
    /// An input is divided into parts if it would fill more than this many blocks of the adaptive sort.
    pub partition_above: u32,
    /// The blocks that each part should fill.
    pub part_blocks: u32,
    /// The samples to draw for each part.
    pub part_samples: u32,
    /// How much larger than expected a part may be, in thousandths.
    pub part_slack: u32,
    /// The most buckets that one adaptive split makes.
    pub max_buckets: u32,
    /// With fewer keys than this for each possible value, the counting sort is mostly its table.
    pub keys_per_counter: u64,
    /// The bytes that the look-back of the eight-bit sort may take, beyond an eighth of the data.
    pub look_back_bytes: u64,
    /// From this many bytes of keys on, a numeric sort that may not write its input checks the keys
    /// before it copies them. For fewer, the copy costs less than the launches that the check adds.
    pub least_checked_bytes: u64,
    /// A top-k sorts whole rows, unless narrowing them down first saves it this many keys.
    pub least_saving: u64,
    /// Or unless they are wider than this, and so need more than a block.
    pub widest_sorted: u32,
    /// A bound on the tile of the merge sort.
    pub max_merge_tile: u32,
    /// Below this many elements for each multiprocessor, each finds its own place in a merge.
    pub most_placed: u32,
    /// Below this many, a whole block finds the cuts of each tile.
    pub most_searched: u32,
}

impl Tuning {
    /// Every kernel that a sort under this tuning can launch.
    pub fn kernels(&self) -> Vec<&'static Info> {
        fn all<F: Family>(families: &'static [F]) -> impl Iterator<Item = &'static Info> {
            families.iter().flat_map(F::kernels)
        }
        let radix = all(self.two_bit).chain(all(self.eight_bit)).chain(all(self.counting));
        let short = all(self.quick_warp)
            .chain(all(self.one_warp))
            .chain(all(self.one_block))
            .chain(all(self.many_blocks));
        let adaptive =
            all(self.adaptive).chain(all(self.short_adaptive)).chain(all(self.partition));
        single::kernels().into_iter().chain(radix).chain(short).chain(adaptive).collect()
    }
}
