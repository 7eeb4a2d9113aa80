//! Sorting by several columns, as SQL's `ORDER BY` does.

use bytemuck::Pod;

use super::options::{len_from_method, scratch_methods};
use crate::description::{Array, Description, Field, KeyColumn, Nulls, SortKey, TableOrder};
use crate::queue::Call;
use crate::runtime::Loan;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Error, FloatOrder, Gpu, Index, Key, Result};

/// A sort of columns in place, begun by [`Gpu::sort_columns`] or [`Gpu::sort_by_fields`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortColumns<'a> {
    call: Call<'a>,
    table: Table,
    values: Vec<Array>,
}

/// An argsort of columns, begun by [`Gpu::argsort_columns`] or [`Gpu::argsort_by_fields`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortColumns<'a> {
    call: Call<'a>,
    table: Table,
    limit: Option<usize>,
    /// The option that gave a bitmap before any column, if one did.
    misplaced_nulls: Option<&'static str>,
}

/// The key columns so far, and the options that both builders have.
#[derive(Default)]
struct Table {
    /// The number of rows, which the first column sets.
    len: Option<usize>,
    columns: Vec<KeyColumn>,
    len_from: Option<Array>,
    /// Applies to every key, whether it was added before or after this was set.
    float_order: Option<FloatOrder>,
}

impl Table {
    /// Adds a column with the `fields` in it to sort by.
    fn add(&mut self, array: Array, fields: impl IntoIterator<Item = Field>) {
        self.len.get_or_insert(array.len);
        self.columns
            .extend(fields.into_iter().map(|field| KeyColumn::from(SortKey { array, field })));
    }

    fn len(&self) -> usize {
        self.len.unwrap_or(0)
    }

    /// The key columns, in the order of floats that was chosen.
    fn columns(&self) -> impl Iterator<Item = KeyColumn> {
        self.columns.iter().copied().map(|mut column| {
            column.key.field.float_order = self.float_order;
            column
        })
    }
}

impl Gpu {
    /// Begins a stable sort of the rows of a table, whose columns are buffers of one length. Each
    /// column that is added breaks the ties of those before it.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut years = gpu.upload(&[2024u16, 2023, 2024])?;
    /// let mut prices = gpu.upload(&[1.5f64, 2.0, 9.0])?;
    /// let mut names = gpu.upload(b"abc")?;
    /// gpu.sort_columns().ascending(&mut years).descending(&mut prices).values(&mut names).run()?;
    /// assert_eq!(names.to_vec()?, b"bca");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sort_columns(&self) -> SortColumns<'_> {
        SortColumns { call: Call::new(self), table: Table::default(), values: Vec::new() }
    }

    /// Begins to find the indices of a table's rows in the order that
    /// [`sort_columns`](Self::sort_columns) would give them. Its columns may also have strings and
    /// nulls, and it can stop at a [`limit`](ArgsortColumns::limit).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (years, prices) = (gpu.upload(&[2024u16, 2023, 2024])?, gpu.upload(&[1.5, 2.0, 9.0])?);
    /// let order = gpu.argsort_columns().ascending(&years).descending(&prices).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort_columns(&self) -> ArgsortColumns<'_> {
        ArgsortColumns {
            call: Call::new(self),
            table: Table::default(),
            limit: None,
            misplaced_nulls: None,
        }
    }
}

impl<'a> SortColumns<'a> {
    /// Adds a column to sort by, least first.
    pub fn ascending<K: Key>(self, column: &'a mut impl DataMut<K>) -> Self {
        self.with(column.lend_mut(), [Field::whole::<K>(false)])
    }

    /// Adds a column to sort by, greatest first.
    pub fn descending<K: Key>(self, column: &'a mut impl DataMut<K>) -> Self {
        self.with(column.lend_mut(), [Field::whole::<K>(true)])
    }

    /// Adds a column that only moves with the others.
    pub fn values<V: Pod>(self, column: &'a mut impl DataMut<V>) -> Self {
        self.with(column.lend_mut(), [])
    }

    len_from_method! {
        /// Sorts only as many rows as the one element of `len` says when the sort runs.
        table.len_from
    }
    float_order_method!(table.float_order);
    scratch_methods!();

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.call.run(&self.rehearsal()?)
    }

    fn rehearsal(&self) -> Result<Description> {
        let (len, len_from) = (self.table.len(), self.table.len_from);
        let keys = self.table.columns().map(|column| column.key).collect();
        let sort = Description { len, keys, len_from, ..Description::default() };
        sort.with_values(self.values.iter().copied()).checked_on_device()
    }

    /// Adds a column. If it has no `fields` to sort by, it moves as values.
    pub(super) fn with(
        mut self,
        column: Loan<'a>,
        fields: impl IntoIterator<Item = Field>,
    ) -> Self {
        let array = self.call.unaligned_output("column", column);
        let mut fields = fields.into_iter().peekable();
        if fields.peek().is_none() {
            self.values.push(array);
        }
        self.table.add(array, fields);
        self
    }
}

impl<'a> ArgsortColumns<'a> {
    /// Adds a column to sort by, least first.
    pub fn ascending<K: Key>(self, column: &'a impl Data<K>) -> Self {
        self.with(column.lend(), [Field::whole::<K>(false)])
    }

    /// Adds a column to sort by, greatest first.
    pub fn descending<K: Key>(self, column: &'a impl Data<K>) -> Self {
        self.with(column.lend(), [Field::whole::<K>(true)])
    }

