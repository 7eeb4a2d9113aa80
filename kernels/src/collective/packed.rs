//! Moves values that are not aligned words between global and shared memory.
//!
//! Kernels are compiled for values of 4 or 8 bytes. Smaller or misaligned values go through the same
//! kernels: each has a whole word in shared memory, but global memory is accessed in *units* of one or
//! two bytes. The loops are not unrolled, so they add little code.

use crate::data::{KeyValueArrays, Payload};
use crate::simt::{Dims, Global, Shape, Shared, opaque, strided};

/// The loads that a thread has in flight.
type Batch = Dims<1, 8, 0>;

/// An array of values whose size is known only at run time.
#[derive(Clone, Copy)]
pub struct PackedValues {
    array: Global,
    bytes: u32,
}

impl KeyValueArrays {
    /// The values, if there are any and they cannot be accessed as an array of `V`.
    pub fn packed_values<V: Payload>(self) -> Option<PackedValues> {
        let is_packed = V::MAY_BE_PACKED && !self.values.is_null() && !self.values_are_words::<V>();
        is_packed.then_some(PackedValues { array: self.values, bytes: self.value_bytes })
    }
}

impl PackedValues {
    /// The base-2 logarithm of the bytes in a unit.
    fn unit_log(self) -> u32 {
        !(self.array.address() as u32 | self.bytes) & 1
    }

    /// For each of this thread's `items`, copies the value at `index(item)` to `to[place(item)]`,
    /// unless that index is `bound` or more.
    pub fn load<V: Payload>(
        self,
        to: Shared<V>,
        (items, bound): (u32, u32),
        index: impl Fn(u32) -> u32,
        place: impl Fn(u32) -> u32,
    ) {
        for first in strided(0, opaque(items), Batch::ITEMS) {
            let item = |j: u32| (first + j).min(items - 1);
            let (indices, word) = (Batch::items(|j| index(item(j))), |j| to.skip(place(item(j))));
            with_unit!(self.unit_log(), U in 0: u8, _: u16 => {
                let units = self.bytes / size_of::<U>() as u32;
                for unit in strided(0, units, 1) {
                    let from = self.array.cast::<U>().skip(unit);
                    let loaded = Batch::items(|j| match indices[j] < bound {
                        true => from.load(u64::from(indices[j]) * u64::from(units)),
                        false => 0,
                    });
                    (0..Batch::ITEMS).for_each(|j| word(j).cast().store(unit, loaded[j]));
                }
            })
        }
    }

    /// Like [`load`](Self::load), where each place holds the index of its value. A rolled loop could
    /// not take the indices from registers. An index of `u32::MAX` is skipped.
    pub fn gather<V: Payload>(self, to: Shared<V>, items: u32, place: impl Fn(u32) -> u32) {
        self.load(to, (items, u32::MAX), |item| to.skip(place(item)).cast().load(0), &place);
    }

    /// For each slot below `len` for which `route` gives `(place, index)`, copies `from[place]` to
    /// that index. This is number `thread` of the `threads` that share the work. Consecutive threads
    /// write consecutive units, so the stores coalesce whatever the size of a value.
    pub fn store<V: Payload>(
        self,
        (thread, threads): (u32, u32),
        from: Shared<V>,
        len: u32,
        route: impl Fn(u32) -> Option<(u32, u64)>,
    ) {
        with_unit!(self.unit_log(), U in 0: u8, _: u16 => {
            let units = self.bytes / size_of::<U>() as u32;
            // This is exact for up to 8 units in each of 2^16 slots.
            let reciprocal = u64::from((1 << 28) / units.max(1) + 1);
            for at in strided(thread, len * units, threads) {
                let slot = ((u64::from(at) * reciprocal) >> 28) as u32;
                if let Some((place, index)) = route(slot) {
                    let (to, unit) = (self.skip(index).array.cast::<U>(), at - slot * units);
                    to.store(unit, from.skip(place).cast().load(unit));
                }
            }
        })
    }

    /// Exchanges two values in global memory. One thread does this alone.
    pub fn swap(self, a: u64, b: u64) {
        let [a, b] = [a, b].map(|index| self.skip(index).array.cast::<u8>());
        for byte in strided(0, self.bytes, 1) {
            let (from_a, from_b) = (a.load(byte), b.load(byte));
            a.store(byte, from_b);
            b.store(byte, from_a);
        }
    }

    /// The array without its first `count` values.
    pub fn skip(self, count: u64) -> Self {
        Self { array: self.array.cast::<u8>().skip(count * u64::from(self.bytes)).cast(), ..self }
    }
}
