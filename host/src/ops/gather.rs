//! Copying on the device, in order or by index.

use std::marker::PhantomData;

use bytemuck::Pod;
use gpusort_kernels::data::{Flags, Len};
use gpusort_kernels::primitives::gather::Lookup;
use gpusort_kernels::simt::Global;

use super::request::device_len;
use crate::checks::check_len;
use crate::memory::Loan;
use crate::plan::Array;
use crate::{Buffer, Data, DataMut, Flag, Gpu, Index, Result};

/// What a gather and a scatter have in common.
struct ByIndex<'a> {
    gpu: &'a Gpu,
    source: Loan<'a>,
    indices: Loan<'a>,
    flags: Option<Loan<'a>>,
    len: Option<Loan<'a>>,
}

impl ByIndex<'_> {
    fn run(&self, to: &Loan, scatters: bool) -> Result<()> {
        let Self { gpu, source, indices, flags, len } = self;
        let (in_order, by_index) = if scatters { (source, to) } else { (to, source) };
        check_len(if scatters { "source" } else { "destination" }, indices.len, in_order.len)?;
        flags.iter().try_for_each(|flags| check_len("flag buffer", indices.len, flags.len))?;
        let lookup = Lookup {
            indices: Array::of(indices).integers(),
            scatters,
            bound: by_index.len as u64,
            flags: flags.as_ref().map_or(Flags::NONE, |flags| Flags {
                array: Global::at(flags.address),
                size_log: flags.element_bytes.ilog2(),
            }),
            faults: gpu.faults()?,
        };
        let arrays = [source.input("source").opaque(), to.output("destination").opaque()];
        let arguments = (arrays.into_iter().chain([indices.input("index buffer")]))
            .chain(flags.iter().map(|flags| flags.input("flag buffer")))
            .chain(len.iter().map(|len| len.input("length buffer")));
        let len = device_len(indices.len, len.as_ref())?;
        gpu.submit(arguments, |plan| plan.gather(Array::of(source), Array::of(to), len, lookup))
    }
}

/// A copy by index, begun by [`Gpu::gather`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Gather<'a, T>(ByIndex<'a>, PhantomData<T>);

/// A copy to indices, begun by [`Gpu::scatter`] or [`Gpu::scatter_if`].
#[must_use = "nothing is copied until `run_into` is called"]
pub struct Scatter<'a, T>(ByIndex<'a>, PhantomData<T>);

impl Gpu {
    /// Begins to copy `source[indices[i]]` to element `i` of the result, for each `i`. With the
    /// indices of an [argsort](Self::argsort), this puts further columns in the order of the keys.
    ///
    /// An index that is out of range leaves its element as it was, and the next wait on this stream
    /// returns [`Error::IndexOutOfRange`](crate::Error::IndexOutOfRange).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let order = gpu.argsort(&gpu.upload(&[30, 10, 20])?).run::<u32>()?;
    /// let points = gpu.upload(&[[3.0f32, 3.5], [1.0, 1.5], [2.0, 2.5]])?;
    /// let sorted = gpu.gather(&points, &order).run()?;
    /// assert_eq!(sorted.to_vec()?, [[1.0, 1.5], [2.0, 2.5], [3.0, 3.5]]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn gather<'a, T: Pod, I: Index>(
        &'a self,
        source: &'a impl Data<T>,
        indices: &'a impl Data<I>,
    ) -> Gather<'a, T> {
        let (source, indices) = (source.lend(), indices.lend());
        Gather(ByIndex { gpu: self, source, indices, flags: None, len: None }, PhantomData)
    }

    /// Begins to copy `source[i]` to element `indices[i]` of a destination, for each `i`.
    ///
    /// An index that is out of range is handled as in [`gather`](Self::gather). An element whose
    /// index comes more than once gets each of its bytes from any one of those sources.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut word = gpu.upload(b"----")?;
    /// gpu.scatter(&gpu.upload(b"ab")?, &gpu.upload(&[3u32, 0])?).run_into(&mut word)?;
    /// assert_eq!(word.to_vec()?, b"b--a");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn scatter<'a, T: Pod, I: Index>(
        &'a self,
        source: &'a impl Data<T>,
        indices: &'a impl Data<I>,
    ) -> Scatter<'a, T> {
        Scatter(self.gather(source, indices).0, PhantomData)
    }

    /// Like [`scatter`](Self::scatter), for only those elements whose flag is not zero. The others'
    /// indices may be anything.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (indices, flags) = (gpu.upload(&[1u32, 99])?, gpu.upload(&[1u8, 0])?);
    /// let mut word = gpu.upload(b"--")?;
    /// gpu.scatter_if(&gpu.upload(b"ab")?, &indices, &flags).run_into(&mut word)?;
    /// assert_eq!(word.to_vec()?, b"-a");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn scatter_if<'a, T: Pod, I: Index, F: Flag>(
        &'a self,
        source: &'a impl Data<T>,
        indices: &'a impl Data<I>,
        flags: &'a impl Data<F>,
    ) -> Scatter<'a, T> {
        Scatter(
            ByIndex { flags: Some(flags.lend()), ..self.gather(source, indices).0 },
            PhantomData,
        )
    }

    /// Queues a copy between two buffers of the same length.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut word = gpu.upload(b"---")?;
    /// gpu.copy(&gpu.upload(b"ab")?, &mut word.slice_mut(1..)?)?;
    /// assert_eq!(word.to_vec()?, b"-ab");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn copy<T: Pod>(&self, from: &impl Data<T>, to: &mut impl DataMut<T>) -> Result<()> {
        let (from, to) = (from.lend(), to.lend_mut());
        check_len("destination", from.len, to.len)?;
        self.submit([from.input("source").opaque(), to.output("destination").opaque()], |plan| {
            plan.copy(Array::of(&from), Array::of(&to), Len::of(to.len as u64))
        })
    }
}

impl<'a, T: Pod> Gather<'a, T> {
    /// Copies only as many elements as the one element of `len` says when the gather runs, or all
    /// if it says more.
    pub fn len_from<I: Index>(mut self, len: &'a impl Data<I>) -> Self {
        self.0.len = Some(len.lend());
        self
    }

    /// Queues the gather, into a new buffer that starts out zeroed.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut result = self.0.gpu.zeros(self.0.indices.len)?;
        self.run_into(&mut result)?;
        Ok(result)
    }

    /// Queues the gather, into a buffer as long as the indices.
    pub fn run_into(self, to: &mut impl DataMut<T>) -> Result<()> {
        self.0.run(&to.lend_mut(), false)
    }
}

impl<'a, T: Pod> Scatter<'a, T> {
    /// Copies only as many elements as the one element of `len` says when the scatter runs, or all
    /// if it says more.
    pub fn len_from<I: Index>(mut self, len: &'a impl Data<I>) -> Self {
        self.0.len = Some(len.lend());
        self
    }

    /// Queues the scatter, into a buffer of any length.
    pub fn run_into(self, to: &mut impl DataMut<T>) -> Result<()> {
        self.0.run(&to.lend_mut(), true)
    }
}
