//! Copying on the device, in order or by index.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::options::{len_from_method, scratch_methods};
use crate::checks::{check_len, check_len_from};
use crate::description::Array;
use crate::plan::{CopyArray, CopyByIndex};
use crate::queue::Call;
use crate::{Buffer, Data, DataMut, Flag, Gpu, Index, Result};

/// A copy by index, begun by [`Gpu::gather`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Gather<'a, T> {
    call: Call<'a>,
    /// Its destination is a placeholder until `run_into` is called.
    copy: CopyByIndex,
    element: PhantomData<T>,
}

/// A copy to indices, begun by [`Gpu::scatter`] or [`Gpu::scatter_if`].
#[must_use = "nothing is copied until `run_into` is called"]
pub struct Scatter<'a, T> {
    call: Call<'a>,
    /// Its destination is a placeholder until `run_into` is called.
    copy: CopyByIndex,
    element: PhantomData<T>,
}

fn checked(copy: CopyByIndex) -> Result<CopyByIndex> {
    let len = copy.indices.len;
    match copy.scatters {
        true => check_len("source", len, copy.from.len)?,
        false => check_len("destination", len, copy.to.len)?,
    }
    copy.flags.iter().try_for_each(|flags| check_len("flag buffer", len, flags.len))?;
    check_len_from(copy.len_from.map(|len| len.len)).map(|()| copy)
}

fn run_into<'a, T>(
    mut call: Call<'a>,
    copy: CopyByIndex,
    to: &'a mut impl DataMut<T>,
) -> Result<()> {
    let to = call.unaligned_output("destination", to.lend_mut());
    call.run(&checked(CopyByIndex { to, ..copy })?)
}

impl Gpu {
    /// Begins to copy `source[indices[i]]` to element `i` of the result, for each `i`. With the
    /// indices of an [argsort](Self::argsort), this puts further columns in the order of the keys.
    ///
    /// An index that is negative or past the end leaves its element as it was, and the next wait on
    /// this stream returns [`Error::IndexOutOfRange`](crate::Error::IndexOutOfRange).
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
        let mut call = Call::new(self);
        let from = call.unaligned_input("source", source.lend());
        let indices = call.input("index buffer", indices.lend()).of_index::<I>();
        let to = Array::placeholder::<T>(indices.len);
        let copy = CopyByIndex { from, to, indices, scatters: false, flags: None, len_from: None };
        Gather { call, copy, element: PhantomData }
    }

    /// Begins to copy `source[i]` to element `indices[i]` of a destination, for each `i`.
    ///
    /// An index that is out of range is handled as in [`gather`](Self::gather). If an index occurs
    /// more than once, each byte of that element comes from any one of its sources.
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
        let Gather { call, copy, element } = self.gather(source, indices);
        Scatter { call, copy: CopyByIndex { scatters: true, ..copy }, element }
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
        let mut scatter = self.scatter(source, indices);
        scatter.copy.flags = Some(scatter.call.input("flag buffer", flags.lend()));
        scatter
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
        let mut call = Call::new(self);
        let from = call.unaligned_input("source", from.lend());
        let to = call.unaligned_output("destination", to.lend_mut());
        check_len("destination", from.len, to.len)?;
        call.run(&CopyArray { from, to })
    }
}

impl<'a, T: Pod> Gather<'a, T> {
    len_from_method! {
        /// Copies only as many elements as the one element of `len` says when the gather runs, or all
        /// if it says more.
        copy.len_from
    }
    scratch_methods!();

    /// Queues the gather, into a new buffer that starts out zeroed.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut result = self.call.gpu.zeros(self.copy.indices.len)?;
        self.run_into(&mut result)?;
        Ok(result)
    }

    /// Queues the gather, into a buffer as long as the indices.
    pub fn run_into(self, to: &mut impl DataMut<T>) -> Result<()> {
        run_into(self.call, self.copy, to)
    }

    fn rehearsal(&self) -> Result<CopyByIndex> {
        checked(self.copy)
    }
}

impl<'a, T: Pod> Scatter<'a, T> {
    len_from_method! {
        /// Copies only as many elements as the one element of `len` says when the scatter runs, or all
        /// if it says more.
        copy.len_from
    }
    scratch_methods!();

    /// Queues the scatter, into a buffer of any length.
    pub fn run_into(self, to: &mut impl DataMut<T>) -> Result<()> {
        run_into(self.call, self.copy, to)
    }

    fn rehearsal(&self) -> Result<CopyByIndex> {
        checked(self.copy)
    }
}
