//! The caller's slices, as bytes.

use std::ops::Range;

use bytemuck::Pod;

use crate::memory::{bytes, bytes_mut};

/// A slice whose element type is known only by its size.
pub(super) struct Slice<'a> {
    access: Access<'a>,
    pub element_bytes: usize,
}

enum Access<'a> {
    Read(&'a [u8]),
    Write(&'a mut [u8]),
    /// The input and the output of a sort out of place, which have the same length.
    Apart(&'a [u8], &'a mut [u8]),
}

impl<'a> Slice<'a> {
    pub fn read_only<T: Pod>(elements: &'a [T]) -> Self {
        Self { access: Access::Read(bytes(elements)), element_bytes: size_of::<T>() }
    }

    pub fn writable<T: Pod>(elements: &'a mut [T]) -> Self {
        Self::of_bytes(bytes_mut(elements), size_of::<T>())
    }

    pub fn apart<T: Pod>(input: &'a [T], output: &'a mut [T]) -> Self {
        Self {
            access: Access::Apart(bytes(input), bytes_mut(output)),
            element_bytes: size_of::<T>(),
        }
    }

    pub fn of_bytes(bytes: &'a mut [u8], element_bytes: usize) -> Self {
        Self { access: Access::Write(bytes), element_bytes }
    }

    pub fn is_in_place(&self) -> bool {
        matches!(self.access, Access::Write(_))
    }

    /// If the output is apart from the input, copies the elements in `range` to it. From then on it is
    /// the input too.
    pub fn copy_to_output(&mut self, range: Range<usize>) {
        let range = self.byte_range(&range);
        if let Access::Apart(input, output) = &mut self.access {
            output[range.clone()].copy_from_slice(&input[range]);
            self.access = Access::Write(std::mem::take(output));
        }
    }

    /// The bytes of the input.
    pub fn bytes(&self) -> &[u8] {
        match &self.access {
            Access::Read(bytes) | Access::Apart(bytes, _) => bytes,
            Access::Write(bytes) => bytes,
        }
    }

    /// The bytes of the elements in `range`.
    pub fn bytes_in(&self, range: &Range<usize>) -> &[u8] {
        &self.bytes()[self.byte_range(range)]
    }

    fn byte_range(&self, range: &Range<usize>) -> Range<usize> {
        range.start * self.element_bytes..range.end * self.element_bytes
    }

    /// The bytes that may be written: all, or none if the slice is read-only.
    pub fn output(&mut self) -> &mut [u8] {
        match &mut self.access {
            Access::Read(_) => &mut [],
            Access::Write(bytes) | Access::Apart(_, bytes) => bytes,
        }
    }

    fn part(&mut self, range: &Range<usize>) -> Slice<'_> {
        let range = self.byte_range(range);
        let access = match &mut self.access {
            Access::Read(bytes) => Access::Read(&bytes[range]),
            Access::Write(bytes) => Access::Write(&mut bytes[range]),
            Access::Apart(input, output) => {
                Access::Apart(&input[range.clone()], &mut output[range])
            }
        };
        Slice { access, element_bytes: self.element_bytes }
    }
}

/// The slices of one sort, which all have the same length.
pub(super) struct Slices<'a> {
    pub keys: Slice<'a>,
    /// The values columns, or the indices of an argsort.
    pub others: Vec<Slice<'a>>,
}

impl<'a> Slices<'a> {
    pub fn len(&self) -> usize {
        self.keys.bytes().len() / self.keys.element_bytes
    }

    /// The keys, and then the others.
    pub fn iter(&self) -> impl Iterator<Item = &Slice<'a>> {
        [&self.keys].into_iter().chain(&self.others)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Slice<'a>> {
        [&mut self.keys].into_iter().chain(&mut self.others)
    }

    /// The elements in `range`, of each slice.
    pub fn part(&mut self, range: Range<usize>) -> Slices<'_> {
        let others = self.others.iter_mut().map(|slice| slice.part(&range)).collect();
        Slices { keys: self.keys.part(&range), others }
    }

    /// Fills the indices of an argsort.
    pub fn write_indices(&mut self, indices: impl Iterator<Item = usize>) {
        let index_bytes = self.others[0].element_bytes;
        for (bytes, index) in self.others[0].output().chunks_exact_mut(index_bytes).zip(indices) {
            bytes.copy_from_slice(&(index as u64).to_le_bytes()[..index_bytes]);
        }
    }
}
