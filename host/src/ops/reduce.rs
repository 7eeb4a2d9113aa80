//! One number from a whole buffer.

use std::marker::PhantomData;

use gpusort_kernels::data::Integers;

use crate::checks::check_len;
use crate::memory::Loan;
use crate::plan::{Array, Plan, Reduction};
use crate::{Addend, Data, DataMut, Gpu, Key, Result, key};

/// Plans the total of an array of some length.
type Steps<'a> = dyn Fn(&mut Plan, Array, u64, Integers) -> Result<()> + 'a;

/// A sum or a count, begun by [`Gpu::sum`], [`Gpu::count`] or [`Gpu::count_if`].
#[must_use = "nothing is added up until `run` or `run_into` is called"]
pub struct Total<'a, T> {
    gpu: &'a Gpu,
    input: Loan<'a>,
    steps: Box<Steps<'a>>,
    total: PhantomData<T>,
}

/// A check for order, begun by [`Gpu::is_sorted`].
#[must_use = "nothing is checked until `run` or `run_into` is called"]
pub struct IsSorted<'a, K> {
    gpu: &'a Gpu,
    keys: Loan<'a>,
    descending: bool,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to add up the elements, wrapping.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let numbers = gpu.upload(&[2, -7, 2])?;
    /// assert_eq!(gpu.sum(&numbers).run()?, -3);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sum<'a, T: Addend>(&'a self, terms: &'a impl Data<T>) -> Total<'a, T> {
        Total::of(self, terms.lend(), Reduction::Sum)
    }

    /// Begins to count the keys that have the same bits as `value`.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.count(&gpu.upload(b"banana")?, b'a').run()?, 3);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn count<'a, K: Key>(&'a self, keys: &'a impl Data<K>, value: K) -> Total<'a, u64> {
        Total::of(self, keys.lend(), Reduction::Count { equal_to: key::bits(value) })
    }

    /// Begins to check whether [`sort`](Self::sort) would leave `keys` as they are.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&[3, 2, 2])?;
    /// assert!(!gpu.is_sorted(&keys).run()? && gpu.is_sorted(&keys).descending().run()?);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn is_sorted<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> IsSorted<'a, K> {
        IsSorted { gpu: self, keys: keys.lend(), descending: false, key: PhantomData }
    }
}

impl<'a, T: Addend> Total<'a, T> {
    pub(super) fn new(
        gpu: &'a Gpu,
        input: Loan<'a>,
        steps: impl Fn(&mut Plan, Array, u64, Integers) -> Result<()> + 'a,
    ) -> Self {
        Self { gpu, input, steps: Box::new(steps), total: PhantomData }
    }

    fn of(gpu: &'a Gpu, input: Loan<'a>, reduction: Reduction) -> Self {
        Self::new(gpu, input, move |plan, input, len, total| {
            plan.reduce(input, len, reduction, total);
            Ok(())
        })
    }

    /// Runs it, waits for the stream, and returns the total.
    pub fn run(self) -> Result<T> {
        let gpu = self.gpu;
        gpu.answer(|total| self.run_into(total))
    }

    /// Queues it, into a buffer of one element.
    pub fn run_into(self, total: &mut impl DataMut<T>) -> Result<()> {
        let (input, total) = (&self.input, &total.lend_mut());
        check_len("result buffer", 1, total.len)?;
        self.gpu.submit([input.input("source"), total.output("result buffer")], |plan| {
            (self.steps)(plan, Array::of(input), input.len as u64, Array::of(total).integers())
        })
    }
}

impl<'a, K: Key> IsSorted<'a, K> {
    /// Checks for descending order.
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Runs the check, and waits for its answer.
    pub fn run(self) -> Result<bool> {
        Ok(self.breaks().run()? == 0)
    }

    /// Queues the check. The one element of `breaks` gets the number of keys that should come
    /// before the one in front of them, which is zero if all are in order.
    pub fn run_into(self, breaks: &mut impl DataMut<u64>) -> Result<()> {
        self.breaks().run_into(breaks)
    }

    fn breaks(self) -> Total<'a, u64> {
        Total::of(self.gpu, self.keys, Reduction::CountDescents(key::order::<K>(self.descending)))
    }
}
