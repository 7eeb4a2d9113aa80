//! A sort by one key column: how its values travel, and which algorithm runs.

use gpusort_kernels::data::{Integers, KeyValueArrays, Len, MAX_LEN, Rows, SortArgs};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;

use super::buffers::Sort;
use super::planner::Plan;
use crate::description::{Description, KeysOut, SortKey, Spans};
use crate::{Algorithm, Result};

/// Up to this many bits, two radix passes beat the adaptive sort's three.
const RADIX_BITS: usize = 16;

impl Plan<'_> {
    /// Sorts by one aligned key column. The kernels move at most one column of up to 8 bytes with it.
    pub(super) fn sort(&mut self, description: &Description) -> Result<()> {
        if is_trivial(description) {
            return Ok(());
        }
        if let Spans::Rows { width, pitch } = description.spans
            && description.len as u64 > self.tuning().max_batch_keys.max(width as u64)
        {
            return self.sort_batches(description, width, pitch);
        }
        if self.suits_keys_only_kernels(description) {
            return self.sort_numeric_keys(description);
        }
        if let Some(indices) = description.indices {
            return self.sort_pairs(
                description,
                Global::NULL,
                indices.start,
                indices.element_bytes,
            );
        }
        let mut columns = description.moved_values();
        match (columns.next(), columns.next()) {
            (None, _) => self.sort_keys_alone(description),
            (Some(values), None) if values.element_bytes <= 8 => {
                self.sort_pairs(description, values.start, values.start, values.element_bytes)
            }
            _ => self.sort_and_gather(description),
        }
    }

    /// A sort by a bit range or in the numeric order must be stable, so it takes the kernels for pairs.
    pub(super) fn sort_keys_alone(&mut self, description: &Description) -> Result<()> {
        let value_bytes = if description.is_keys_only() { 0 } else { 4 };
        self.sort_pairs(description, Global::NULL, Global::NULL, value_bytes)
    }

    /// Sorts rows in batches, within each of which a position fits 32 bits.
    fn sort_batches(&mut self, sort: &Description, width: usize, pitch: usize) -> Result<()> {
        self.in_batches(sort.span_count(), pitch as u64, |plan, rows| {
            let start = rows.start * pitch;
            let batch = sort.slice(start..(rows.end - 1) * pitch + width);
            let len_from = sort.len_from.map(|len| plan.len_after(len, start as u64));
            plan.sort(&Description { len_from, ..batch })
        })
    }

    /// Sorts the keys with their indices, and then gathers each values column by those.
    fn sort_and_gather(&mut self, description: &Description) -> Result<()> {
        let len = description.device_len();
        let indices = self.take_indices(len);
        // The indices that a kernel generates count from their span's start, and skip the gaps between
        // spans. A gather needs them to cover the whole column.
        let mut from = Global::NULL;
        if !matches!(description.spans, Spans::Whole) {
            self.count_up(indices, len);
            from = indices.start;
        }
        self.scoped(|plan| {
            plan.sort_pairs(description, from, indices.start, indices.element_bytes)
        })?;
        self.permute_columns(description.moved_values(), indices, len)
    }

    /// Sorts the keys with one column of small values. A null `values_in` stands for each key's index, and
    /// a null `values_out` is not written.
    fn sort_pairs(
        &mut self,
        description: &Description,
        values_in: Global,
        values_out: Global,
        value_bytes: usize,
    ) -> Result<()> {
        let keys = description.keys[0].array;
        let keys_out = match description.keys_out {
            KeysOut::InPlace => keys.start,
            KeysOut::Into(output) => output.start,
            KeysOut::Discarded => Global::NULL,
        };
        let arrays =
            |keys, values| KeyValueArrays { keys, values, value_bytes: value_bytes as u32 };
        let data = SortArgs {
            order: description.sort_order(),
            from: arrays(keys.start, values_in),
            to: arrays(keys_out, values_out),
            len: description.device_len(),
            wide_indices: Global::NULL,
        };
        // A smaller value is held in the next wider word while it is in a kernel.
        let word = value_bytes.next_multiple_of(4);
        let packed = word != value_bytes || !values_out.address().is_multiple_of(word as u64);
        let widths = Widths { key: keys.element_bytes, value: word, packed };
        let mut sort = Sort { data, widths };
        if description.indices.is_some() && value_bytes == 8 && self.can_widen(sort) {
            sort = sort.widening();
        }
        match description.spans {
            Spans::Whole => self.whole(sort, description.algorithm.unwrap_or_default()),
            Spans::Rows { width, .. } if description.span_count() == 1 => {
                sort.data.len.bound = width as u64;
                self.whole(sort, Algorithm::Adaptive)
            }
            Spans::Segments { offsets } => {
                self.segments(sort, offsets.integers(), offsets.len_or(None), false)
            }
            Spans::Ranges { starts, ends } => {
                let packed = self.pack_ranges(starts, ends, data.len);
                self.scoped(|plan| plan.sort(&Description::sort(SortKey::unsigned(packed))))?;
                let offsets = Integers { array: packed.start, wide: false };
                self.segments(sort, offsets, Len::of(2 * packed.len as u64), true)
            }
            Spans::Rows { .. } | Spans::Axis(_) => self.rows(sort, description.device_rows()),
        }
    }

    /// Whether the indices of an argsort fit 32 bits, and its kernels can widen them. A sort in parts
    /// and a copy at the end of a sort in place cannot.
    fn can_widen(&self, sort: Sort) -> bool {
        let SortArgs { from, to, len, .. } = sort.data;
        len.bound <= MAX_LEN && from.keys != to.keys && self.division(sort.widening()).is_none()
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
        } else if let Some(division) = self.division(sort).filter(|_| bits > RADIX_BITS) {
            self.sort_in_parts(sort, division)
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
}

/// Whether there is nothing to write or to report.
fn is_trivial(description: &Description) -> bool {
    let is_in_place = matches!(description.keys_out, KeysOut::InPlace);
    match description.spans {
        // The device must check the offsets, even if there are no keys.
        Spans::Segments { .. } => false,
        Spans::Ranges { starts, .. } => starts.len == 0,
        Spans::Rows { width: 0, .. } => true,
        _ if description.indices.is_some() || !is_in_place => description.len == 0,
        Spans::Rows { width: 1, .. } => true,
        _ => description.len <= 1 || description.order().bits().is_empty(),
    }
}
