//! Sorting by a user's comparator.

use bytemuck::Pod;

use super::options::scratch_methods;
use crate::checks::{check_len, check_record, check_short};
use crate::description::Array;
use crate::plan::MergeSort;
use crate::queue::Call;
use crate::{Buffer, Comparator, Data, DataMut, Gpu, Index, Result};

/// A sort by a comparator, begun by [`Gpu::sort_by`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortBy<'a, C> {
    call: Call<'a>,
    sort: MergeSort<C>,
}

/// An argsort by a comparator, begun by [`Gpu::argsort_by`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortBy<'a, C> {
    call: Call<'a>,
    sort: MergeSort<C>,
}

impl Gpu {
    /// Begins a stable merge sort by a [`Comparator`], of up to 2^31 elements of up to 64 KiB.
    ///
    /// Whatever the comparator does, the buffer ends up with all its elements, each once. Their order
    /// is unspecified if it panics, or is not a strict weak order. The next wait on this stream then
    /// returns [`FunctionPanicked`](crate::Error::FunctionPanicked), or
    /// [`InconsistentComparator`](crate::Error::InconsistentComparator) if the sort noticed.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn is_nearer(a: &i32, b: &i32, target: &i32) -> bool {
    ///     a.abs_diff(*target) < b.abs_diff(*target)
    /// }
    /// gpusort_kernels::comparator!(Nearest = is_nearer(i32; i32));
    ///
    /// let mut numbers = gpu.upload(&[1, 12, 9])?;
    /// gpu.sort_by(&mut numbers, Nearest(10)).run()?;
    /// assert_eq!(numbers.to_vec()?, [9, 12, 1]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sort_by<'a, C: Comparator>(
        &'a self,
        elements: &'a mut impl DataMut<C::Element>,
        comparator: C,
    ) -> SortBy<'a, C> {
        let mut call = Call::new(self);
        let elements = call.output("buffer", elements.lend_mut());
        SortBy { call, sort: MergeSort { elements, comparator, values: Vec::new(), indices: None } }
    }

    /// Begins to find the indices of `elements` in the order that [`sort_by`](Self::sort_by) would give
    /// them. Whatever the comparator does, the result has each index once.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn has_fewer_ones(a: &u8, b: &u8) -> bool {
    ///     a.count_ones() < b.count_ones()
    /// }
    /// gpusort_kernels::comparator!(ByOnes = has_fewer_ones(u8));
    ///
    /// let order = gpu.argsort_by(&gpu.upload(&[3, 8, 7, 1])?, ByOnes).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [1, 3, 0, 2]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort_by<'a, C: Comparator>(
        &'a self,
        elements: &'a impl Data<C::Element>,
        comparator: C,
    ) -> ArgsortBy<'a, C> {
        let mut call = Call::new(self);
        let elements = call.input("buffer", elements.lend());
        ArgsortBy {
            call,
            sort: MergeSort { elements, comparator, values: Vec::new(), indices: None },
        }
    }
}

impl<'a, C: Comparator> SortBy<'a, C> {
    /// Moves each of these values with its element. Each call adds a column. Values stay with their
    /// elements even if the comparator fails.
    pub fn values<V: Pod>(mut self, values: &'a mut impl DataMut<V>) -> Self {
        self.sort.values.push(self.call.unaligned_output("values buffer", values.lend_mut()));
        self
    }

    scratch_methods!();

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.call.run(&checked(self.sort)?)
    }

    fn rehearsal(&self) -> Result<MergeSort<C>> {
        checked(self.sort.clone())
    }
}

impl<'a, C: Comparator> ArgsortBy<'a, C> {
    scratch_methods!(I);

    /// Queues the argsort, into a new buffer.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        // Bad options are refused before anything is allocated.
        self.call.conflict.check()?;
        let mut indices = self.call.gpu.for_result(self.rehearsal::<I>()?.elements.len)?;
        self.run_into(&mut indices)?;
        Ok(indices)
    }

    /// Queues the argsort, into a buffer as long as the elements.
    pub fn run_into<I: Index>(self, indices: &mut impl DataMut<I>) -> Result<()> {
        let mut call = self.call;
        let indices = Some(call.output("index buffer", indices.lend_mut()));
        call.run(&checked(MergeSort { indices, ..self.sort })?)
    }

    fn rehearsal<I: Index>(&self) -> Result<MergeSort<C>> {
        let indices = Some(Array::placeholder::<I>(self.sort.elements.len));
        checked(MergeSort { indices, ..self.sort.clone() })
    }
}

/// Within the limit on the length, every index type can number the elements.
fn checked<C: Comparator>(sort: MergeSort<C>) -> Result<MergeSort<C>> {
    let len = sort.elements.len;
    check_record::<C::Element>()?;
    check_short("a sort by a comparator", len)?;
    sort.values.iter().try_for_each(|column| check_len("values column", len, column.len))?;
    check_len("index array", len, sort.indices.map_or(len, |indices| indices.len))?;
    Ok(sort)
}
