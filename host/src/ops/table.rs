//! Sorting by several columns, as SQL's `ORDER BY` does.

use bytemuck::Pod;

use super::request::device_len;
use super::submit::Operation;
use crate::checks::{check_len, check_numbering};
use crate::memory::Loan;
use crate::plan::{Array, Field, Plan};
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// Columns of one length, and the fields in them to sort by.
pub(super) struct Table<'a> {
    gpu: &'a Gpu,
    columns: Vec<Loan<'a>>,
    fields: Vec<(Array, Field)>,
    len: Option<Loan<'a>>,
}

impl<'a> Table<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, columns: Vec::new(), fields: Vec::new(), len: None }
    }

    pub fn with(mut self, column: Loan<'a>, fields: impl IntoIterator<Item = Field>) -> Self {
        self.fields.extend(fields.into_iter().map(|field| (Array::of(&column), field)));
        self.columns.push(column);
        self
    }

    fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.len)
    }

    /// Sorts the columns, or writes their order to `indices`.
    fn submit(&self, indices: Option<&Loan>, action: fn(&Operation) -> Result<()>) -> Result<()> {
        let rows = self.rows();
        self.columns.iter().try_for_each(|column| check_len("column", rows, column.len))?;
        if let Some(indices) = indices {
            check_numbering(indices.element_bytes, rows)?;
            check_len("index buffer", rows, indices.len)?;
        }
        let (len, arrays) =
            (device_len(rows, self.len.as_ref())?, self.columns.iter().map(Array::of));
        let steps = &|plan: &mut Plan| match indices {
            Some(indices) => plan.argsort_by_fields(&self.fields, Array::of(indices), len),
            None => plan.sort_by_fields(&self.fields, &Vec::from_iter(arrays.clone()), len),
        };
        let access = if indices.is_some() { Loan::input } else { Loan::output };
        let arguments = (self.columns.iter().map(|column| access(column, "column").opaque()))
            .chain(indices.map(|indices| indices.output("index buffer")))
            .chain(self.len.iter().map(|len| len.input("length buffer")));
        action(&Operation { gpu: self.gpu, arguments: arguments.collect(), scratch: None, steps })
    }
}

/// A sort of columns in place, begun by [`Gpu::sort_columns`] or [`Gpu::sort_by_fields`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortColumns<'a>(pub(super) Table<'a>);

/// A search for their order, begun by [`Gpu::argsort_columns`] or [`Gpu::argsort_by_fields`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortColumns<'a>(pub(super) Table<'a>);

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
        SortColumns(Table::new(self))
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
        ArgsortColumns(Table::new(self))
    }
}

impl<'a> SortColumns<'a> {
    /// Adds a column to sort by, least first.
    pub fn ascending<K: Key>(self, column: &'a mut impl DataMut<K>) -> Self {
        Self(self.0.with(column.lend_mut(), [Field::whole::<K>(false)]))
    }

    /// Adds a column to sort by, greatest first.
    pub fn descending<K: Key>(self, column: &'a mut impl DataMut<K>) -> Self {
        Self(self.0.with(column.lend_mut(), [Field::whole::<K>(true)]))
    }

    /// Adds a column that only moves with the others.
    pub fn values<V: Pod>(self, column: &'a mut impl DataMut<V>) -> Self {
        Self(self.0.with(column.lend_mut(), []))
    }

    /// Sorts only as many rows as the one element of `len` says when the sort runs.
    pub fn len_from<I: Index>(self, len: &'a impl Data<I>) -> Self {
        Self(Table { len: Some(len.lend()), ..self.0 })
    }

    /// Allocates the scratch and loads the kernels for this sort, without running it.
    pub fn reserve(self) -> Result<()> {
        self.0.submit(None, |operation| operation.reserve())
    }

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.0.submit(None, |operation| operation.run())
    }
}

impl<'a> ArgsortColumns<'a> {
    /// Adds a column to sort by, least first.
    pub fn ascending<K: Key>(self, column: &'a impl Data<K>) -> Self {
        Self(self.0.with(column.lend(), [Field::whole::<K>(false)]))
    }

    /// Adds a column to sort by, greatest first.
    pub fn descending<K: Key>(self, column: &'a impl Data<K>) -> Self {
        Self(self.0.with(column.lend(), [Field::whole::<K>(true)]))
    }

    /// Orders only as many rows as the one element of `len` says when the argsort runs.
    pub fn len_from<I: Index>(self, len: &'a impl Data<I>) -> Self {
        Self(Table { len: Some(len.lend()), ..self.0 })
    }

    /// Allocates the scratch and loads the kernels for this argsort, without running it.
    pub fn reserve<I: Index>(self) -> Result<()> {
        self.0.submit(Some(&Loan::stand_in::<I>(self.0.rows())), |operation| operation.reserve())
    }

    /// Queues the argsort, into a new buffer that starts out zeroed.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        let rows = self.0.rows();
        check_numbering(size_of::<I>(), rows)?;
        let mut indices = self.0.gpu.zeros(rows)?;
        self.run_into(&mut indices)?;
        Ok(indices)
    }

    /// Queues the argsort, into a buffer as long as the columns.
    pub fn run_into<I: Index>(self, indices: &mut impl DataMut<I>) -> Result<()> {
        self.0.submit(Some(&indices.lend_mut()), |operation| operation.run())
    }
}
