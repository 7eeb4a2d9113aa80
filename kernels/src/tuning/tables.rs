//! One table of tile shapes and thresholds for each class of device, by its shared memory for a block.
//!
//! `Dims<W, I, R>` is `W` warps, `I` keys to a thread, and at most `R` registers. Each class adds rows
//! to the one below it.

use super::choice::Tuning;
use super::families::{
    Adaptive, Counting, EightBit, OneBlock, OneWarp, Partition, Selection, TwoBit,
};
use crate::collective::MAX_BUCKETS;
use crate::data::{AlignedU32, MAX_LEN, NoValue};
use crate::simt::Dims;

pub(super) type Sample = Dims<16, 17, 64>;
pub(super) type WideSample = Dims<16, 9, 64>;

/// The table for a device whose blocks may use `shared_bytes`.
pub fn for_device(shared_bytes: u32) -> &'static Tuning {
    match shared_bytes >> 10 {
        163.. => &SHARED_163K,
        99.. => &SHARED_99K,
        _ => &SHARED_64K,
    }
}

/// Every kernel whose PTX ships with the crate, as the largest class includes the others.
pub use SHARED_163K as SHIPPED;

/// Compute capability 7.5: the T4, and RTX 20 cards.
pub static SHARED_64K: Tuning = Tuning {
    two_bit: every!(TwoBit: u8, u16, u32, u64, u128; (u32, u64); (Dims<8, 7, 64>)),
    eight_bit: table! { EightBit:
        u32, NoValue: Dims<12, 30, 80>;
        u64, NoValue: Dims<12, 20, 80>;
        u128, NoValue: Dims<8, 12, 128>;
        u8, u32: Dims<8, 22, 80>;
        u16, u32: Dims<8, 20, 80>;
        u32, u32: Dims<8, 18, 80>;
        u64, u32: Dims<8, 14, 80>;
        u128, u32: Dims<8, 9, 80>;
        u8, u64: Dims<8, 14, 80>;
        u16, u64: Dims<8, 14, 80>;
        u32, u64: Dims<8, 14, 80>;
        u64, u64: Dims<8, 11, 80>;
        u128, u64: Dims<8, 8, 80>;
    },
    counting: &[
        Counting::of::<u8, Dims<32, 2, 32>, 256>(),
        Counting::of::<u16, Dims<32, 4, 64>, 16384>(),
    ],
    quick_warp: every!(OneWarp: u8, u16, u32, u64, u128; (NoValue, u32, u64); (Dims<1, 4, 64>)),
    one_warp: table! { OneWarp:
        u8, NoValue: Dims<4, 32, 96>;
        u8, u32: Dims<4, 32, 128>;
        u8, u64: Dims<4, 32, 168>;
        u16, NoValue: Dims<4, 32, 96>;
        u16, u32: Dims<4, 32, 128>;
        u16, u64: Dims<4, 32, 168>;
        u32, NoValue: Dims<4, 32, 96>;
        u32, AlignedU32: Dims<4, 32, 128>;
        u32, u32: Dims<4, 32, 128>;
        u32, u64: Dims<4, 32, 168>;
        u64, NoValue: Dims<4, 16, 96>;
        u64, u32: Dims<4, 16, 128>;
        u64, u64: Dims<4, 16, 128>;
        u128, NoValue: Dims<4, 8, 96>;
        u128, u32: Dims<4, 8, 128>;
        u128, u64: Dims<4, 8, 128>;
    },
    quick_block: table! { OneBlock:
        u16, NoValue: Dims<16, 5, 128>;
        u32, NoValue: Dims<16, 5, 128>;
        u64, NoValue: Dims<16, 5, 128>;
        u16, u32: Dims<16, 5, 128>;
        u32, u32: Dims<16, 5, 128>;
        u64, u32: Dims<16, 5, 128>;
    },
    one_block: table! { OneBlock:
        u8, NoValue: Dims<16, 21, 128>;
        u16, NoValue: Dims<16, 21, 128>;
        u32, NoValue: Dims<16, 21, 128>;
        u64, NoValue: Dims<16, 13, 128>;
        u128, NoValue: Dims<8, 11, 128>;
        u8, u32: Dims<16, 11, 128>;
        u16, u32: Dims<16, 9, 128>;
        u32, u32: Dims<8, 19, 128>;
        u64, u32: Dims<8, 15, 128>;
        u128, u32: Dims<8, 9, 128>;
        u8, u64: Dims<8, 17, 128>;
        u16, u64: Dims<8, 17, 128>;
        u32, u64: Dims<8, 15, 128>;
        u64, u64: Dims<8, 11, 128>;
        u128, u64: Dims<8, 7, 128>;
    },
    many_blocks: table! { OneBlock:
        u8, NoValue: Dims<16, 21, 128>;
        u8, u32: Dims<16, 11, 128>;
        u8, u64: Dims<8, 17, 128>;
        u16, NoValue: Dims<8, 29, 80>;
        u16, u32: Dims<8, 19, 80>;
        u16, u64: Dims<8, 17, 128>;
        u32, NoValue: Dims<4, 19, 64>;
        u32, NoValue: Dims<8, 29, 80>;
        u32, u32: Dims<4, 17, 80>;
        u32, u32: Dims<8, 19, 80>;
        u32, u64: Dims<8, 15, 80>;
        u64, NoValue: Dims<4, 13, 80>;
        u64, NoValue: Dims<8, 19, 80>;
        u64, u32: Dims<4, 11, 80>;
        u64, u32: Dims<8, 15, 128>;
        u64, u64: Dims<8, 11, 128>;
        u128, NoValue: Dims<8, 11, 128>;
        u128, u32: Dims<8, 9, 128>;
        u128, u64: Dims<8, 7, 128>;
    },
    // The shapes for sampling, splitting, finishing and later rounds.
    adaptive: table! { Adaptive:
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u64, NoValue: WideSample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u128, NoValue: Dims<16, 5, 64>, Dims<8, 12, 80>, Dims<8, 11, 128>, Dims<12, 5, 80>;
        u32, u32: Sample, Dims<8, 19, 80>, Dims<8, 19, 80>, Dims<8, 11, 128>;
        u64, u32: WideSample, Dims<8, 14, 80>, Dims<8, 13, 80>, Dims<8, 11, 128>;
        u128, u32: Dims<16, 5, 64>, Dims<8, 7, 80>, Dims<8, 7, 80>, Dims<12, 3, 80>;
        u32, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<8, 11, 128>;
        u64, u64: WideSample, Dims<8, 10, 80>, Dims<8, 9, 80>, Dims<12, 5, 80>;
        u128, u64: Dims<16, 5, 64>, Dims<4, 13, 128>, Dims<8, 7, 80>, Dims<12, 3, 80>;
        // Narrow keys come here only in rows and segments.
        u8, NoValue: Sample, Dims<8, 23, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u8, u32: Sample, Dims<8, 19, 80>, Dims<8, 19, 80>, Dims<12, 9, 80>;
        u8, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<12, 7, 80>;
        u16, NoValue: Sample, Dims<8, 27, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u16, u32: Sample, Dims<8, 17, 80>, Dims<8, 19, 80>, Dims<8, 11, 128>;
        u16, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<8, 11, 128>;
    },
    short_adaptive: &[],
    partition: table! { Partition:
        u32, NoValue: Dims<8, 32, 80>;
        u64, NoValue: Dims<8, 20, 80>;
        u128, NoValue: Dims<8, 12, 80>;
        u32, u32: Dims<8, 20, 80>;
        u64, u32: Dims<8, 15, 80>;
        u128, u32: Dims<8, 8, 80>;
        u32, u64: Dims<8, 14, 80>;
        u64, u64: Dims<8, 11, 80>;
        u128, u64: Dims<8, 7, 80>;
    },
    // The shapes for short rows, for many rows, for few rows, and for filtering with many blocks.
    selection: table! { Selection:
        u8, NoValue: Dims<4, 32, 64>, Dims<4, 13, 128>, Dims<16, 13, 128>, Dims<8, 8, 64>;
        u16, NoValue: Dims<4, 32, 64>, Dims<4, 13, 128>, Dims<16, 13, 128>, Dims<8, 8, 64>;
        u32, NoValue: Dims<4, 32, 64>, Dims<4, 13, 128>, Dims<16, 13, 128>, Dims<8, 8, 64>;
        u64, NoValue: Dims<4, 16, 64>, Dims<4, 9, 128>, Dims<16, 8, 128>, Dims<8, 8, 64>;
        u128, NoValue: Dims<4, 8, 64>, Dims<4, 5, 128>, Dims<16, 5, 128>, Dims<8, 8, 80>;
    },
    // Two splits make at most 512 * 512 buckets, and those cannot be quite full.
    partition_above: 240_000,
    part_blocks: 30_000,
    // The size of a part then has a standard deviation of 0.4%, so the slack is eight of those.
    part_samples: 1 << 16,
    part_slack: 32,
    max_buckets: MAX_BUCKETS,
    keys_per_counter: 16,
    least_counted: 1 << 20,
    look_back_bytes: 8 << 20,
    least_checked_keys: 1 << 22,
    least_uncopied_keys: 1 << 23,
    most_scattered: 1 << 22,
    band_deviations: 6.0,
    most_band_samples: 1 << 19,
    longest_read_in_block: 640 << 10,
    max_batch_keys: MAX_LEN,
    long_table: 1 << 22,
    max_merge_tile: u32::MAX,
    most_placed: 2000,
    most_searched: 30_000,
};

