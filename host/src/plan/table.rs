//! Sorts by several keys, which are fields of structs or separate columns. Each comes down to sorts by
//! one key column.

use gpusort_kernels::adapters::zip::ZipParams;
use gpusort_kernels::data::Integers;
use gpusort_kernels::tuning::single::ZIP;

use super::copy::check_element;
use super::pack::{can_pack, packed_bytes};
use super::planner::Plan;
use crate::Result;
use crate::description::{Array, Description, Field, SortKey, TableOrder};

impl Plan<'_> {
    pub(super) fn sort_table(&mut self, table: &Description) -> Result<()> {
        if let Some(indices) = table.indices {
            return self.argsort_table(table, indices);
        }
        let (keys, len) = (&table.keys[..], table.device_len());
        // The fields of one struct are listed together, and share their array.
        let mut arrays: Vec<_> = keys.iter().map(|key| key.array).collect();
        arrays.dedup_by_key(|array| array.start);
        arrays.extend(table.moved_values());
        match (keys, &arrays[..]) {
            _ if keys.is_empty() || table.len < 2 => Ok(()),
            _ if can_pack(keys) && keys.iter().all(can_unpack) => self.sort_columns(table),
            (&[key], [_]) if can_unzip(key) => self.sort_unzipped(table, key),
            // A small struct travels as the value of its packed key.
            (_, &[structs]) if structs.element_bytes <= 8 && can_pack(keys) => {
                let packed = self.pack(keys, Integers::NONE, len);
                self.sort(&by_packed_key(table, packed, packed_bytes(keys)).with_values([structs]))
            }
            _ => {
                let indices = self.take_indices(len);
                self.argsort_table(table, indices)?;
                self.permute_columns(arrays, indices, len)
            }
        }
    }

    /// Packs as many keys as fit into one, and runs a stable sort for each such group, from the least
    /// significant to the most. A long table with wide keys is packed by the ranges of its values instead.
    fn argsort_table(&mut self, table: &Description, indices: Array) -> Result<()> {
        let (mut keys, len) = (&table.keys[..], table.device_len());
        keys.iter().try_for_each(|key| check_element(key.array.element_bytes))?;
        if keys.is_empty() || table.len == 0 {
            self.count_up(indices, len);
            return Ok(());
        }
        if packed_bytes(keys) > 8 && self.repays_measuring(table.len) {
            let columns = keys.iter().map(|&key| key.into()).collect();
            let order = TableOrder { len: table.len, columns, len_from: table.len_from, indices };
            return self.scoped(|plan| plan.argsort_by_words(&order));
        }
        while let Some(start) = (0..keys.len()).find(|&start| can_pack(&keys[start..])) {
            let (group, is_first) = (&keys[start..], keys.len() == table.keys.len());
            self.scoped(|plan| {
                let order_so_far = if is_first { Integers::NONE } else { indices.integers() };
                let packed = plan.pack(group, order_so_far, len);
                let sort = by_packed_key(table, packed, packed_bytes(group));
                plan.sort(&if is_first {
                    sort.with_indices(indices)
                } else {
                    sort.with_values([indices])
                })
            })?;
            keys = &keys[..start];
        }
        Ok(())
    }

    /// Sorts key columns that fit one packed key. Unpacking restores them with no random reads.
    fn sort_columns(&mut self, table: &Description) -> Result<()> {
        let (keys, len) = (&table.keys[..], table.device_len());
        let packed = self.pack(keys, Integers::NONE, len);
        // The padding is all zeros. Comparing it too allows the faster keys-only sort.
        let has_values = table.moved_values().next().is_some();
        let bytes = if has_values { packed_bytes(keys) } else { packed.element_bytes };
        self.sort(&by_packed_key(table, packed, bytes).with_values(table.moved_values()))?;
        self.unpack(keys, packed, len);
        Ok(())
    }

    /// Splits each struct into its key and the rest, sorts those as pairs, and joins them again.
    fn sort_unzipped(&mut self, table: &Description, key: SortKey) -> Result<()> {
        let (SortKey { array: structs, field }, len) = (key, table.device_len());
        let [keys, rests] = [field.bytes, structs.element_bytes - field.bytes]
            .map(|bytes| self.take_array(len.bound, bytes));
        let [words, key_start, key_words] =
            [structs.element_bytes, field.offset, field.bytes].map(|bytes| bytes as u32 / 4);
        let params = |joins| {
            let [records, keys, rests] = [structs, keys, rests].map(|array| array.start.cast());
            ZipParams { records, keys, rests, len, words, key_start, key_words, joins }
        };
        let blocks = len.bound.div_ceil((ZIP.tile / words).into());
        let key = SortKey { array: keys, field: Field { offset: 0, ..field } };
        self.launch(&ZIP, blocks, params(false));
        self.sort(&by_key(table, key).with_values([rests]))?;
        self.launch(&ZIP, blocks, params(true));
        Ok(())
    }
}

/// A sort of one key column, as long as `table`.
fn by_key(table: &Description, key: SortKey) -> Description {
    Description { len_from: table.len_from, ..Description::sort(key) }
}

/// A sort of `packed` keys by their top `bytes`.
fn by_packed_key(table: &Description, packed: Array, bytes: usize) -> Description {
    let width = 8 * packed.element_bytes as u32;
    let bits = Some(width - 8 * bytes as u32..width);
    Description { bits, ..by_key(table, SortKey::unsigned(packed)) }
}

/// Whether a packed key holds all that is needed to restore this key's array.
fn can_unpack(key: &SortKey) -> bool {
    key.is_column() && !key.field.is_numeric()
}

/// Whether the rest of each struct can travel as the value of its key.
fn can_unzip(SortKey { array, field }: SortKey) -> bool {
    let is_words = (array.start.address() as usize | field.offset | field.bytes).is_multiple_of(4);
    is_words && matches!(array.element_bytes - field.bytes, 4 | 8)
}
