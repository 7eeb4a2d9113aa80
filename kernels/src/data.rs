//! How kernel parameters describe the caller's data.

use crate::order::Order;
use crate::simt::Global;

/// Keys and their values, in parallel arrays.
///
/// In a source, null values stand for each key's index. In a destination, a null array is skipped.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Columns {
    /// The keys.
    pub keys: Global,
    /// The values.
    pub values: Global,
}

/// An array of `u32` or of `u64`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Integers {
    /// The array, or null.
    pub array: Global,
    /// Whether the elements are `u64`.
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
}

/// A length, of which the host may know only a bound.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Len {
    /// The length of the buffers.
    pub bound: u64,
    /// The length to use, if it is smaller.
    pub on_device: Integers,
}

impl Len {
    /// The length.
    pub fn get(self) -> u64 {
        self.on_device.load_or(0, self.bound).min(self.bound)
    }
}

/// A whole sort, or one pass of it: what to read, where to write, and in which order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Transfer {
    /// How keys compare.
    pub order: Order,
    /// What is read.
    pub from: Columns,
    /// What is written.
    pub to: Columns,
    /// The number of keys.
    pub len: Len,
}
