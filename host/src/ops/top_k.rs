//! The greatest or least few keys.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::options::{scratch_methods, tensor_options};
use crate::description::{Array, ByRank, Description, Ranks, SortKey, Spans};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// A search for the greatest keys, begun by [`Gpu::top_k`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct TopK<'a, K> {
    call: Call<'a>,
    selection: ByRank,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find the `k` greatest keys, and their indices. They are the head of a stable
    /// descending sort: in order, with ties going to the lowest index. A row may have up to 2^31 keys.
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
        let selection = ByRank::new(Description::sort(key), Ranks::First(k));
        TopK { call, selection, key: PhantomData }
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
        self.selection.input.keys[0].field.descending = false;
        self
    }

    /// Finds `k` keys in each row of `width`, which must divide the length. Indices count from the
    /// start of their row.
    pub fn rows(mut self, width: usize) -> Self {
        self.selection.input.spans.set(Spans::rows(width), &mut self.call.conflict);
        self
    }

    /// Takes each segment `offsets[i]..offsets[i + 1]` as a row. A row that has fewer than `k` keys
    /// gives them all, and its other slots in the outputs are left alone: see [`counts`](Self::counts).
    ///
    /// A segment gives nothing if its offsets are negative, decrease or pass the end of the keys, or if
    /// it has more than 2^31 keys. Other segments may then give nothing too, and the next wait on this
    /// stream returns [`Error::BadOffsets`](crate::Error::BadOffsets).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (keys, offsets) = (gpu.upload(b"bacde")?, gpu.upload(&[0u32, 1, 5])?);
    /// let mut counts = gpu.zeros::<u32>(2)?;
    /// let (best, _) = gpu.top_k(&keys, 2).segments(&offsets).counts(&mut counts).run::<u32>()?;
    /// assert_eq!((best.to_vec()?, counts.to_vec()?), (b"b\0ed".to_vec(), vec![1, 2]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn segments<I: Index>(mut self, offsets: &'a impl Data<I>) -> Self {
        let offsets = self.call.input("offset buffer", offsets.lend()).of_index::<I>();
        self.selection.input.spans.set(Spans::Segments { offsets }, &mut self.call.conflict);
        self
    }

    /// Looks only at the first `lens[i]` keys of row `i`, or at all if it has fewer. The lengths are read
    /// when the search runs.
    ///
    /// A negative length counts as zero, and the next wait on this stream returns
    /// [`Error::IndexOutOfRange`](crate::Error::IndexOutOfRange).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (keys, lens) = (gpu.upload(b"abcdef")?, gpu.upload(&[2, 3])?);
    /// let (best, _) = gpu.top_k(&keys, 1).rows(3).lens_from(&lens).run::<u32>()?;
    /// assert_eq!(best.to_vec()?, b"bf");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn lens_from<I: Index>(mut self, lens: &'a impl Data<I>) -> Self {
        let lens = self.call.input("length buffer", lens.lend()).of_index::<I>();
        self.call.conflict.set_once("lens_from", &mut self.selection.lens, lens);
        self
    }

    /// Finds only `ks[i]` keys in row `i`, or `k` if that is less. Each row still has `k` slots in the
    /// outputs. A negative count is treated as in [`lens_from`](Self::lens_from).
    pub fn k_from<I: Index>(mut self, ks: &'a impl Data<I>) -> Self {
        let ks = self.call.input("buffer of ks", ks.lend()).of_index::<I>();
        self.call.conflict.set_once("k_from", &mut self.selection.ks, ks);
        self
    }

    /// Writes the number of results of each row to `counts`.
    pub fn counts<I: Index>(mut self, counts: &'a mut impl DataMut<I>) -> Self {
        let counts = self.call.output("count buffer", counts.lend_mut()).of_index::<I>();
        self.call.conflict.set_once("counts", &mut self.selection.counts, counts);
        self
    }

    tensor_options!(selection.input);
    float_order_method!(selection.input.keys[0].field.float_order);
    scratch_methods!();

    /// Queues the search, into new buffers: the keys, and their indices. Slots that get no result are zero.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        let (mut best, mut indices) = (self.result_buffer()?, self.result_buffer()?);
        self.run_into(&mut best, &mut indices)?;
        Ok((best, indices))
    }

    /// Queues the search, into two buffers that have `k` elements for each row.
    pub fn run_into<I: Index>(
        mut self,
        best: &mut impl DataMut<K>,
        indices: &mut impl DataMut<I>,
    ) -> Result<()> {
        let mut call = self.call;
        self.selection.keys = call.output("result buffer", best.lend_mut());
        self.selection.indices = Some(call.output("index buffer", indices.lend_mut()));
        run(&call, &self.selection)
    }

    /// Like [`run`](Self::run), but in place of each key's index, gives its element of `values`.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (scores, ids) = (gpu.upload(&[0.1f32, 0.7, 0.2])?, gpu.upload(&[70u64, 80, 90])?);
    /// let (_, best_ids) = gpu.top_k(&scores, 2).run_with_values(&ids)?;
    /// assert_eq!(best_ids.to_vec()?, [80, 90]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn run_with_values<V: Pod>(self, values: &impl Data<V>) -> Result<(Buffer<K>, Buffer<V>)> {
        let (mut best, mut best_values) = (self.result_buffer()?, self.result_buffer()?);
        self.run_into_with_values(values, &mut best, &mut best_values)?;
        Ok((best, best_values))
    }

    /// Like [`run_with_values`](Self::run_with_values), into two buffers that have `k` elements for
    /// each row.
    pub fn run_into_with_values<V: Pod>(
        mut self,
        values: &impl Data<V>,
        best: &mut impl DataMut<K>,
        best_values: &mut impl DataMut<V>,
    ) -> Result<()> {
        let mut call = self.call;
        self.selection.keys = call.output("result buffer", best.lend_mut());
        self.selection.values = Some([
            call.unaligned_input("values column", values.lend()),
            call.unaligned_output("buffer for the values", best_values.lend_mut()),
        ]);
        run(&call, &self.selection)
    }

    /// A new buffer for one output. Bad options are refused before it is allocated.
    fn result_buffer<T: Pod>(&self) -> Result<Buffer<T>> {
        self.call.conflict.check()?;
        let (gpu, len) = (self.call.gpu, self.selection.result_len()?);
        if self.selection.is_ragged() { gpu.zeros(len) } else { gpu.for_result(len) }
    }

    fn rehearsal(&self) -> Result<ByRank> {
        rehearsal::<K>(self.selection.clone())
    }
}

/// Checks a selection that has its outputs, and queues it.
pub(super) fn run(call: &Call, selection: &ByRank) -> Result<()> {
    call.conflict.check()?;
    selection.check()?;
    call.run(selection)
}

/// Checks a selection, and gives it placeholders for its outputs.
pub(super) fn rehearsal<K: Key>(selection: ByRank) -> Result<ByRank> {
    let len = selection.result_len()?;
    let (keys, indices) = (Array::placeholder::<K>(len), Some(Array::placeholder::<u32>(len)));
    Ok(ByRank { keys, indices, ..selection })
}