/// Compute capabilities 8.6, 8.9 and 12.0: the A10, L4 and L40, and RTX 30, 40 and 50 cards.
pub static SHARED_99K: Tuning = Tuning {
    eight_bit: join! { EightBit: table! { EightBit:
        u8, u32: Dims<12, 22, 80>;
        u16, u32: Dims<12, 20, 80>;
        u32, u32: Dims<12, 18, 80>;
        u64, u32: Dims<12, 14, 80>;
    }, SHARED_64K.eight_bit },
    one_block: join! { OneBlock: table! { OneBlock:
        u32, NoValue: Dims<32, 17, 64>;
        u128, NoValue: Dims<16, 7, 128>;
        u32, u32: Dims<16, 15, 128>;
    }, SHARED_64K.one_block },
    adaptive: join! { Adaptive: table! { Adaptive:
        u64, NoValue: Sample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u128, NoValue: WideSample, Dims<8, 12, 80>, Dims<8, 15, 128>, Dims<12, 5, 80>;
        u32, AlignedU32: Sample, Dims<12, 20, 80>, Dims<16, 15, 64>, Dims<12, 11, 80>;
        u64, AlignedU32: Dims<32, 9, 64>, Dims<12, 14, 80>, Dims<12, 15, 80>, Dims<12, 9, 80>;
    }, SHARED_64K.adaptive },
    // Shorter inputs make fewer buckets, so small tiles still give long runs, and few samples do.
    short_adaptive: table! { Adaptive:
        u64, NoValue: WideSample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u32, AlignedU32: Sample, Dims<8, 19, 80>, Dims<16, 15, 64>, Dims<12, 11, 80>;
        u64, AlignedU32: WideSample, Dims<8, 14, 80>, Dims<12, 15, 80>, Dims<12, 9, 80>;
    },
    ..SHARED_64K
};

/// Compute capabilities 8.0, 9.0 and 10.0: the A100, H100 and B200.
pub static SHARED_163K: Tuning = Tuning {
    counting: join! { Counting:
        &[Counting::of::<u16, Dims<32, 4, 64>, 32768>()], SHARED_99K.counting
    },
    one_block: join! { OneBlock: table! { OneBlock:
        u64, NoValue: Dims<16, 23, 128>;
        u32, u32: Dims<16, 15, 128>;
        u32, u32: Dims<16, 17, 64>;
    }, SHARED_99K.one_block },
    many_blocks: join! { OneBlock: SHARED_99K.many_blocks, table! { OneBlock:
        u32, u32: Dims<16, 17, 64>;
    } },
    ..SHARED_99K
};
