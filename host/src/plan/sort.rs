//! Brings any sort down to keys with values of 0, 4 or 8 bytes, and chooses its algorithm.

use gpusort_kernels::data::{
    Encoding, Integers, KeyValueArrays, Len, MAX_LEN, Order, Rows, SortArgs,
};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;

use super::{Array, Field, Plan};
use crate::Result;

/// How a sort is done. Every algorithm gives the same result.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let mut keys = gpu.upload(b"cab")?;
/// gpu.sort(&mut keys).algorithm(gpusort::Algorithm::TwoBit).run()?;
/// assert_eq!(keys.to_vec()?, b"abc");
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Algorithm {
    /// The fastest. It splits the keys by their top bits, or by a sample where they are skewed, and
    /// sorts each bucket inside a block: about three passes over the data, at any width of key.
    /// Very short inputs and very narrow keys get methods of their own.
    #[default]
    Adaptive,
    /// A radix sort with a pass for every 8 bits, from the lowest up. Its time depends little on
    /// the data.
    EightBit,
    /// The classic radix sort, with a pass for every 2 bits. It is there to be read and measured.
    TwoBit,
}

/// Up to this many bits, two radix passes beat the adaptive sort's three.
const RADIX_BITS: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Job {
    pub keys: Array,
    pub payload: Payload,
    pub len: Len,
    pub order: Order,
    pub layout: Layout,
    pub algorithm: Algorithm,
}

impl Job {
    /// Whether equal keys cannot be told apart. Keys that tie on some of their bits still can.
    fn is_keys_only(&self) -> bool {
        matches!(self.payload, Payload::Nothing | Payload::Values(Array { element_bytes: 0, .. }))
            && self.order.bits().len() == 8 * self.keys.element_bytes
    }
}

/// What is sorted on its own. All but a whole sort are limited to [`MAX_LEN`] keys.
#[derive(Clone, Copy)]
pub(crate) enum Layout {
    Whole,
    Rows(Rows),
    /// At least one offset.
    Segments {
        offsets: Integers,
        count: u32,
    },
}

#[derive(Clone, Copy)]
pub(crate) enum Payload {
    Nothing,
    Values(Array),
    /// Gets the order of the keys, which are not written.
    Indices(Array),
}

/// A sort that the kernels can do as it is.
#[derive(Clone, Copy)]
pub(super) struct Sort {
    pub data: SortArgs,
    pub widths: Widths,
}

