//! Shapes for tests.

use super::choice::Tuning;
use super::families::{Adaptive, EightBit, OneBlock, OneWarp, Partition, Selection, TwoBit};
use super::tables::SHIPPED;
use crate::data::NoValue;
use crate::simt::Dims;

type Tiny = Dims<2, 3, 0>;

/// Tiles of under 200 keys and few buckets, with which a few thousand keys reach every level and fallback.
/// These kernels run on the emulator alone.
pub static TINY: Tuning = Tuning {
    two_bit: every!(TwoBit: u8, u16, u32, u64, u128; (u32, u64); (Tiny)),
    eight_bit: every!(EightBit: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Tiny)),
    quick_block: &[],
    one_block: every!(OneBlock: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Tiny)),
    quick_warp: every!(OneWarp: u32, u64, u128; (NoValue, u32, u64); (Dims<1, 1, 0>)),
    one_warp: every!(OneWarp: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Dims<2, 2, 0>)),
    many_blocks: every!(OneBlock: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Tiny)),
    adaptive: every!(Adaptive: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Tiny, Dims<2, 2, 0>, Tiny, Dims<1, 5, 0>)),
    short_adaptive: &[],
    partition: every!(Partition: u32, u64, u128; (NoValue, u32, u64); (Tiny)),
    selection: every!(Selection: u8, u16, u32, u64, u128; (NoValue); (Tiny, Dims<1, 5, 0>, Dims<2, 9, 0>, Tiny)),
    partition_above: 25,
    part_blocks: 8,
    part_samples: 64,
    part_slack: 500,
    max_buckets: 12,
    keys_per_counter: 1,
    least_counted: 4000,
    least_checked_keys: 500,
    least_uncopied_keys: 2000,
    most_scattered: 1000,
    band_deviations: 3.0,
    longest_read_in_block: 4000,
    long_table: 500,
    max_merge_tile: 100,
    most_placed: 330,
    most_searched: 800,
    ..SHIPPED
};
