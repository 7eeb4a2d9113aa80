//! Finding the order of keys without moving them.

use std::marker::PhantomData;

use super::options::{buffer_options, scratch_methods};
use crate::description::{Array, Description, SortKey};
use crate::queue::Call;
use crate::sort_options::sort_options;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// An argsort, which finds the order of keys without moving them. It is begun by [`Gpu::argsort`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct Argsort<'a, K> {
    call: Call<'a>,
    description: Description,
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
        let mut call = Call::new(self);
        let key = SortKey::column::<K>(call.input("key buffer", keys.lend()), false);
        Argsort { call, description: Description::sort(key), key: PhantomData }
    }
}

sort_options!(Argsort, call.conflict);

impl<'a, K: Key> Argsort<'a, K> {
    buffer_options!();
    scratch_methods!(I);

    /// Queues the argsort, into a new buffer. Indices that are outside all rows and segments, or past
    /// [`len_from`](Self::len_from), are zero.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        // Bad options are refused before anything is allocated.
        self.call.conflict.check()?;
        let mut indices = self.call.result_buffer(&self.rehearsal::<I>()?)?;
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
        let mut call = self.call;
        let indices = call.output("index buffer", indices.lend_mut()).of_index::<I>();
        call.run(&self.description.with_indices(indices).checked_on_device()?)
    }

    fn rehearsal<I: Index>(&self) -> Result<Description> {
        let indices = Array::placeholder_indices::<I>(self.description.len);
        self.description.clone().with_indices(indices).checked_on_device()
    }
}
