//! The scratch of a sort stays within the bound that the guide states.

use anyhow::{Result, ensure};
use bytemuck::Pod;
use gpusort::internals::shipped_tuning;
use gpusort::{Algorithm, Gpu, RawSlice};
use gpusort_inputs::for_each_key;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use super::bit_range::BitRange;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Shapes: scratch_is_small;
    }
}

/// What the bound on a sort's scratch depends on.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub len: usize,
    pub key_bytes: usize,
    /// The bytes in a value, or in an index of an argsort.
    pub value_bytes: usize,
    pub is_argsort: bool,
    /// Whether the keys are floats in the numeric order.
    pub is_numeric: bool,
    pub is_whole: bool,
    /// The bytes in all the offsets of segments.
    pub offset_bytes: usize,
}

impl Sizes {
    /// Checks the `scratch` bytes that such a sort asks for.
    pub fn check(self, scratch: usize) -> Result<()> {
        let Self { len, key_bytes, value_bytes, is_argsort, is_numeric, is_whole, offset_bytes } =
            self;
        // Larger values are gathered by indices, and have a bound of their own.
        let is_covered = value_bytes <= 8;
        let (percent, slack) = match (key_bytes, value_bytes) {
            (4, 0) if is_whole => (110, 4 << 20),
            _ => (115, 16 << 20),
        };
        let second_keys = (usize::from(is_argsort) + usize::from(is_numeric)) * len * key_bytes;
        let bound =
            len * (key_bytes + value_bytes) * percent / 100 + slack + second_keys + offset_bytes;
        ensure!(
            !is_covered || scratch <= bound,
            "{scratch} bytes of scratch exceed {bound} for {self:?}"
        );
        Ok(())
    }
}

/// How a sort that is only planned for is divided.
#[derive(Clone, Copy, Debug)]
enum Division {
    Whole,
    Rows { width: usize },
    Segments { count: usize },
}

/// Plans a sort and an argsort, on arrays that do not exist.
fn check<K: BitRange, V: Pod>(gpu: &Gpu, len: usize, division: Division) -> Result<()> {
    let (len, offset_count) = match division {
        Division::Whole => (len, 0),
        Division::Rows { width } => (len / width * width, 0),
        Division::Segments { count } => (len, count + 1),
    };
    // SAFETY: these are only planned for.
    let (mut keys, mut values, offsets) = unsafe {
        let offsets = RawSlice::<u32>::new(3 << 40, offset_count);
        (RawSlice::<K>::new(1 << 40, len), RawSlice::<V>::new(2 << 40, len), offsets)
    };
    macro_rules! divided {
        ($builder:expr) => {
            match division {
                Division::Whole => $builder,
                Division::Rows { width } => $builder.rows(width),
                Division::Segments { .. } => $builder.segments(&offsets),
            }
        };
    }
    let sizes = Sizes {
        len,
        key_bytes: size_of::<K>(),
        value_bytes: size_of::<V>(),
        is_argsort: false,
        is_numeric: false,
        is_whole: matches!(division, Division::Whole),
        offset_bytes: 4 * offset_count,
    };
    let describe = |error: anyhow::Error| error.context(format!("{division:?}"));
    sizes
        .check(divided!(gpu.sort(&mut keys).values(&mut values)).scratch_bytes()?)
        .map_err(describe)?;
    // A sort by a bit range takes the kernels for pairs, and has only the general bound.
    let by_bits = K::sort_by_bits(gpu.sort(&mut keys).values(&mut values), 1..K::BITS);
    Sizes { is_whole: false, ..sizes }
        .check(divided!(by_bits).scratch_bytes()?)
        .map_err(describe)?;
    for algorithm in [Algorithm::EightBit, Algorithm::TwoBit].into_iter().filter(|_| sizes.is_whole)
    {
        sizes
            .check(gpu.sort(&mut keys).values(&mut values).algorithm(algorithm).scratch_bytes()?)?;
    }
    // The indices of a longer input do not fit `u32`.
    if len <= 1 << 32 {
        let scratch = divided!(gpu.argsort(&keys)).scratch_bytes::<u32>()?;
        Sizes { value_bytes: 4, is_argsort: true, ..sizes }.check(scratch).map_err(describe)?;
    }
    Ok(())
}

/// Every width of key and value, at lengths of every magnitude: whole, in one long segment, in tiny
/// segments, in wide rows, and divided at random.
fn scratch_is_small(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (gpu, rng) = (&shipped_tuning(gpu), &mut SmallRng::seed_from_u64(1));
    let checks = for_each_key!(K in u8, u16, u32, u64, u128 => {
        for_each_key!(V in (), u8, u16, [u8; 3], u32, [u8; 5], [u16; 3], [u8; 7], u64 => {
            check::<K, V> as fn(&Gpu, usize, Division) -> Result<()>
        })
    });
    for check in checks.as_flattened() {
        for len in (10..34).flat_map(|log| [1 << log, 3 << (log - 1)]) {
            check(gpu, len, Division::Whole)?;
            if len < 1 << 31 {
                let any = (len >> rng.random_range(0..usize::ilog2(len))) - rng.random_range(0..2);
                let tiny = *[1, 2, 3].choose(rng).unwrap();
                let rows = [len / 2, any].map(|width| Division::Rows { width });
                let segments = [1, len / tiny, any].map(|count| Division::Segments { count });
                rows.into_iter()
                    .chain(segments)
                    .try_for_each(|division| check(gpu, len, division))?;
            }
        }
    }
    Ok(())
}
