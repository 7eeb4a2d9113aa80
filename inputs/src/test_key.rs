//! What tests need to know of a key type.

use std::cmp::Ordering;
use std::fmt::Debug;

use gpusort::FloatOrder;
use half::{bf16, f16};

/// A key that tests can make, and compare as the standard library does.
pub trait TestKey: gpusort::Key + Debug {
    /// The width in bits.
    const BITS: u32 = 8 * size_of::<Self>() as u32;
    /// The type's name.
    const NAME: &str;
    /// Whether it is a float.
    const IS_FLOAT: bool = false;

    /// `cmp`, or `total_cmp` for floats.
    fn compare(&self, other: &Self) -> Ordering;

    /// Like [`compare`](Self::compare), in either order of floats.
    fn compare_in(&self, other: &Self, _: FloatOrder) -> Ordering {
        self.compare(other)
    }

    /// The key at index `rank` in the ascending order of all values of its type.
    fn of_rank(rank: u128) -> Self;

    /// A float near `real`, or an integer on a scale where -8 to 8 is the whole type.
    fn of_real(real: f64) -> Self {
        let fraction = (real / 16.0 + 0.5) * 2f64.powi(128);
        Self::of_rank(fraction as u128 >> (128 - Self::BITS))
    }

    /// The key made of the low bits of `bits`.
    fn of_bits(bits: u128) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }

    /// The key's bits.
    fn bits(self) -> u128 {
        let mut bytes = [0; 16];
        bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(&self));
        u128::from_le_bytes(bytes)
    }
}

macro_rules! integers {
    ($($key:ident),*) => {$(
        impl TestKey for $key {
            const NAME: &str = stringify!($key);

            fn compare(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }

            fn of_rank(rank: u128) -> Self {
                (rank as Self).wrapping_add(Self::MIN)
            }
        }
    )*};
}
integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);

macro_rules! floats {
    ($($key:ident: $narrow:expr),*) => {$(
        impl TestKey for $key {
            const NAME: &str = stringify!($key);
            const IS_FLOAT: bool = true;

            fn compare(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }

            fn compare_in(&self, other: &Self, order: FloatOrder) -> Ordering {
                match order {
                    FloatOrder::Total => self.compare(other),
                    FloatOrder::Numeric => {
                        self.partial_cmp(other).unwrap_or(self.is_nan().cmp(&other.is_nan()))
                    }
                }
            }

            fn of_rank(rank: u128) -> Self {
                let sign = 1 << (<Self as TestKey>::BITS - 1);
                Self::of_bits(if rank & sign == 0 { !rank } else { rank ^ sign })
            }

            fn of_real(real: f64) -> Self {
                $narrow(real)
            }
        }
    )*};
}
floats!(f16: f16::from_f64, bf16: bf16::from_f64, f32: |real| real as f32, f64: std::convert::identity);

/// Evaluates an expression for each key type, under the name given, and returns an array.
#[macro_export]
macro_rules! for_each_key {
    ($name:ident => $body:expr) => {
        $crate::for_each_key!($name in u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize,
            half::f16, half::bf16, f32, f64 => $body)
    };
    ($name:ident in $($key:ty),* => $body:expr) => {
        [$({
            type $name = $key;
            $body
        }),*]
    };
}
