//! The tile shapes. `Dims<W, I, R>` is `W` warps, `I` keys to a thread, and at most `R` registers.

use super::{Adaptive, Counting, EightBit, OneBlock, OneWarp, Partition, Tuning, TwoBit};
use crate::collective::MAX_BUCKETS;
use crate::data::{AlignedU32, NoValue};
use crate::simt::Dims;

/// A list of families, each from a row `key, value: shapes;`.
macro_rules! table {
    ($family:ident: $($key:ty, $value:ty: $($shape:ty),+;)*) => {
        &[$($family::of::<$key, $value, $($shape),+>()),*]
    };
}

/// A family for each key and each value, all with the same shapes.
macro_rules! every {
    ($family:ident: $($key:ty),* ; $values:tt; $shapes:tt) => {
        every!(@keys $family [] $values $shapes $($key),*)
    };
    (@keys $family:ident [$($rows:tt)*] ($($value:ty),*) $shapes:tt $key:ty $(, $rest:ty)*) => {
        every!(@keys $family [$($rows)* $(($key, $value, $shapes))*] ($($value),*) $shapes $($rest),*)
    };
    (@keys $family:ident [$(($key:ty, $value:ty, ($($shape:ty),+)))*] $values:tt $shapes:tt) => {
        table!($family: $($key, $value: $($shape),+;)*)
    };
}

type Short = Dims<16, 5, 128>;
pub(super) type Sample = Dims<16, 17, 64>;
pub(super) type WideSample = Dims<16, 9, 64>;

/// The kernels whose PTX ships with the crate.
pub static SHIPPED: Tuning = Tuning {
    two_bit: every!(TwoBit: u8, u16, u32, u64, u128; (u32, u64); (Dims<8, 7, 64>)),
    eight_bit: table! { EightBit:
        // For 99 KiB or more.
        u64, NoValue: Dims<12, 20, 80>;
        u8, u32: Dims<12, 22, 80>;
        u16, u32: Dims<12, 20, 80>;
        u32, u32: Dims<12, 18, 80>;
        u64, u32: Dims<12, 14, 80>;
        // For any card.
        u32, NoValue: Dims<12, 30, 80>;
        u64, NoValue: Dims<8, 20, 80>;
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
        Counting::of::<u16, Dims<32, 4, 64>, 32768>(),
        Counting::of::<u16, Dims<32, 4, 64>, 16384>(),
    ],
    quick_warp: every!(OneWarp: u32, u64, u128; (NoValue, u32, u64); (Dims<1, 4, 64>)),
    one_warp: table! { OneWarp:
        u8, NoValue: Dims<4, 32, 96>;
        u8, u32: Dims<4, 32, 128>;
        u8, u64: Dims<4, 32, 168>;
        u16, NoValue: Dims<4, 32, 96>;
        u16, u32: Dims<4, 32, 128>;
        u16, u64: Dims<4, 32, 168>;
        u32, NoValue: Dims<4, 32, 96>;
        u32, u32: Dims<4, 32, 128>;
        u32, u64: Dims<4, 32, 168>;
        u64, NoValue: Dims<4, 16, 96>;
        u64, u32: Dims<4, 16, 128>;
        u64, u64: Dims<4, 16, 128>;
        u128, NoValue: Dims<4, 8, 96>;
        u128, u32: Dims<4, 8, 128>;
        u128, u64: Dims<4, 8, 128>;
    },
    // Few keys to a thread make short inputs quick, so the small tiles come first.
    one_block: table! { OneBlock:
        u16, NoValue: Short;
        u32, NoValue: Short;
        u64, NoValue: Short;
        u32, u32: Short;
        u64, u32: Short;
        u8, NoValue: Dims<16, 21, 128>;
        u16, NoValue: Dims<16, 21, 128>;
        u32, NoValue: Dims<32, 17, 64>;
        u32, NoValue: Dims<16, 21, 128>;
        u64, NoValue: Dims<16, 23, 128>;
        u64, NoValue: Dims<16, 13, 128>;
        u128, NoValue: Dims<16, 7, 128>;
        u8, u32: Dims<16, 11, 128>;
        u16, u32: Dims<16, 9, 128>;
        u32, u32: Dims<16, 15, 128>;
        u32, u32: Dims<16, 17, 64>;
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
        u32, u32: Dims<16, 17, 64>;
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
        // For 99 KiB or more.
        u64, NoValue: Sample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u128, NoValue: WideSample, Dims<8, 12, 80>, Dims<8, 15, 128>, Dims<12, 5, 80>;
        u32, AlignedU32: Sample, Dims<12, 20, 80>, Dims<16, 15, 64>, Dims<12, 11, 80>;
        u64, AlignedU32: Dims<32, 9, 64>, Dims<12, 14, 80>, Dims<12, 15, 80>, Dims<12, 9, 80>;
        // For any card.
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u64, NoValue: WideSample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u128, NoValue: Dims<16, 5, 64>, Dims<8, 12, 80>, Dims<8, 11, 128>, Dims<12, 5, 80>;
        u32, u32: Sample, Dims<8, 19, 80>, Dims<8, 19, 80>, Dims<12, 9, 80>;
        u64, u32: WideSample, Dims<8, 14, 80>, Dims<8, 13, 80>, Dims<12, 7, 80>;
        u128, u32: Dims<16, 5, 64>, Dims<8, 7, 80>, Dims<8, 7, 80>, Dims<12, 3, 80>;
        u32, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<12, 7, 80>;
        u64, u64: WideSample, Dims<8, 10, 80>, Dims<8, 9, 80>, Dims<12, 5, 80>;
        u128, u64: Dims<16, 5, 64>, Dims<4, 13, 128>, Dims<8, 7, 80>, Dims<12, 3, 80>;
        // Narrow keys come here only in rows and segments.
        u8, NoValue: Sample, Dims<8, 23, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u8, u32: Sample, Dims<8, 19, 80>, Dims<8, 19, 80>, Dims<12, 9, 80>;
        u8, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<12, 7, 80>;
        u16, NoValue: Sample, Dims<8, 27, 80>, Dims<8, 29, 80>, Dims<12, 15, 80>;
        u16, u32: Sample, Dims<8, 17, 80>, Dims<8, 19, 80>, Dims<12, 9, 80>;
        u16, u64: Sample, Dims<8, 14, 80>, Dims<8, 15, 80>, Dims<12, 7, 80>;
    },
    // Few ways make long runs even of small tiles, and need few samples.
    short_adaptive: table! { Adaptive:
        u64, NoValue: WideSample, Dims<8, 21, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u32, AlignedU32: Sample, Dims<8, 19, 80>, Dims<16, 15, 64>, Dims<12, 11, 80>;
        u64, AlignedU32: WideSample, Dims<8, 14, 80>, Dims<12, 15, 80>, Dims<12, 9, 80>;
    },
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
    // Two splits make at most 512 * 512 buckets, and those cannot be quite full.
    partition_above: 240_000,
    part_blocks: 30_000,
    // The size of a part then has a standard deviation of 0.4%, so the slack is eight of those.
    part_samples: 1 << 16,
    part_slack: 32,
    max_buckets: MAX_BUCKETS,
    keys_per_counter: 16,
    look_back_bytes: 8 << 20,
    least_checked_bytes: 128 << 20,
    least_saving: 1 << 20,
    widest_sorted: 8192,
    max_merge_tile: u32::MAX,
    most_placed: 2000,
    most_searched: 30_000,
};
