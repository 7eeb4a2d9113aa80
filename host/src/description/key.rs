//! Where a key lies, and how it compares.

use gpusort_kernels::data::{Encoding, Order};

use super::array::Array;
use crate::key::{self, Key};

/// A key at the same offset in each element of an array, with its direction.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Field {
    pub offset: usize,
    pub bytes: usize,
    pub encoding: Encoding,
    pub descending: bool,
}

impl Field {
    /// Each element is a `K`.
    pub fn whole<K: Key>(descending: bool) -> Self {
        Self { offset: 0, bytes: size_of::<K>(), encoding: key::encoding::<K>(), descending }
    }

    /// The order by all of the key's bits.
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
        let (bytes, encoding) = (array.element_bytes, Encoding::Unsigned);
        Self { array, field: Field { offset: 0, bytes, encoding, descending: false } }
    }

    /// Whether the array holds only this key, and not a struct around it.
    pub fn is_column(&self) -> bool {
        self.array.element_bytes == self.field.bytes
    }
}
