//! The operations that run a user's Rust function.

use bytemuck::Pod;

use super::options::scratch_methods;
use super::reduce::Total;
use crate::checks::{check_len, check_record, check_short};
use crate::description::Array;
use crate::plan::{self, MergeSort, Predicate};
use crate::queue::Call;
use crate::{Buffer, Comparator, Data, DataMut, Function, Gpu, Result};

/// A sort by a comparator, begun by [`Gpu::sort_by`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortBy<'a, C> {
    call: Call<'a>,
    elements: Array,
    comparator: C,
}

/// The application of a function, begun by [`Gpu::transform`].
#[must_use = "nothing is computed until `run` or `run_into` is called"]
pub struct Transform<'a, F> {
    call: Call<'a>,
    input: Array,
    function: F,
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
        SortBy { elements: call.output("buffer", elements.lend_mut()), call, comparator }
    }

    /// Begins to apply a [`Function`] to each element.
    ///
    /// If it panics, some outputs are not written, and the next wait on this stream returns
    /// [`FunctionPanicked`](crate::Error::FunctionPanicked).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn half(number: &u8) -> f32 {
    ///     f32::from(*number) / 2.0
    /// }
    /// gpusort_kernels::transform!(Half = half(u8) -> f32);
    ///
    /// assert_eq!(gpu.transform(&gpu.upload(&[1, 4])?, Half).run()?.to_vec()?, [0.5, 2.0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn transform<'a, F: Function<Output: Pod>>(
        &'a self,
        input: &'a impl Data<F::Input>,
        function: F,
    ) -> Transform<'a, F> {
        let mut call = Call::new(self);
        Transform { input: call.input("source", input.lend()), call, function }
    }

    /// Begins to count the elements for which a [`Function`] is true. A panic is reported as by
    /// [`transform`](Self::transform).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn is_odd(number: &u32) -> bool {
    ///     number % 2 == 1
    /// }
    /// gpusort_kernels::predicate!(IsOdd = is_odd(u32));
    ///
    /// assert_eq!(gpu.count_if(&gpu.upload(&[1, 2, 3])?, IsOdd).run()?, 2);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn count_if<'a, F: Function<Output = bool>>(
        &'a self,
        input: &'a impl Data<F::Input>,
        predicate: F,
    ) -> Total<'a, u64> {
        Total::new(self, input.lend(), check_record::<F::Input>().map(|()| Predicate(predicate)))
    }
}

impl<'a, C: Comparator> SortBy<'a, C> {
    scratch_methods!();

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.call.run(&self.rehearsal()?)
    }

    fn rehearsal(&self) -> Result<MergeSort<C>> {
        check_record::<C::Element>()?;
        check_short("a sort by a comparator", self.elements.len)?;
        Ok(MergeSort { elements: self.elements, comparator: self.comparator })
    }
}

impl<'a, F: Function<Output: Pod>> Transform<'a, F> {
    scratch_methods!();

    /// Queues the work, into a new buffer that starts out zeroed.
    pub fn run(self) -> Result<Buffer<F::Output>> {
        let mut output = self.call.gpu.zeros(self.input.len)?;
        self.run_into(&mut output)?;
        Ok(output)
    }

    /// Queues the work, into a buffer as long as the input.
    pub fn run_into(self, output: &mut impl DataMut<F::Output>) -> Result<()> {
        let mut this = self;
        let to = this.call.output("destination", output.lend_mut());
        this.call.run(&this.checked(to)?)
    }

    fn rehearsal(&self) -> Result<plan::Transform<F>> {
        self.checked(Array::placeholder::<F::Output>(self.input.len))
    }

    fn checked(&self, to: Array) -> Result<plan::Transform<F>> {
        check_record::<F::Input>().and(check_record::<F::Output>())?;
        check_len("destination", self.input.len, to.len)?;
        Ok(plan::Transform { from: self.input, to, function: self.function })
    }
}
