//! How kernel parameters describe the caller's arrays.

use crate::data::{Payload, SortOrder};
use crate::simt::{Global, Shape};

/// Keys and their values, in parallel arrays.
///
/// If the values of a source are null, each key's index serves as its value. A null array in a
/// destination is not written.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct KeyValueArrays {
    /// The keys.
    pub keys: Global,
    /// The values, at any alignment.
    pub values: Global,
    /// The size of a value, which is at most that of the kernel's value type.
    pub value_bytes: u32,
}

impl KeyValueArrays {
    /// Whether there are values, and they are an aligned array of `V`. Any other values are
    /// [packed](crate::collective::PackedValues).
    pub fn values_are_words<V: Payload>(self) -> bool {
        let (bytes, address) = (size_of::<V>() as u32, self.values.address() as u32);
        let is_word = (self.value_bytes == bytes) & address.is_multiple_of(bytes);
        V::STABLE && !self.values.is_null() & (is_word | !V::MAY_BE_PACKED)
    }
}

/// An array of integers of 32 or 64 bits, which are read as unsigned.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Integers {
    /// The array, or null.
    pub array: Global,
    /// Whether the elements have 64 bits.
    pub wide: bool,
}

impl Integers {
    /// No array.
    pub const NONE: Self = Self { array: Global::NULL, wide: false };

    /// Reads an element, or returns `default` if there is no array.
    pub fn load_or(self, index: u64, default: u64) -> u64 {
        match (self.array.is_null(), self.wide) {
            (true, _) => default,
            (false, true) => self.array.cast::<u64>().load(index),
            (false, false) => self.array.cast::<u32>().load(index).into(),
        }
    }

    /// Reads an element for each item, or returns the `indices` themselves if there is no array.
    pub fn load_all<S: Shape>(self, indices: S::Items<u64>) -> S::Items<u64> {
        match (self.array.is_null(), self.wide) {
            (true, _) => indices,
            (false, true) => S::items(|i| self.array.cast::<u64>().load(indices[i])),
            (false, false) => S::items(|i| self.array.cast::<u32>().load(indices[i]).into()),
        }
    }

    /// Writes `value`, truncated to the width of an element.
    pub fn store(self, index: u64, value: u64) {
        match self.wide {
            true => self.array.cast().store(index, value),
            false => self.array.cast().store(index, value as u32),
        }
    }

    /// Adds to the first element atomically, wrapping.
    pub fn add(self, amount: u64) {
        match self.wide {
            true => _ = self.array.cast::<u64>().fetch_add(amount),
            false => _ = self.array.cast::<u32>().fetch_add(amount as u32),
        }
    }
}

/// An array of integers of up to 8 bytes, used as flags. Any value but zero counts as set.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Flags {
    /// The array, or null.
    pub array: Global,
    /// The base-2 logarithm of an element's size in bytes.
    pub size_log: u32,
}

impl Flags {
    /// No array.
    pub const NONE: Self = Self { array: Global::NULL, size_log: 0 };

    /// Whether each item's flag is set. If there is no array, all are.
    pub fn load_all<S: Shape>(self, indices: S::Items<u64>) -> S::Items<bool> {
        if self.array.is_null() {
            return S::items(|_| true);
        }
        with_unit!(self.size_log, F in 0: u8, 1: u16, 2: u32, _: u64 => {
            S::items(|i| self.array.cast::<F>().load(indices[i]) != 0)
        })
    }
}

/// A length that may be stored on the device, in which case the host knows only an upper bound.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Len {
    /// The length of the buffers.
    pub bound: u64,
    /// The actual length, if this is not null. It is clamped to `bound`.
    pub on_device: Integers,
}

impl Len {
    /// A length that the host knows.
    pub fn of(bound: u64) -> Self {
        Self { bound, on_device: Integers::NONE }
    }

    /// The length.
    pub fn get(self) -> u64 {
        self.on_device.load_or(0, self.bound).min(self.bound)
    }
}

/// A whole sort, or one pass of it: what to read, where to write, and in which order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct SortArgs {
    /// How keys compare.
    pub order: SortOrder,
    /// What is read.
    pub from: KeyValueArrays,
    /// What is written.
    pub to: KeyValueArrays,
    /// The number of keys.
    pub len: Len,
    /// If this is not null, it takes the place of the values of `to`, which are null. The values are
    /// then 32-bit indices, and only this last write widens them.
    pub wide_indices: Global<u64>,
}

impl SortArgs {
    /// Whether a kernel for values of type `V` has to write [`wide_indices`](Self::wide_indices).
    pub fn widens<V: Payload>(&self) -> bool {
        size_of::<V>() == size_of::<u32>() && !self.wide_indices.is_null()
    }
}
