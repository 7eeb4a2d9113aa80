//! The types that can be keys, indices, terms of a sum and flags.

use bytemuck::Pod;
use gpusort_kernels::data::{Encoding, Order};

mod sealed {
    pub trait Sealed {
        const ENCODING: super::Encoding;
    }
}

/// A type that can be sorted: any primitive integer or float, [`half::f16`] or [`half::bf16`].
///
/// Floats are ordered by `total_cmp`: `-0.0` comes before `0.0`, and NaNs go to the end that their
/// sign bit names.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let mut keys = gpu.upload(&[f32::INFINITY, 0.0, -1.5])?;
/// gpu.sort(&mut keys).run()?;
/// assert_eq!(keys.to_vec()?, [-1.5, 0.0, f32::INFINITY]);
/// # Ok::<(), gpusort::Error>(())
/// ```
pub trait Key: Pod + Send + Sync + sealed::Sealed {}

/// A key that can be sorted by a range of its bits.
pub trait UnsignedKey: Key {}

/// `u32` or `u64`, as a position or a length in device memory.
pub trait Index: UnsignedKey {}

/// An integer of 32 or 64 bits, which can be summed. Sums wrap.
pub trait Addend: Key {}

/// An integer of up to 64 bits, as a flag: it is set unless it is zero.
pub trait Flag: Key {}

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

macro_rules! members {
    ($($kind:ident: $($key:ty),*;)*) => { $($(impl $kind for $key {})*)* };
}
members! {
    UnsignedKey: u8, u16, u32, u64, u128, usize;
    Index: u32, u64;
    Addend: u32, u64, usize, i32, i64, isize;
    Flag: u8, u16, u32, u64, usize, i8, i16, i32, i64, isize;
}

pub(crate) fn encoding<K: Key>() -> Encoding {
    K::ENCODING
}

/// The order of keys by all their bits.
pub(crate) fn order<K: Key>(descending: bool) -> Order {
    Order::whole(size_of::<K>(), K::ENCODING, descending)
}

/// A key's bits, extended with zeros.
pub(crate) fn bits<K: Key>(key: K) -> u128 {
    let mut bytes = [0; 16];
    bytes[..size_of::<K>()].copy_from_slice(bytemuck::bytes_of(&key));
    u128::from_le_bytes(bytes)
}
