//! Sorts by several fields, of one array of records or of separate columns.

use gpusort_kernels::adapters::fields::{self, MAX_FIELDS, PackParams};
use gpusort_kernels::adapters::zip::ZipParams;
use gpusort_kernels::data::{Encoding, Integers, Len, Order};
use gpusort_kernels::primitives::gather::Lookup;
use gpusort_kernels::tuning::single::{BySize, PACK, UNPACK, ZIP};

use super::copy::check_element;
use super::{Array, Job, Layout, Payload, Plan, tiles};
use crate::{Algorithm, Key, Result, key};

/// The widest key that the sorts take.
const KEY_BYTES: usize = 16;

/// A key at the same place in each element of an array.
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

    fn order(self) -> Order {
        Order::whole(self.bytes, self.encoding, self.descending)
    }
}

impl Plan<'_> {
    /// Orders the elements of all `arrays` by `fields`, of which the first matters most.
    pub fn sort_by_fields(
        &mut self,
        fields: &[(Array, Field)],
        arrays: &[Array],
        len: Len,
    ) -> Result<()> {
        match (fields, arrays) {
            _ if fields.is_empty() || len.bound < 2 => Ok(()),
            _ if fit_one_key(fields) && fields.iter().all(is_column) => {
                self.sort_columns(fields, arrays, len)
            }
            (&[(_, field)], &[records]) if can_zip(records, field) => {
                self.sort_zipped(records, field, len)
            }
            (_, &[records]) if records.element_bytes <= 8 && fit_one_key(fields) => {
                self.sort_packed(fields, Integers::NONE, Payload::Values(records), len)
            }
            _ => {
                let indices = self.take_indices(len);
                self.argsort_by_fields(fields, indices, len)?;
                arrays.iter().try_for_each(|&array| self.permute(array, indices, len))
            }
        }
    }

    /// As many fields as fit make one key. Stable sorts take those from the last to the first.
    pub fn argsort_by_fields(
        &mut self,
        mut fields: &[(Array, Field)],
        indices: Array,
        len: Len,
    ) -> Result<()> {
        fields.iter().try_for_each(|(array, _)| check_element(array.element_bytes))?;
        if fields.is_empty() || len.bound == 0 {
            self.count_up(indices, len);
            return Ok(());
        }
        let (mut so_far, mut payload) = (Integers::NONE, Payload::Indices(indices));
        while let Some(start) = (0..fields.len()).find(|&start| fit_one_key(&fields[start..])) {
            self.sort_packed(&fields[start..], so_far, payload, len)?;
            (fields, so_far, payload) =
                (&fields[..start], indices.integers(), Payload::Values(indices));
        }
        Ok(())
    }

    /// The sorted keys give back the columns that they were made of, with no random reads.
    fn sort_columns(
        &mut self,
        fields: &[(Array, Field)],
        arrays: &[Array],
        len: Len,
    ) -> Result<()> {
        let is_other = |array: &Array| fields.iter().all(|(column, _)| column.start != array.start);
        let others: Vec<_> = arrays.iter().copied().filter(is_other).collect();
        let keys = self.pack(fields, Integers::NONE, len);
        let job = |payload, bytes| whole(keys, payload, top_bytes(keys, bytes), len);
        match others[..] {
            // The padding is zeros, and counting it makes the keys bare.
            [] => self.sort(job(Payload::Nothing, keys.element_bytes))?,
            [values] => self.sort(job(Payload::Values(values), bytes(fields)))?,
            _ => {
                let indices = self.take_indices(len);
                self.count_up(indices, len);
                self.scoped(|plan| plan.sort(job(Payload::Values(indices), bytes(fields))))?;
                others.iter().try_for_each(|&array| self.permute(array, indices, len))?;
            }
        }
        self.launch_fields(&UNPACK, fields, Integers::NONE, keys, len);
        Ok(())
    }

    fn sort_packed(
        &mut self,
        fields: &[(Array, Field)],
        indices: Integers,
        payload: Payload,
        len: Len,
    ) -> Result<()> {
        self.scoped(|plan| {
            let keys = plan.pack(fields, indices, len);
            plan.sort(whole(keys, payload, top_bytes(keys, bytes(fields)), len))
        })
    }

    /// Scratch with a key for each of the `indices`, which has the fields' ordinals in its top bits.
    pub(super) fn pack(&mut self, fields: &[(Array, Field)], indices: Integers, len: Len) -> Array {
        let keys = self.take_array(len.bound, bytes(fields).next_power_of_two().max(4));
        self.launch_fields(&PACK, fields, indices, keys, len);
        keys
    }

    fn launch_fields(
        &mut self,
        kernels: &BySize<PackParams>,
        fields: &[(Array, Field)],
        indices: Integers,
        keys: Array,
        len: Len,
    ) {
        let fields = std::array::from_fn(|number| {
            let (array, field) = fields[number.min(fields.len() - 1)];
            fields::Field {
                order: field.order().shifted(8 * (keys.element_bytes - field.bytes) as u32),
                array: array.skip_bytes(field.offset).start,
                stride: array.element_bytes as u32,
                bytes: if number < fields.len() { field.bytes as u32 } else { 0 },
            }
        });
        let kernel = kernels.of(keys.element_bytes);
        self.launch(
            kernel,
            tiles(kernel, len.bound),
            PackParams { fields, indices, len, keys: keys.start },
        );
    }

    fn sort_zipped(&mut self, records: Array, field: Field, len: Len) -> Result<()> {
        let [keys, rests] = [field.bytes, records.element_bytes - field.bytes]
            .map(|bytes| self.take_array(len.bound, bytes));
        let [words, key_start, key_words] =
            [records.element_bytes, field.offset, field.bytes].map(|bytes| bytes as u32 / 4);
        let params = |joins| {
            let [records, keys, rests] = [records, keys, rests].map(|array| array.start.cast());
            ZipParams { records, keys, rests, len, words, key_start, key_words, joins }
        };
        let blocks = len.bound.div_ceil((ZIP.tile / words).into());
        self.launch(&ZIP, blocks, params(false));
        self.sort(whole(keys, Payload::Values(rests), field.order(), len))?;
        self.launch(&ZIP, blocks, params(true));
        Ok(())
    }

    /// Puts the element at each of `indices` in that index's place.
    pub(super) fn permute(&mut self, array: Array, indices: Array, len: Len) -> Result<()> {
        self.scoped(|plan| {
            let moved = plan.take_array(len.bound, array.element_bytes);
            plan.gather(array, moved, len, Lookup::trusted(indices.integers()))?;
            plan.copy(moved, array, len)
        })
    }
}

fn whole(keys: Array, payload: Payload, order: Order, len: Len) -> Job {
    Job { keys, payload, len, order, layout: Layout::Whole, algorithm: Algorithm::Adaptive }
}

/// The order of packed `keys` by so many of their bytes.
fn top_bytes(keys: Array, bytes: usize) -> Order {
    let width = 8 * keys.element_bytes as u32;
    Order::new(width, Encoding::Unsigned, false, width - 8 * bytes as u32..width)
}

/// Whether the field is all that its array holds.
fn is_column((array, field): &(Array, Field)) -> bool {
    array.element_bytes == field.bytes
}

fn bytes(fields: &[(Array, Field)]) -> usize {
    fields.iter().map(|(_, field)| field.bytes).sum()
}

fn fit_one_key(fields: &[(Array, Field)]) -> bool {
    fields.len() <= MAX_FIELDS && bytes(fields) <= KEY_BYTES
}

/// Whether the rest of each record can travel as the value of its `field`.
fn can_zip(records: Array, field: Field) -> bool {
    let is_words =
        (records.start.address() as usize | field.offset | field.bytes).is_multiple_of(4);
    is_words && matches!(records.element_bytes - field.bytes, 4 | 8)
}
