//! The types that can be keys, indices, terms of a sum and flags.

use bytemuck::Pod;
use gpusort_kernels::data::{Canonical, Encoding, Order};

use crate::FloatOrder;

mod sealed {
    pub trait Sealed {
        const ENCODING: super::Encoding;
        /// The bits of positive infinity, or zero for an integer.
        const INFINITY_BITS: u64;
    }
}

/// A type that can be sorted: any primitive integer or float, [`half::f16`] or [`half::bf16`].
///
/// Floats are ordered by `total_cmp`, unless an operation is given another [`FloatOrder`].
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

/// `u32`, `u64`, `i32` or `i64`, as an index, an offset, a length or a count. A negative one is out of
/// range.
pub trait Index: Key {}

/// An integer or a float of 32 or 64 bits, which can be scanned and reduced by key.
pub trait Number: Key {}

/// An integer of 32 or 64 bits, which can be summed. Sums wrap.
pub trait Addend: Number {}

/// An integer of up to 64 bits, as a flag: it is set unless it is zero.
pub trait Flag: Key {}

macro_rules! keys {
    ($encoding:ident: $($key:ty),*; $infinity:expr) => {$(
        impl sealed::Sealed for $key {
            const ENCODING: Encoding = Encoding::$encoding;
            const INFINITY_BITS: u64 = $infinity;
        }

        impl Key for $key {}
    )*};
}
keys!(Unsigned: u8, u16, u32, u64, u128, usize; 0);
keys!(Signed: i8, i16, i32, i64, i128, isize; 0);
keys!(Float: half::f16, half::bf16, f32; Self::INFINITY.to_bits() as u64);
keys!(Float: f64; Self::INFINITY.to_bits());

macro_rules! members {
    ($($kind:ident: $($key:ty),*;)*) => { $($(impl $kind for $key {})*)* };
}
members! {
    UnsignedKey: u8, u16, u32, u64, u128, usize;
    Index: u32, u64, i32, i64;
    Number: u32, u64, usize, i32, i64, isize, f32, f64;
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

/// Which keys are equal in `float_order`, or in the default order if it is `None`.
pub(crate) fn canonical<K: Key>(float_order: Option<FloatOrder>) -> Canonical {
    canonical_of(infinity::<K>(), float_order)
}

/// The bits of a float's positive infinity, or zero for an integer.
pub(crate) fn infinity<K: Key>() -> u64 {
    K::INFINITY_BITS
}

/// Like [`canonical`], for a type that is known only by its [`infinity`].
pub(crate) fn canonical_of(infinity: u64, float_order: Option<FloatOrder>) -> Canonical {
    match float_order.unwrap_or_default() {
        FloatOrder::Total => Canonical::IDENTITY,
        FloatOrder::Numeric => Canonical::numeric(infinity),
    }
}

/// A key's bits, extended with zeros.
pub(crate) fn bits<K: Key>(key: K) -> u128 {
    let mut bytes = [0; 16];
    bytes[..size_of::<K>()].copy_from_slice(bytemuck::bytes_of(&key));
    u128::from_le_bytes(bytes)
}
