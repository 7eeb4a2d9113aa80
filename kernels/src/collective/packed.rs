//! Moves values that are not aligned words between global and shared memory.
//!
//! Kernels are compiled for values of 4 or 8 bytes. Smaller or misaligned values go through the same
//! kernels: each has a whole word in shared memory, but global memory is accessed in *units* of one or
//! two bytes. The loops over units are not unrolled, so they add little code.

use crate::data::{KeyValueArrays, Payload};
use crate::simt::{Global, Shape, Shared, opaque, strided};

/// An array of values whose size is known only at run time.
#[derive(Clone, Copy)]
pub struct PackedValues {
    array: Global,
    bytes: u32,
}

impl KeyValueArrays {
    /// The values, if there are any and they cannot be accessed as an array of `V`.
    pub fn packed_values<V: Payload>(self) -> Option<PackedValues> {
        let is_packed = V::STABLE && !self.values.is_null() && !self.values_are_words::<V>();
        is_packed.then_some(PackedValues { array: self.values, bytes: self.value_bytes })
    }
}

impl PackedValues {
    /// The base-2 logarithm of the bytes in a unit.
    fn unit_log(self) -> u32 {
        !(self.array.address() as u32 | self.bytes) & 1
    }

    /// For each of this thread's items that has an `index`, copies that value to `to[place(item)]`.
    pub fn load<S: Shape, V: Payload>(
        self,
        to: Shared<V>,
        index: impl Fn(u32) -> Option<u32>,
        place: impl Fn(u32) -> u32,
    ) {
        with_unit!(self.unit_log(), U in 0: u8, _: u16 => {
            let units = self.bytes / size_of::<U>() as u32;
            for unit in strided(0, units, 1) {
                let from = self.array.cast::<U>().skip(unit);
                // An opaque stride keeps LLVM from holding every item's address in registers.
                let stride = u64::from(opaque(units));
                let loaded = S::items(|i| index(i).map_or(0, |at| from.load(u64::from(at) * stride)));
                (0..S::ITEMS).for_each(|i| to.skip(place(i)).cast().store(unit, loaded[i]));
            }
        })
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
