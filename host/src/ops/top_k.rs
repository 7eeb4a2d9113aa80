//! The greatest or least few keys.

use std::marker::PhantomData;

use super::options::scratch_methods;
use crate::description::{Array, Description, KeysOut, SortKey, Spans};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// A search for the greatest keys, begun by [`Gpu::top_k`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct TopK<'a, K> {
    call: Call<'a>,
    /// The sort whose head is wanted.
    description: Description,
    k: usize,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find the `k` greatest of up to 2^31 keys, and their indices. They are the head of a
    /// stable descending sort: in order, with ties going to the lowest index.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let logits = gpu.upload(&[0.5f32, 2.0, 0.5, /* next row */ 1.0, -1.0, 3.0])?;
    /// let (best, indices) = gpu.top_k(&logits, 2).rows(3).run::<u32>()?;
    /// assert_eq!(best.to_vec()?, [2.0, 0.5, 3.0, 1.0]);
    /// assert_eq!(indices.to_vec()?, [1, 0, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn top_k<'a, K: Key>(&'a self, keys: &'a impl Data<K>, k: usize) -> TopK<'a, K> {
        let mut call = Call::new(self);
        let key = SortKey::column::<K>(call.input("key buffer", keys.lend()), true);
        TopK { call, description: Description::sort(key), k, key: PhantomData }
    }
}

impl<'a, K: Key> TopK<'a, K> {
    /// Finds the least keys, in ascending order.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (least, indices) = gpu.top_k(&gpu.upload(&[5, 1, 3])?, 2).smallest().run::<u32>()?;
    /// assert_eq!((least.to_vec()?, indices.to_vec()?), (vec![1, 3], vec![1, 2]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn smallest(mut self) -> Self {
        self.description.keys[0].field.descending = false;
        self
    }

    /// Finds `k` keys in each row of `width`, which must divide the length. Indices count from the
    /// start of their row.
    pub fn rows(mut self, width: usize) -> Self {
        self.description.spans.set(Spans::rows(width), &mut self.call.conflict);
        self
    }

    float_order_method!(description.keys[0].field.float_order);
    scratch_methods!();

    /// Queues the search, into new buffers: the keys, and their indices.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        // Bad options are refused before anything is allocated.
        self.call.conflict.check()?;
        let (gpu, len) = (self.call.gpu, self.rehearsal()?.head_len(self.k)?);
        let (mut best, mut indices) = (gpu.for_result(len)?, gpu.for_result(len)?);
        self.run_into(&mut best, &mut indices)?;
        Ok((best, indices))
    }

    /// Queues the search, into two buffers that have `k` elements for each row.
    pub fn run_into<I: Index>(
        self,
        best: &mut impl DataMut<K>,
        indices: &mut impl DataMut<I>,
    ) -> Result<()> {
        let mut call = self.call;
        let best = call.output("result buffer", best.lend_mut());
        let indices = call.output("index buffer", indices.lend_mut()).of_index::<I>();
        call.run(&head(self.description, self.k, best, indices)?)
    }

    fn rehearsal(&self) -> Result<Description> {
        let len = self.description.head_len(self.k)?;
        let (best, indices) = (Array::placeholder::<K>(len), Array::placeholder::<u32>(len));
        head(self.description.clone(), self.k, best, indices)
    }
}

/// The checked description of the first `k` keys of each span of `sort`.
fn head(sort: Description, k: usize, keys: Array, indices: Array) -> Result<Description> {
    Description { keys_out: KeysOut::Head { k, keys }, indices: Some(indices), ..sort }
        .checked_on_device()
}
