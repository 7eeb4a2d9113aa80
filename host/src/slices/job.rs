//! A sort of host memory as the user asked for it, with the types erased.

use std::ops::Range;

use super::{Progress, cpu, trips};
use crate::key::Ordering;
use crate::{Algorithm, Error, Gpu, Key, Result};

pub(super) struct Job<'a> {
    pub gpu: &'a Gpu,
    pub ordering: Ordering,
    /// The bytes in a value, or in an index.
    pub value_bytes: usize,
    pub is_argsort: bool,
    pub parts: Parts<'a>,
    pub algorithm: Option<Algorithm>,
    pub limit: Option<usize>,
    pub report: Option<Box<dyn FnMut(Progress) + 'a>>,
}

impl<'a> Job<'a> {
    pub fn new<K: Key>(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            ordering: Ordering::of::<K>(),
            value_bytes: 0,
            is_argsort: false,
            parts: Parts::Whole,
            algorithm: None,
            limit: None,
            report: None,
        }
    }

    /// The bytes in a key, and in a value.
    pub fn widths(&self) -> [usize; 2] {
        [self.ordering.key_bytes, self.value_bytes]
    }

    pub fn run(self, len: usize, mut arrays: Arrays) -> Result<()> {
        self.gpu.refuse_recording()?;
        let order = self.ordering.order()?;
        self.parts.check(len)?;
        if self.limit.is_some() {
            trips::fit(&self, len).map(drop)?;
        }
        if self.algorithm.is_none() && cpu::sort(&self, &order, len, &mut arrays)? {
            return Ok(());
        }
        trips::sort(self, len, arrays)
    }
}

/// The caller's keys, as bytes.
pub(super) enum Keys<'a> {
    Sorted(&'a mut [u8]),
    /// Those of an argsort.
    Read(&'a [u8]),
}

/// The caller's slices.
pub(super) struct Arrays<'a> {
    pub keys: Keys<'a>,
    /// The values, or the indices.
    pub values: &'a mut [u8],
}

impl Arrays<'_> {
    /// The elements in `range`.
    pub fn part(&mut self, job: &Job, range: Range<usize>) -> Arrays<'_> {
        let [in_keys, in_values] = job.widths().map(|width| range.start * width..range.end * width);
        let keys = match &mut self.keys {
            Keys::Sorted(keys) => Keys::Sorted(&mut keys[in_keys]),
            Keys::Read(keys) => Keys::Read(&keys[in_keys]),
        };
        Arrays { keys, values: &mut self.values[in_values] }
    }

    /// The keys and the values.
    pub fn columns(&self) -> [&[u8]; 2] {
        match &self.keys {
            Keys::Sorted(keys) => [keys, self.values],
            Keys::Read(keys) => [keys, self.values],
        }
    }

    /// What may be written of them.
    pub fn outputs(&mut self) -> [&mut [u8]; 2] {
        match &mut self.keys {
            Keys::Sorted(keys) => [keys, self.values],
            Keys::Read(_) => [&mut [], self.values],
        }
    }

    /// Makes the values `indices`, of `index_bytes` each.
    pub fn write_indices(&mut self, index_bytes: usize, indices: impl Iterator<Item = usize>) {
        let numbered = self.values.chunks_exact_mut(index_bytes).zip(indices);
        numbered.for_each(|(bytes, index)| {
            bytes.copy_from_slice(&(index as u64).to_le_bytes()[..index_bytes])
        });
    }
}

/// What is sorted on its own.
#[derive(Clone, Copy)]
pub(super) enum Parts<'a> {
    Whole,
    Rows(usize),
    Segments { bytes: &'a [u8], offset_bytes: usize },
}

impl Parts<'_> {
    /// The number of spans among `len` keys.
    pub fn count(self, len: usize) -> usize {
        match self {
            Self::Whole => 1,
            Self::Rows(width) => len / width,
            Self::Segments { bytes, offset_bytes } => bytes.len() / offset_bytes - 1,
        }
    }

    /// Where span `number` starts, and the one before it ends.
    pub fn offset(self, len: usize, number: usize) -> usize {
        match self {
            Self::Whole => number * len,
            Self::Rows(width) => number * width,
            Self::Segments { bytes, offset_bytes: 4 } => {
                bytemuck::cast_slice::<u8, u32>(bytes)[number] as usize
            }
            Self::Segments { bytes, .. } => bytemuck::cast_slice::<u8, u64>(bytes)[number] as usize,
        }
    }

    pub fn spans(self, len: usize) -> impl Iterator<Item = Range<usize>> {
        (0..self.count(len))
            .map(move |number| self.offset(len, number)..self.offset(len, number + 1))
    }

    fn check(self, len: usize) -> Result<()> {
        match self {
            Self::Rows(width) => crate::checks::check_width(width, len),
            Self::Segments { bytes: [], .. } => Err(crate::checks::NO_OFFSETS),
            Self::Segments { .. } => {
                let ascend = self.spans(len).all(|span| span.start <= span.end);
                if ascend && self.offset(len, self.count(len)) <= len {
                    Ok(())
                } else {
                    Err(Error::BadOffsets)
                }
            }
            Self::Whole => Ok(()),
        }
    }
}
