//! The types that kernels are generic over. They vary by width alone: sign, floats and direction
//! are run-time masks, in [`Order`](crate::data::Order).

use core::ops::{Add, BitAnd, BitOr, BitXor, Shl, Shr, Sub};

use crate::simt::Plain;

/// An unsigned integer as wide as a key.
pub trait Word:
    Plain
    + Ord
    + Into<u128>
    + Add<Output = Self>
    + Sub<Output = Self>
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Shl<u32, Output = Self>
    + Shr<u32, Output = Self>
{
    /// The width in bits.
    const BITS: u32;
    /// No bits set.
    const ZERO: Self;
    /// The lowest bit set.
    const ONE: Self;
    /// All bits set.
    const MAX: Self;

    /// The low bits of `wide`.
    fn truncate(wide: u128) -> Self;

    /// The number of bits up to the highest one that is set.
    fn significant_bits(self) -> u32;

    /// The number of bits below the lowest one that is set.
    fn trailing_zeros(self) -> u32;

    /// The sum, modulo 2^`BITS`.
    fn wrapping_add(self, other: Self) -> Self {
        Self::truncate(self.into().wrapping_add(other.into()))
    }

    /// The difference, modulo 2^`BITS`.
    fn wrapping_sub(self, other: Self) -> Self {
        Self::truncate(self.into().wrapping_sub(other.into()))
    }

    /// The low 32 bits.
    fn low_u32(self) -> u32 {
        self.into() as u32
    }

    /// Passes the word to another lane, 32 bits at a time.
    fn shuffled(self, shuffle: impl Fn(u32) -> u32) -> Self {
        let mut wide = 0;
        for part in 0..Self::BITS.div_ceil(32) {
            let bits = shuffle((self.into() >> (32 * part)) as u32);
            wide |= u128::from(bits) << (32 * part);
        }
        Self::truncate(wide)
    }
}

macro_rules! words {
    ($($word:ty),*) => {$(
        impl Word for $word {
            const BITS: u32 = Self::BITS;
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const MAX: Self = Self::MAX;

            fn truncate(wide: u128) -> Self {
                wide as Self
            }

            fn significant_bits(self) -> u32 {
                Self::BITS - self.leading_zeros()
            }

            fn trailing_zeros(self) -> u32 {
                self.trailing_zeros()
            }
        }
    )*};
}
words!(u8, u16, u32, u64, u128);

/// Evaluates `body`, in which `name` is the unsigned integer type of `1 << log` bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! with_unit {
    ($log:expr, $name:ident => $body:expr) => {
        with_unit!($log, $name in 0: u8, 1: u16, 2: u32, 3: u64, _: u128 => $body)
    };
    ($log:expr, $name:ident in $($arm:tt: $word:ty),* => $body:expr) => {
        match $log {
            $($arm => {
                type $name = $word;
                $body
            })*
        }
    };
}

/// The type of value that a kernel moves with each key.
pub trait Payload: Plain {
    /// Whether keys that compare equal can be told apart, and so must keep their order.
    const STABLE: bool = size_of::<Self>() != 0;

    /// Whether a kernel for this type can also move [packed](crate::collective::PackedValues) values.
    const MAY_BE_PACKED: bool = Self::STABLE;

    /// A key's index in the input, as a payload.
    fn from_index(index: u64) -> Self;
}

/// The value type of a keys-only sort, which must compare all the bits of its keys.
#[derive(Clone, Copy, Default)]
pub struct NoValue;

// SAFETY: it has no bytes.
unsafe impl Plain for NoValue {}

impl Payload for NoValue {
    fn from_index(_: u64) -> Self {
        Self
    }
}

/// A value of exactly 4 bytes in an aligned array. A kernel for this type has no code for packed values,
/// which would take registers that the largest tiles cannot do without.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct AlignedU32(u32);

// SAFETY: an integer.
unsafe impl Plain for AlignedU32 {}

impl Payload for AlignedU32 {
    const MAY_BE_PACKED: bool = false;

    fn from_index(index: u64) -> Self {
        Self(index as u32)
    }
}

impl Payload for u32 {
    fn from_index(index: u64) -> Self {
        index as u32
    }
}

impl Payload for u64 {
    fn from_index(index: u64) -> Self {
        index
    }
}
