//! Sorting by several columns, as SQL's `ORDER BY` does.

use bytemuck::Pod;

use super::options::{len_from_method, scratch_methods};
use crate::description::{Array, Description, Field, SortKey};
use crate::queue::Call;
use crate::runtime::Loan;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, FloatOrder, Gpu, Index, Key, Result};

/// A sort of columns in place, begun by [`Gpu::sort_columns`] or [`Gpu::sort_by_fields`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortColumns<'a> {
    call: Call<'a>,
    table: Table,
}

/// An argsort of columns, begun by [`Gpu::argsort_columns`] or [`Gpu::argsort_by_fields`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortColumns<'a> {
    call: Call<'a>,
    table: Table,
}

/// A description that grows by one column at a time.
#[derive(Clone, Default)]
struct Table {
    description: Description,
    has_columns: bool,
    /// Applies to every key, whether it was added before or after this was set.
    float_order: Option<FloatOrder>,
}

impl Table {
    /// Adds a column with the `fields` in it to sort by. The first column sets the length.
    fn add(&mut self, array: Array, fields: impl IntoIterator<Item = Field>) {
        if !std::mem::replace(&mut self.has_columns, true) {
            self.description.len = array.len;
        }
        self.description.keys.extend(fields.into_iter().map(|field| SortKey { array, field }));
    }

    /// The checked description of the sort, or of the argsort into `indices`.
    fn checked(self, indices: Option<Array>) -> Result<Description> {
        let mut sort = self.description;
        sort.keys.iter_mut().for_each(|key| key.field.float_order = self.float_order);
        indices.into_iter().fold(sort, Description::with_indices).checked_on_device()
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
        SortColumns { call: Call::new(self), table: Table::default() }
    }

    /// Begins to find the indices of a table's rows in the order that
    /// [`sort_columns`](Self::sort_columns) would give them.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (years, prices) = (gpu.upload(&[2024u16, 2023, 2024])?, gpu.upload(&[1.5, 2.0, 9.0])?);
    /// let order = gpu.argsort_columns().ascending(&years).descending(&prices).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort_columns(&self) -> ArgsortColumns<'_> {
        ArgsortColumns { call: Call::new(self), table: Table::default() }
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
        table.description.len_from
    }
    float_order_method!(table.float_order);
    scratch_methods!();

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.call.run(&self.table.checked(None)?)
    }

    fn rehearsal(&self) -> Result<Description> {
        self.table.clone().checked(None)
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
            self.table.description.values.push(array);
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

    len_from_method! {
        /// Orders only as many rows as the one element of `len` says when the argsort runs.
        table.description.len_from
    }
    float_order_method!(table.float_order);
    scratch_methods!(I);

    /// Queues the argsort, into a new buffer that starts out zeroed.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        let mut indices = self.call.gpu.zeros(self.rehearsal::<I>()?.len)?;
        self.run_into(&mut indices)?;
        Ok(indices)
    }

    /// Queues the argsort, into a buffer as long as the columns.
    pub fn run_into<I: Index>(self, indices: &mut impl DataMut<I>) -> Result<()> {
        let mut call = self.call;
        let indices = call.output("index buffer", indices.lend_mut()).of_index::<I>();
        call.run(&self.table.checked(Some(indices))?)
    }

    fn rehearsal<I: Index>(&self) -> Result<Description> {
        let indices = Array::placeholder_indices::<I>(self.table.description.len);
        self.table.clone().checked(Some(indices))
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
