//! An argsort of a table's rows, whose key columns may have nulls or strings.

use gpusort_kernels::adapters::table::words::{MAX_COLUMNS, MAX_TEXT};

use super::array::Array;
use super::key::SortKey;
use super::sort::Description;
use crate::checks::{check_len, check_len_from, check_numbering, check_short};
use crate::error::{Error, Result};

/// One term of a table's order.
#[derive(Clone, Copy)]
pub(crate) struct KeyColumn {
    /// The numbers to sort by, or the offsets of strings, with the direction.
    pub key: SortKey,
    /// The bytes of the strings, if it has strings.
    pub text: Option<Array>,
    pub nulls: Option<Nulls>,
}

/// Which rows of a column are null, and where they go.
#[derive(Clone, Copy)]
pub(crate) struct Nulls {
    /// Bit `offset + i` is clear if row `i` is null.
    pub bitmap: Array,
    pub offset: usize,
    pub are_first: bool,
}

impl From<SortKey> for KeyColumn {
    fn from(key: SortKey) -> Self {
        Self { key, text: None, nulls: None }
    }
}

impl KeyColumn {
    fn check(&self, len: usize) -> Result<()> {
        match self.text {
            None => check_len("key column", len, self.key.array.len)?,
            Some(text) => {
                check_len("list of offsets", len + 1, self.key.array.len)?;
                check_at_most("a column of strings", text.len, MAX_TEXT as usize)?;
            }
        }
        let Some(Nulls { bitmap, offset, .. }) = self.nulls else { return Ok(()) };
        let needed = offset.saturating_add(len).div_ceil(8);
        check_len("validity bitmap", needed, bitmap.len.min(needed))
    }
}

/// The indices of a table's rows in sorted order.
#[derive(Clone)]
pub(crate) struct TableOrder {
    /// The number of rows.
    pub len: usize,
    /// The most significant comes first.
    pub columns: Vec<KeyColumn>,
    /// One integer on the device. Rows at that position and beyond are left out.
    pub len_from: Option<Array>,
    /// Receives the first indices of the order. It is shorter than the table if there is a limit.
    pub indices: Array,
}

impl TableOrder {
    /// Whether every column holds numbers and no nulls, and every index is wanted.
    pub fn is_plain(&self) -> bool {
        let is_plain = |column: &KeyColumn| column.text.is_none() && column.nulls.is_none();
        self.indices.len == self.len && self.columns.iter().all(is_plain)
    }

    /// The same argsort of a [plain](Self::is_plain) table.
    pub fn description(&self) -> Description {
        let keys = self.columns.iter().map(|column| column.key).collect();
        Description { len: self.len, keys, len_from: self.len_from, ..Description::default() }
            .with_indices(self.indices)
    }

    /// Checks the argsort, which must have `result_len` indices, and returns it.
    pub fn checked(self, result_len: usize) -> Result<Self> {
        self.columns.iter().try_for_each(|column| column.check(self.len))?;
        check_at_most("a list of key columns", self.columns.len(), MAX_COLUMNS)?;
        check_len_from(self.len_from.map(|len| len.len))?;
        check_numbering(self.indices.max_index(), self.len)?;
        check_len("index array", result_len, self.indices.len)?;
        if !self.is_plain() {
            check_short("an argsort with strings, nulls or a limit", self.len)?;
        }
        Ok(self)
    }
}

fn check_at_most(what: &'static str, len: usize, limit: usize) -> Result<()> {
    if len <= limit { Ok(()) } else { Err(Error::TooLong { what, len, limit }) }
}
