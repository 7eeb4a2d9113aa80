//! Arrays without their element type.

use std::ops::Range;

use gpusort_kernels::data::{Encoding, Integers, Len};
use gpusort_kernels::simt::Global;

use crate::key::{self, Index};

/// An array whose element type is known only by its size.
#[derive(Clone, Copy)]
pub(crate) struct Array {
    pub start: Global,
    pub len: usize,
    pub element_bytes: usize,
    /// Whether the elements are indices of a signed type. See [`of_index`](Self::of_index).
    pub is_signed: bool,
}

impl Array {
    pub fn at(address: u64, len: usize, element_bytes: usize) -> Self {
        Self { start: Global::at(address), len, element_bytes, is_signed: false }
    }

    /// An array that has no device memory yet, such as a result that is still to be allocated. It can
    /// be checked and planned for, because planning only asks whether an address is null and how it is
    /// aligned.
    pub fn placeholder<T>(len: usize) -> Self {
        Self::at(16, len, size_of::<T>())
    }

    /// A [placeholder](Self::placeholder) for indices.
    pub fn placeholder_indices<I: Index>(len: usize) -> Self {
        Self::placeholder::<I>(len).of_index::<I>()
    }

    /// The same array, known to hold a caller's indices, offsets, lengths or counts of type `I`.
    pub fn of_index<I: Index>(self) -> Self {
        Self { is_signed: key::encoding::<I>() == Encoding::Signed, ..self }
    }

    /// The greatest index that an element can hold. A negative one reads as more than this.
    pub fn max_index(self) -> u64 {
        u64::MAX >> (64 - 8 * self.element_bytes + usize::from(self.is_signed))
    }

    pub fn bytes(self) -> usize {
        self.len * self.element_bytes
    }

    /// Whether kernels can load each element as one word of its size.
    pub fn is_aligned(self) -> bool {
        self.start.address().is_multiple_of(self.element_bytes as u64)
    }

    /// The array as a kernel parameter. Its elements must be integers of 32 or 64 bits.
    pub fn integers(self) -> Integers {
        Integers { array: self.start, wide: self.element_bytes == 8 }
    }

    /// The array's length as a kernel parameter, cut short by the one element of `len_from`.
    pub fn len_or(self, len_from: Option<Self>) -> Len {
        Len { bound: self.len as u64, on_device: len_from.map_or(Integers::NONE, Self::integers) }
    }

    /// Some of the elements.
    pub fn slice(self, range: Range<usize>) -> Self {
        Self { len: range.len(), ..self.skip_bytes(range.start * self.element_bytes) }
    }

    /// The array without its first `count` elements.
    pub fn skip(self, count: usize) -> Self {
        self.slice(count..self.len)
    }

    /// The same stride, starting `bytes` into the first element.
    pub fn skip_bytes(self, bytes: usize) -> Self {
        Self { start: Global::at(self.start.address() + bytes as u64), ..self }
    }
}