    /// Adds a column of byte strings to sort by, least first. String `i` is
    /// `bytes[offsets[i]..offsets[i + 1]]`, as in Arrow, and strings compare as slices of `u8` do.
    ///
    /// If the offsets are negative, decrease or pass the end of the bytes, no index is written, and the
    /// next wait on this stream returns [`Error::BadOffsets`].
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (offsets, bytes) = (gpu.upload(&[0, 4, 7, 12])?, gpu.upload(b"pearfigapple")?);
    /// let order = gpu.argsort_columns().ascending_strings(&offsets, &bytes).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [2, 1, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn ascending_strings<I: Index>(
        self,
        offsets: &'a impl Data<I>,
        bytes: &'a impl Data<u8>,
    ) -> Self {
        self.with_strings::<I>(offsets.lend(), bytes.lend(), false)
    }

    /// Like [`ascending_strings`](Self::ascending_strings), with the greatest first.
    pub fn descending_strings<I: Index>(
        self,
        offsets: &'a impl Data<I>,
        bytes: &'a impl Data<u8>,
    ) -> Self {
        self.with_strings::<I>(offsets.lend(), bytes.lend(), true)
    }

    /// Marks the nulls of the column that was added last, and puts them before its values in either
    /// direction. Row `i` is null if bit `offset + i` of `validity` is clear, counting from the lowest bit
    /// of each byte, as in Arrow. Nulls tie with each other, whatever the column holds in their rows.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (ages, validity) = (gpu.upload(&[40u8, 99, 30])?, gpu.upload(&[0b101u8])?);
    /// let order = gpu.argsort_columns().ascending(&ages).nulls_first(&validity, 0).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn nulls_first(self, validity: &'a impl Data<u8>, offset: usize) -> Self {
        self.with_nulls(validity.lend(), offset, true)
    }

    /// Like [`nulls_first`](Self::nulls_first), with the nulls after the values.
    pub fn nulls_last(self, validity: &'a impl Data<u8>, offset: usize) -> Self {
        self.with_nulls(validity.lend(), offset, false)
    }

    /// Finds only the first `k` indices, or all if there are fewer rows, as SQL's `LIMIT` does.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let prices = gpu.upload(&[1.5, 2.0, 9.0])?;
    /// assert_eq!(gpu.argsort_columns().descending(&prices).limit(2).run::<u32>()?.to_vec()?, [2, 1]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn limit(mut self, k: usize) -> Self {
        self.call.conflict.set_once("limit", &mut self.limit, k);
        self
    }

    len_from_method! {
        /// Orders only as many rows as the one element of `len` says when the argsort runs.
        table.len_from
    }
    float_order_method!(table.float_order);
    scratch_methods!(I);

    /// Queues the argsort, into a new buffer that starts out zeroed.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        let mut indices = self.call.gpu.zeros(self.rehearsal::<I>()?.indices.len)?;
        self.run_into(&mut indices)?;
        Ok(indices)
    }

    /// Queues the argsort, into a buffer as long as the columns, or as the limit if that is less.
    pub fn run_into<I: Index>(self, indices: &mut impl DataMut<I>) -> Result<()> {
        // The new binding lets the builder's lifetime shrink to that of `indices`.
        let mut argsort = self;
        let indices = argsort.call.output("index buffer", indices.lend_mut()).of_index::<I>();
        argsort.call.run(&argsort.checked(indices)?)
    }

    fn rehearsal<I: Index>(&self) -> Result<TableOrder> {
        self.checked(Array::placeholder_indices::<I>(self.result_len()))
    }

    fn result_len(&self) -> usize {
        self.table.len().min(self.limit.unwrap_or(usize::MAX))
    }

    fn checked(&self, indices: Array) -> Result<TableOrder> {
        if let Some(option) = self.misplaced_nulls {
            return Err(Error::MissingOption { option, needs: "ascending" });
        }
        let (len, columns, len_from) =
            (self.table.len(), self.table.columns().collect(), self.table.len_from);
        TableOrder { len, columns, len_from, indices }.checked(self.result_len())
    }

    fn with_strings<I: Index>(
        mut self,
        offsets: Loan<'a>,
        bytes: Loan<'a>,
        descending: bool,
    ) -> Self {
        let offsets = self.call.input("offset buffer", offsets).of_index::<I>();
        let (key, text) =
            (SortKey::column::<I>(offsets, descending), self.call.input("byte buffer", bytes));
        self.table.len.get_or_insert(offsets.len.saturating_sub(1));
        self.table.columns.push(KeyColumn { key, text: Some(text), nulls: None });
        self
    }

    fn with_nulls(mut self, validity: Loan<'a>, offset: usize, are_first: bool) -> Self {
        let name = |are_first| if are_first { "nulls_first" } else { "nulls_last" };
        let nulls =
            Nulls { bitmap: self.call.input("validity bitmap", validity), offset, are_first };
        match self.table.columns.last_mut() {
            Some(column) => {
                let earlier = column.nulls.replace(nulls).map(|earlier| name(earlier.are_first));
                self.call.conflict.note(earlier, name(are_first));
            }
            None => self.misplaced_nulls = Some(name(are_first)),
        }
        self
    }

    pub(super) fn with(
        mut self,
        column: Loan<'a>,
        fields: impl IntoIterator<Item = Field>,
    ) -> Self {
        self.table.add(self.call.unaligned_input("column", column), fields);
        self
    }
}
