//! Finding the order of keys without moving them.

use std::marker::PhantomData;

use super::request::{Beside, Parts, Request};
use crate::memory::Loan;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// A search for the order of some keys, begun by [`Gpu::argsort`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct Argsort<'a, K> {
    request: Request<'a>,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find the indices of `keys` in their stable, ascending order.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&[0.0f32, -0.0, 0.0])?;
    /// assert_eq!(gpu.argsort(&keys).run::<u32>()?.to_vec()?, [1, 0, 2]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> Argsort<'a, K> {
        Argsort { request: Request::new::<K>(self, keys.lend()), key: PhantomData }
    }
}

options!(Argsort);

impl<'a, K: Key> Argsort<'a, K> {
    /// The bytes of scratch that this argsort needs, with indices of type `I`.
    pub fn scratch_bytes<I: Index>(&mut self) -> Result<usize> {
        self.request.beside = Beside::Indices(Loan::stand_in::<I>(self.request.keys.len));
        self.request.scratch_bytes()
    }

    /// Allocates the scratch and loads the kernels for this argsort, without running it.
    /// [`run_into`](Self::run_into) then allocates nothing and does not wait.
    pub fn reserve<I: Index>(mut self) -> Result<()> {
        self.scratch_bytes::<I>()?;
        self.request.submit(|operation| operation.reserve())
    }

    /// Queues the argsort, into a new buffer. Indices that are outside all segments, or past
    /// [`len_from`](Self::len_from), are zero.
    pub fn run<I: Index>(mut self) -> Result<Buffer<I>> {
        // Bad options are refused before anything is allocated.
        self.scratch_bytes::<I>()?;
        let (gpu, len) = (self.request.gpu, self.request.keys.len);
        let has_gaps = matches!(self.request.parts, Parts::Segments { .. });
        let mut indices = if has_gaps || self.request.len.is_some() {
            gpu.zeros(len)
        } else {
            gpu.for_result(len)
        }?;
        self.run_into(&mut indices)?;
        Ok(indices)
    }

    /// Queues the argsort, into a buffer as long as the keys.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (keys, mut order) = (gpu.upload(b"cab")?, gpu.zeros::<u64>(3)?);
    /// gpu.argsort(&keys).run_into(&mut order)?;
    /// assert_eq!(order.to_vec()?, [1, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn run_into<I: Index>(self, indices: &mut impl DataMut<I>) -> Result<()> {
        let mut request: Request = self.request;
        request.beside = Beside::Indices(indices.lend_mut());
        request.submit(|operation| operation.run())
    }
}
