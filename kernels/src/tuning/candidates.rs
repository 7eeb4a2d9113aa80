//! Shapes for the `tune` command to try. Add rows here to try others.

use super::choice::Tuning;
use super::families::Adaptive;
use super::tables::{SHIPPED, Sample, WideSample};
use crate::data::{AlignedU32, NoValue};
use crate::simt::Dims;

/// Alternatives for the adaptive sort. Their PTX does not ship.
pub static CANDIDATES: Tuning = Tuning {
    adaptive: table! { Adaptive:
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 23, 64>, Dims<12, 15, 80>;
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 25, 64>, Dims<12, 15, 80>;
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 27, 80>, Dims<12, 15, 80>;
        u32, NoValue: Sample, Dims<8, 32, 80>, Dims<8, 31, 80>, Dims<12, 15, 80>;
        u64, NoValue: WideSample, Dims<8, 20, 80>, Dims<8, 19, 80>, Dims<12, 11, 80>;
        u64, NoValue: WideSample, Dims<8, 21, 80>, Dims<8, 21, 80>, Dims<12, 11, 80>;
        u64, NoValue: WideSample, Dims<8, 20, 80>, Dims<8, 15, 64>, Dims<12, 11, 80>;
        u32, AlignedU32: Sample, Dims<8, 19, 80>, Dims<8, 19, 80>, Dims<12, 9, 80>;
        u32, AlignedU32: Sample, Dims<12, 19, 80>, Dims<12, 17, 80>, Dims<12, 11, 80>;
        u64, AlignedU32: WideSample, Dims<8, 14, 80>, Dims<8, 13, 80>, Dims<12, 7, 80>;
        u64, AlignedU32: Sample, Dims<8, 22, 128>, Dims<8, 23, 128>, Dims<12, 9, 80>;
    },
    ..SHIPPED
};
