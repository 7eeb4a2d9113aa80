//! Ranges of bits, for keys of any type.

use std::ops::Range;

use gpusort::{Argsort, ArgsortHost, Sort, SortHost, Sorted};
use gpusort_inputs::TestKey;

macro_rules! bit_ranges {
    ($($method:ident: $builder:ident),*; $unsigned:tt; $($other:ty),*) => {
        /// Lets generic code ask for a range of bits, which only unsigned keys have.
        pub trait BitRange: TestKey {
            const HAS_BITS: bool = false;

            $(fn $method(builder: $builder<Self>, _: Range<u32>) -> $builder<Self> {
                builder
            })*
        }

        $(impl BitRange for $other {})*
        bit_ranges!(@impl $unsigned {
            const HAS_BITS: bool = true;

            $(fn $method(builder: $builder<Self>, bits: Range<u32>) -> $builder<Self> {
                builder.bits(bits)
            })*
        });
    };
    (@impl ($($key:ty),*) $body:tt) => { $(impl BitRange for $key $body)* };
}
bit_ranges!(
    sort_by_bits: Sort, sorted_by_bits: Sorted, argsort_by_bits: Argsort,
    host_sort_by_bits: SortHost, host_argsort_by_bits: ArgsortHost;
    (u8, u16, u32, u64, u128, usize);
    i8, i16, i32, i64, i128, isize, half::f16, half::bf16, f32, f64
);