impl Plan<'_> {
    pub fn sort(&mut self, mut job: Job) -> Result<()> {
        if let Layout::Rows(Rows { count: 1, width, .. }) = job.layout {
            (job.layout, job.len.bound) = (Layout::Whole, width.into());
        }
        let Job { keys, len, order, layout, .. } = job;
        let (keys_alone, is_whole) =
            (columns(keys.start, Global::NULL), matches!(layout, Layout::Whole));
        let is_trivial = match (job.payload, layout) {
            // Offsets are checked whatever there is to sort.
            (_, Layout::Segments { .. }) => false,
            (Payload::Indices(_), _) => len.bound == 0,
            (_, Layout::Rows(Rows { width: 1, .. })) => true,
            _ => len.bound <= 1 || order.bits().is_empty(),
        };
        match job.payload {
            _ if is_trivial => Ok(()),
            _ if !is_whole && keys.element_bytes < 4 => self.sort_widened(job),
            Payload::Indices(indices) => self.choose(
                job,
                keys_alone,
                columns(Global::NULL, indices.start),
                indices.element_bytes,
            ),
            Payload::Nothing | Payload::Values(Array { element_bytes: 0, .. }) => {
                self.choose(job, keys_alone, keys_alone, if job.is_keys_only() { 0 } else { 4 })
            }
            Payload::Values(Array { start, element_bytes: bytes @ (4 | 8) })
                if start.address().is_multiple_of(bytes as u64) =>
            {
                self.choose(job, columns(keys.start, start), columns(keys.start, start), bytes)
            }
            // Small values travel in words, which costs two streaming copies and no random reads.
            Payload::Values(values) if values.element_bytes <= 8 => {
                let words = self.widen(values, len);
                self.sort(Job { payload: Payload::Values(words), ..job })?;
                self.narrow(words, values, len)
            }
            // Large ones stay put while their indices travel, and then move once.
            Payload::Values(values) => {
                let indices = self.take_indices(len);
                let to = columns(keys.start, indices.start);
                // Those that a kernel makes up count from their span, and cover no gaps.
                if !is_whole {
                    self.count_up(indices, len);
                }
                let from = if is_whole { keys_alone } else { to };
                self.scoped(|plan| plan.choose(job, from, to, indices.element_bytes))?;
                self.permute(values, indices, len)
            }
        }
    }

    /// Sorts narrow keys as words, since the kernels for spans take nothing less.
    fn sort_widened(&mut self, job: Job) -> Result<()> {
        let (words, padding) = (self.widen(job.keys, job.len), 4 - job.keys.element_bytes as u32);
        let order = job.order.shifted(8 * padding);
        let order = if job.is_keys_only() { order.down_to_zero() } else { order };
        self.sort(Job { keys: words, order, ..job })?;
        match job.payload {
            Payload::Indices(_) => Ok(()),
            _ => self.narrow(words, job.keys, job.len),
        }
    }

    /// Scratch that has each element in the top bytes of a word.
    fn widen(&mut self, array: Array, len: Len) -> Array {
        let (bytes, encoding) = (array.element_bytes, Encoding::Unsigned);
        let raw = Field { offset: 0, bytes, encoding, descending: false };
        self.pack(&[(array, raw)], Integers::NONE, len)
    }

    /// Undoes [`widen`](Self::widen).
    fn narrow(&mut self, words: Array, array: Array, len: Len) -> Result<()> {
        self.copy(words.skip_bytes(words.element_bytes - array.element_bytes), array, len)
    }

    fn choose(
        &mut self,
        job: Job,
        from: KeyValueArrays,
        to: KeyValueArrays,
        value_bytes: usize,
    ) -> Result<()> {
        let [from, to] =
            [from, to].map(|arrays| KeyValueArrays { value_bytes: value_bytes as u32, ..arrays });
        let data = SortArgs { order: job.order, from, to, len: job.len };
        let sort =
            Sort { data, widths: Widths { key: job.keys.element_bytes, value: value_bytes } };
        match job.layout {
            Layout::Whole => self.whole(sort, job.algorithm),
            Layout::Rows(rows) => self.rows(sort, rows),
            Layout::Segments { offsets, count } => self.segments(sort, offsets, count),
        }
    }

    fn whole(&mut self, sort: Sort, algorithm: Algorithm) -> Result<()> {
        match algorithm {
            Algorithm::TwoBit => return self.two_bit(sort),
            Algorithm::EightBit => return self.eight_bit(sort),
            Algorithm::Adaptive => {}
        }
        let (len, bits) = (sort.data.len.bound, sort.data.order.bits().len());
        let row = (len <= MAX_LEN).then(|| Rows::dense(1, len as u32));
        if row.is_some_and(|row| self.few_rows(sort, row)) {
            Ok(())
        } else if let Some(row) = row.filter(|_| bits > RADIX_BITS) {
            self.adaptive(sort, row.into())
        } else if sort.widths.value == 0
            && bits <= RADIX_BITS
            && len >= self.tuning().keys_per_counter << bits
        {
            self.counting(sort)
        } else {
            self.eight_bit(sort)
        }
    }

    /// Scratch for a copy of the data.
    pub(super) fn alternate(&mut self, Sort { data, widths }: Sort) -> KeyValueArrays {
        let value_bytes = if data.to.values.is_null() { None } else { Some(widths.value) };
        KeyValueArrays {
            keys: self.take_array(data.len.bound, widths.key).start,
            values: value_bytes
                .map_or(Global::NULL, |bytes| self.take_array(data.len.bound, bytes).start),
            ..data.to
        }
    }

    /// The output, with scratch for its keys if it has none: somewhere to be between passes.
    pub(super) fn primary(&mut self, Sort { data, widths }: Sort) -> KeyValueArrays {
        if data.to.keys.is_null() {
            return KeyValueArrays {
                keys: self.take_array(data.len.bound, widths.key).start,
                ..data.to
            };
        }
        data.to
    }
}

fn columns(keys: Global, values: Global) -> KeyValueArrays {
    KeyValueArrays { keys, values, value_bytes: 0 }
}
