//! Packs several keys into one unsigned integer that sorts as they do, and unpacks them.

use gpusort_kernels::adapters::fields::{self, MAX_FIELDS, PackParams};
use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::tuning::single::{BySize, PACK, UNPACK};

use super::planner::{Plan, tiles};
use crate::description::{Array, SortKey};

/// The widest key that the sorts take.
const MAX_KEY_BYTES: usize = 16;

impl Plan<'_> {
    /// Returns scratch with a packed key for each of the `indices`, or for each element if there are
    /// none. It has the ordinals of `keys` in its top bytes, and zeros below them.
    pub(super) fn pack(&mut self, keys: &[SortKey], indices: Integers, len: Len) -> Array {
        let packed = self.take_array(len.bound, packed_bytes(keys).next_power_of_two().max(4));
        self.launch_packing(&PACK, keys, indices, packed, len);
        packed
    }

    /// Writes `keys` back from their packed form.
    pub(super) fn unpack(&mut self, keys: &[SortKey], packed: Array, len: Len) {
        self.launch_packing(&UNPACK, keys, Integers::NONE, packed, len);
    }

    fn launch_packing(
        &mut self,
        kernels: &BySize<PackParams>,
        keys: &[SortKey],
        indices: Integers,
        packed: Array,
        len: Len,
    ) {
        let fields = std::array::from_fn(|number| {
            let SortKey { array, field } = keys[number.min(keys.len() - 1)];
            let shift = 8 * (packed.element_bytes - field.bytes) as u32;
            fields::Field {
                order: field.order().shifted(shift),
                canonical: field.canonical().shifted(shift),
                array: array.skip_bytes(field.offset).start,
                stride: array.element_bytes as u32,
                bytes: if number < keys.len() { field.bytes as u32 } else { 0 },
            }
        });
        let kernel = kernels.of(packed.element_bytes);
        let params = PackParams { fields, indices, len, keys: packed.start };
        self.launch(kernel, tiles(kernel, len.bound), params);
    }
}

/// The bytes that `keys` fill in a packed key.
pub(super) fn packed_bytes(keys: &[SortKey]) -> usize {
    keys.iter().map(|key| key.field.bytes).sum()
}

pub(super) fn can_pack(keys: &[SortKey]) -> bool {
    keys.len() <= MAX_FIELDS && packed_bytes(keys) <= MAX_KEY_BYTES
}
