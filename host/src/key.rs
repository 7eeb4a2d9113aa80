//! The types that can be sorted, and those that can index.

use bytemuck::Pod;
use gpusort_kernels::order::Encoding;

mod sealed {
    pub trait Sealed {
        const ENCODING: super::Encoding;
    }
}

/// A type that can be sorted: any primitive integer or float, [`half::f16`] or [`half::bf16`].
///
/// Floats are ordered by `total_cmp`: `-0.0` comes before `0.0`, and NaNs go to the end that their
/// sign bit names.
pub trait Key: Pod + Send + Sync + sealed::Sealed {}

/// A key that can be sorted by a range of its bits.
pub trait UnsignedKey: Key {}

/// `u32` or `u64`, as a position or a length in device memory.
pub trait Index: UnsignedKey {}

macro_rules! keys {
    ($encoding:ident: $($key:ty),*) => {$(
        impl sealed::Sealed for $key {
            const ENCODING: Encoding = Encoding::$encoding;
        }

        impl Key for $key {}
    )*};
}
keys!(Unsigned: u8, u16, u32, u64, u128, usize);
keys!(Signed: i8, i16, i32, i64, i128, isize);
keys!(Float: half::f16, half::bf16, f32, f64);

impl UnsignedKey for u8 {}
impl UnsignedKey for u16 {}
impl UnsignedKey for u32 {}
impl UnsignedKey for u64 {}
impl UnsignedKey for u128 {}
impl UnsignedKey for usize {}

impl Index for u32 {}
impl Index for u64 {}

pub(crate) fn encoding<K: Key>() -> Encoding {
    K::ENCODING
}
