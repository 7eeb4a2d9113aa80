//! What a tuning chooses: the kernels for each width of key and value, and the thresholds.

use super::families::{
    Adaptive, Counting, EightBit, Family, OneBlock, OneWarp, Partition, Selection, TwoBit, Widths,
};
use super::single;
use crate::kernel::Info;

/// The kernels and thresholds for one class of device. In each list, a sort takes the first family
/// that has the right widths.
#[derive(Clone, Copy)]
pub struct Tuning {
    /// The radix sort with 2-bit digits.
    pub two_bit: &'static [TwoBit],
    /// Onesweep: the radix sort with 8-bit digits and decoupled look-back.
    pub eight_bit: &'static [EightBit],
    /// The counting sort.
    pub counting: &'static [Counting],
    /// The warp sort for so few spans that only its latency matters.
    pub quick_warp: &'static [OneWarp],
    /// The warp sort for many spans.
    pub one_warp: &'static [OneWarp],
    /// The block sort for a few short spans. Each thread has few keys, which lowers its latency.
    pub quick_block: &'static [OneBlock],
    /// The block sort for a block that has its multiprocessor to itself.
    pub one_block: &'static [OneBlock],
    /// The block sort for many spans: up to four families for any widths, by ascending tile.
    pub many_blocks: &'static [OneBlock],
    /// The adaptive sort.
    pub adaptive: &'static [Adaptive],
    /// Families that take its place for up to 2^25 keys.
    pub short_adaptive: &'static [Adaptive],
    /// The pass that divides an input into parts for the adaptive sort.
    pub partition: &'static [Partition],
    /// Top-k and selection by rank.
    pub selection: &'static [Selection],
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
    /// The counting sort needs this many keys for each possible value to repay its histogram.
    pub keys_per_counter: u64,
    /// From this many keys on, the adaptive sort takes the scratch to count them, in case they are narrow.
    pub least_counted: u32,
    /// The bytes that the look-back of the eight-bit sort may take, beyond an eighth of the data.
    pub look_back_bytes: u64,
    /// From this many keys on, a numeric sort without values checks the keys, so that it can use the
    /// keys-only kernels. For fewer, the stable kernels cost less than the launches that the check adds.
    pub least_checked_keys: u64,
    /// From this many keys on, such a sort into another buffer queues a stable sort too, in case the
    /// check fails. For fewer, a copy of the keys costs less than those launches.
    pub least_uncopied_keys: u64,
    /// Up to this many keys, `unique` scatters its inverse indices. More would miss the L2 cache, and
    /// are put in place faster by a sort.
    pub most_scattered: u64,
    /// The margins that a selection leaves for the error of its sample, in standard deviations.
    pub band_deviations: f32,
    /// The most samples that a selection draws of a long row, with many blocks.
    pub most_band_samples: u32,
    /// One block reads this many bytes in the time that two more launches take. A selection among a
    /// few rows that are longer spreads each over many blocks.
    pub longest_read_in_block: u64,
    /// Rows are sorted or selected from in batches of at most this many keys, which is at most
    /// [`MAX_LEN`](crate::data::MAX_LEN), or else one at a time.
    pub max_batch_keys: u64,
    /// From this many rows on, a sort by columns saves more by packing them into the fewest bits than the
    /// launches for that cost.
    pub long_table: u64,
    /// A bound on the tile of the merge sort.
    pub max_merge_tile: u32,
    /// Below this many elements for each multiprocessor, a merge does a binary search for each.
    pub most_placed: u32,
    /// Below this many, each block of a merge searches the merge path itself, which saves a launch.
    pub most_searched: u32,
}

impl Tuning {
    /// Every kernel that a sort under this tuning can launch.
    pub fn kernels(&self) -> Vec<&'static Info> {
        self.kernels_for(|_| true, u32::MAX)
    }

    /// The kernels that take any key, and those of each family that has wanted widths and fits this
    /// much shared memory.
    pub fn kernels_for(
        &self,
        is_wanted: impl Fn(Widths) -> bool,
        shared_bytes: u32,
    ) -> Vec<&'static Info> {
        let mut kernels = single::kernels();
        macro_rules! add {
            ($($list:ident),*) => {$(
                let wanted = self.$list.iter().filter(|family| is_wanted(family.widths()));
                kernels.extend(wanted.filter(|family| family.fits(shared_bytes)).flat_map(Family::kernels));
            )*};
        }
        add!(two_bit, eight_bit, counting, quick_warp, one_warp, quick_block, one_block);
        add!(many_blocks, adaptive, short_adaptive, partition, selection);
        kernels
    }
}
