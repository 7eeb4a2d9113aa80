//! Where a key lies, and how it compares.

use gpusort_kernels::data::{Canonical, Encoding, Order};

use super::array::Array;
use crate::FloatOrder;
use crate::key::{self, Key};

/// A key at the same offset in each element of an array, with its direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: usize,
    pub bytes: usize,
    pub encoding: Encoding,
    pub descending: bool,
    /// The bits of a float's positive infinity, or zero for an integer.
    pub infinity: u64,
    /// The order of floats, if the caller named one.
    pub float_order: Option<FloatOrder>,
}

impl Field {
    /// Each element is a `K`.
    pub fn whole<K: Key>(descending: bool) -> Self {
        let (encoding, infinity) = (key::encoding::<K>(), key::infinity::<K>());
        Self { offset: 0, bytes: size_of::<K>(), encoding, descending, infinity, float_order: None }
    }

    /// Which keys are equal although their bits differ.
    pub fn canonical(self) -> Canonical {
        key::canonical_of(self.infinity, self.float_order)
    }

    /// Whether this is a float in the numeric order.
    pub fn is_numeric(self) -> bool {
        !self.canonical().is_identity()
    }

    /// The order by all bits of the key's [canonical](Self::canonical) form.
    pub fn order(self) -> Order {
        Order::whole(self.bytes, self.encoding, self.descending)
    }
}

/// One term of a sort's order: a field, and the array that holds it.
#[derive(Clone, Copy)]
pub(crate) struct SortKey {
    pub array: Array,
    pub field: Field,
}

impl SortKey {
    /// The elements of `array`, which are of type `K`.
    pub fn column<K: Key>(array: Array, descending: bool) -> Self {
        Self { array, field: Field::whole::<K>(descending) }
    }

    /// The elements of `array` as unsigned integers, ascending.
    pub fn unsigned(array: Array) -> Self {
        Self { array, field: Field { bytes: array.element_bytes, ..Field::whole::<u8>(false) } }
    }

    /// Whether the array holds only this key, and not a struct around it.
    pub fn is_column(&self) -> bool {
        self.array.element_bytes == self.field.bytes
    }
}
