//! Copying on the device, in order or by index.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;
use gpusort_kernels::simt::Global;

use super::request::{device_len, integers};
use super::submit::{Argument, Operation};
use crate::error::check_len;
use crate::memory::Loan;
use crate::plan::{Array, Lookup, Plan};
use crate::{Buffer, Data, DataMut, Gpu, Index, Result};

/// A copy by index, begun by [`Gpu::gather`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Gather<'a, T> {
    gpu: &'a Gpu,
    source: Loan<'a>,
    indices: Loan<'a>,
    len: Option<Loan<'a>>,
    element: PhantomData<T>,
}

impl Gpu {
    /// Begins to copy `source[indices[i]]` to element `i` of the result, for each `i`. With the
    /// indices of an [argsort](Self::argsort), this puts further columns in the order of the keys.
    ///
    /// An index that is out of range leaves its element as it was, and the next wait on this stream
    /// returns [`Error::IndexOutOfRange`](crate::Error::IndexOutOfRange).
    ///
    /// ```
    /// # #[cfg(feature = "emulator")] {
    /// # let gpu = gpusort::Gpu::emulated();
    /// let order = gpu.argsort(&gpu.upload(&[30, 10, 20])?).run::<u32>()?;
    /// let points = gpu.upload(&[[3.0f32, 3.5], [1.0, 1.5], [2.0, 2.5]])?;
    /// let sorted = gpu.gather(&points, &order).run()?;
    /// assert_eq!(sorted.to_vec()?, [[1.0, 1.5], [2.0, 2.5], [3.0, 3.5]]);
    /// # }
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn gather<'a, T: Pod, I: Index>(
        &'a self,
        source: &'a impl Data<T>,
        indices: &'a impl Data<I>,
    ) -> Gather<'a, T> {
        Gather {
            gpu: self,
            source: source.lend(),
            indices: indices.lend(),
            len: None,
            element: PhantomData,
        }
    }

    /// Queues a copy between two buffers of the same length.
    pub fn copy<T: Pod>(&self, from: &impl Data<T>, to: &mut impl DataMut<T>) -> Result<()> {
        let (from, to) = (from.lend(), to.lend_mut());
        check_len("destination", from.len, to.len)?;
        let plan = |scratch| {
            let mut plan = Plan::new(self, scratch);
            plan.copy(Array::of(&from), Array::of(&to), device_len(to.len, None)?)?;
            Ok(plan)
        };
        let arguments = vec![
            Argument::opaque("source", &from, false),
            Argument::opaque("destination", &to, true),
        ];
        Operation { gpu: self, arguments, scratch: None, plan: &plan }.run()
    }
}

impl<'a, T: Pod> Gather<'a, T> {
    /// Copies only as many elements as the one element of `len` says when the gather runs, or all
    /// if it says more.
    pub fn len_from<I: Index>(mut self, len: &'a impl Data<I>) -> Self {
        self.len = Some(len.lend());
        self
    }

    /// Queues the gather, into a new buffer that starts out zeroed.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut result = self.gpu.zeros(self.indices.len)?;
        self.run_into(&mut result)?;
        Ok(result)
    }

    /// Queues the gather, into a buffer as long as the indices.
    pub fn run_into(self, to: &mut impl DataMut<T>) -> Result<()> {
        let (Self { gpu, source, indices, len, .. }, to) = (&self, &to.lend_mut());
        check_len("destination", indices.len, to.len)?;
        let out_of_range = Global::at(gpu.stream.status.address());
        let lookup = Lookup { indices: integers(indices), bound: source.len as u64, out_of_range };
        let plan = |scratch| {
            let mut plan = Plan::new(gpu, scratch);
            plan.gather(
                Array::of(source),
                Array::of(to),
                device_len(to.len, len.as_ref())?,
                lookup,
            )?;
            Ok(plan)
        };
        let mut arguments = vec![
            Argument::opaque("source", source, false),
            Argument::aligned("index buffer", indices, false),
            Argument::opaque("destination", to, true),
        ];
        arguments.extend(len.iter().map(|len| Argument::aligned("length buffer", len, false)));
        Operation { gpu, arguments, scratch: None, plan: &plan }.run()
    }
}

impl<T> fmt::Debug for Gather<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gather").finish_non_exhaustive()
    }
}
