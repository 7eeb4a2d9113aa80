//! Brings any sort down to keys with values of 0, 4 or 8 bytes, and chooses its algorithm.

use gpusort_kernels::adaptive::MAX_LEN;
use gpusort_kernels::data::{Columns, Integers, Len, Transfer};
use gpusort_kernels::order::Order;
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;

use super::{Array, Lookup, Plan};
use crate::Result;

/// How a sort is done. Every algorithm gives the same result.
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

pub(crate) struct Job {
    pub keys: Array,
    pub payload: Payload,
    pub len: Len,
    pub order: Order,
    pub algorithm: Algorithm,
}

pub(crate) enum Payload {
    Nothing,
    Values(Array),
    /// Gets the order of the keys, which are not written.
    Indices(Array),
}

/// A sort that the kernels can do as it is.
#[derive(Clone, Copy)]
pub(super) struct Sort {
    pub data: Transfer,
    pub widths: Widths,
}

impl Plan<'_> {
    pub fn sort(&mut self, job: Job) -> Result<()> {
        let Job { keys, len, order, algorithm, .. } = job;
        let columns = |keys, values| Columns { keys, values };
        let run = |plan: &mut Self, from, to, value| {
            let widths = Widths { key: keys.element_bytes, value };
            plan.choose(Sort { data: Transfer { order, from, to, len }, widths }, algorithm)
        };
        let keys_alone = columns(keys.start, Global::NULL);

        match job.payload {
            _ if len.bound == 0 => Ok(()),
            Payload::Indices(indices) => {
                run(self, keys_alone, columns(Global::NULL, indices.start), indices.element_bytes)
            }
            _ if len.bound == 1 || order.bits().is_empty() => Ok(()),
            Payload::Nothing | Payload::Values(Array { element_bytes: 0, .. }) => {
                // Keys that tie on some of their bits still differ, so they need a stable kernel.
                let is_bare = order.bits().len() == 8 * keys.element_bytes;
                run(self, keys_alone, keys_alone, if is_bare { 0 } else { 4 })
            }
            Payload::Values(Array { start, element_bytes: bytes @ (4 | 8) })
                if start.address().is_multiple_of(bytes as u64) =>
            {
                run(self, columns(keys.start, start), columns(keys.start, start), bytes)
            }
            // Small values travel in words, which costs two streaming copies and no random reads.
            Payload::Values(values) if values.element_bytes <= 8 => {
                let words = self.take_array(len.bound, values.element_bytes.next_multiple_of(4));
                let pairs = columns(keys.start, words.start);
                self.gather(values, words, len, Lookup::trusted(Integers::NONE))?;
                run(self, pairs, pairs, words.element_bytes)?;
                self.copy(words, values, len)
            }
            // Large ones stay put while their indices travel, and then move once.
            Payload::Values(values) => {
                let wide = len.bound > 1 << 32;
                let indices = self.take_array(len.bound, if wide { 8 } else { 4 });
                let moved = self.overlay(
                    |plan| {
                        run(
                            plan,
                            keys_alone,
                            columns(keys.start, indices.start),
                            indices.element_bytes,
                        )
                    },
                    |plan| plan.take_array(len.bound, values.element_bytes),
                )?;
                self.gather(
                    values,
                    moved,
                    len,
                    Lookup::trusted(Integers { array: indices.start, wide }),
                )?;
                self.copy(moved, values, len)
            }
        }
    }

    /// Lets `then` reuse the scratch that `first` takes.
    fn overlay<T>(
        &mut self,
        first: impl FnOnce(&mut Self) -> Result<()>,
        then: impl FnOnce(&mut Self) -> T,
    ) -> Result<T> {
        let start = self.used;
        first(self)?;
        let end = std::mem::replace(&mut self.used, start);
        let carved = then(self);
        self.used = self.used.max(end);
        Ok(carved)
    }

    fn choose(&mut self, sort: Sort, algorithm: Algorithm) -> Result<()> {
        match algorithm {
            Algorithm::TwoBit => return self.two_bit(sort),
            Algorithm::EightBit => return self.eight_bit(sort),
            Algorithm::Adaptive => {}
        }
        let (len, bits) = (sort.data.len.bound, sort.data.order.bits().len());
        let mut one_blocks = self.families(self.tuning().one_block, sort.widths);
        if let Some(family) = one_blocks.find(|family| len <= family.sort.tile.into()) {
            self.launch(&family.sort, 1, sort.data);
            Ok(())
        } else if bits > RADIX_BITS && len <= MAX_LEN {
            self.adaptive(sort)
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
    pub(super) fn spare(&mut self, Sort { data, widths }: Sort) -> Columns {
        let value_bytes = if data.to.values.is_null() { None } else { Some(widths.value) };
        Columns {
            keys: self.take_array(data.len.bound, widths.key).start,
            values: value_bytes
                .map_or(Global::NULL, |bytes| self.take_array(data.len.bound, bytes).start),
        }
    }

    /// The output, with scratch for its keys if it has none: somewhere to be between passes.
    pub(super) fn home(&mut self, Sort { data, widths }: Sort) -> Columns {
        if data.to.keys.is_null() {
            return Columns { keys: self.take_array(data.len.bound, widths.key).start, ..data.to };
        }
        data.to
    }
}
