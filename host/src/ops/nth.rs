//! Selection by rank: the n-th key, the median and quantiles.

use std::marker::PhantomData;

use smallvec::SmallVec;

use super::options::{scratch_methods, tensor_options};
use super::top_k::{rehearsal, run};
use crate::description::{ByRank, Description, Ranks, SortKey, Spans};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Error, FloatOrder, Gpu, Index, Key, Result};

/// A search for the keys at some ranks, begun by [`Gpu::nth`], [`Gpu::nths`], [`Gpu::median`] or
/// [`Gpu::quantiles`].
///
/// The key of rank `r` is the one that a stable sort would put at position `r`. The input is not
/// changed. A row may have up to 2^31 keys.
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct Nth<'a, K> {
    call: Call<'a>,
    selection: ByRank,
    /// If there are any, they give the ranks once the width of a row is known.
    quantiles: SmallVec<[f64; 4]>,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find the key of rank `n`, counted from zero, and its index.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (key, index) = gpu.nth(&gpu.upload(&[30, 10, 20, 10])?, 1).run::<u32>()?;
    /// assert_eq!((key.to_vec()?, index.to_vec()?), (vec![10], vec![3]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn nth<'a, K: Key>(&'a self, keys: &'a impl Data<K>, n: usize) -> Nth<'a, K> {
        self.nths(keys, &[n])
    }

    /// Begins to find the keys of several `ranks`, which may be in any order and may repeat. Ranks that
    /// are close to each other cost no more than one.
    pub fn nths<'a, K: Key>(&'a self, keys: &'a impl Data<K>, ranks: &[usize]) -> Nth<'a, K> {
        let mut call = Call::new(self);
        let key = SortKey::column::<K>(call.input("key buffer", keys.lend()), false);
        let selection = ByRank::new(Description::sort(key), Ranks::Listed(ranks.into()));
        Nth { call, selection, quantiles: SmallVec::new(), key: PhantomData }
    }

    /// Begins to find the median. Of an even number of keys, that is the first of the middle two.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&[4.0f32, 1.0, 3.0, 2.0, /* next row */ 7.0, 5.0, 5.0, 9.0])?;
    /// assert_eq!(gpu.median(&keys).rows(4).run_keys()?.to_vec()?, [2.0, 5.0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn median<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> Nth<'a, K> {
        self.quantiles(keys, &[0.5])
    }

    /// Begins to find a key for each of `fractions`, which are from 0 to 1. Among `n` keys, fraction `q`
    /// gives the one of rank `floor(q * (n - 1))`, as NumPy's method `lower` does.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&Vec::from_iter((0..=100).rev()))?;
    /// assert_eq!(gpu.quantiles(&keys, &[0.25, 0.75, 1.0]).run_keys()?.to_vec()?, [25, 75, 100]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn quantiles<'a, K: Key>(
        &'a self,
        keys: &'a impl Data<K>,
        fractions: &[f64],
    ) -> Nth<'a, K> {
        Nth { quantiles: fractions.into(), ..self.nths(keys, &[]) }
    }
}

impl<'a, K: Key> Nth<'a, K> {
    /// Counts ranks from the greatest key. Equal keys still keep their input order.
    pub fn descending(mut self) -> Self {
        self.selection.input.keys[0].field.descending = true;
        self
    }

    /// Searches each row of `width`, which must divide the length. The results of a row are adjacent,
    /// and indices count from the start of their row.
    pub fn rows(mut self, width: usize) -> Self {
        self.selection.input.spans.set(Spans::rows(width), &mut self.call.conflict);
        self
    }

    /// Makes a row that has a NaN give its first NaN for every rank, as the median of NumPy and of
    /// PyTorch does. This implies [`FloatOrder::Numeric`], and conflicts with the total order.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&[1.0, f32::NAN, 2.0, /* next row */ 1.0, 3.0, 2.0])?;
    /// let (_, indices) = gpu.median(&keys).rows(3).propagate_nans().run::<u32>()?;
    /// assert_eq!(indices.to_vec()?, [1, 2]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn propagate_nans(mut self) -> Self {
        self.selection.propagates_nans = true;
        self
    }

    tensor_options!(selection.input);
    float_order_method!(selection.input.keys[0].field.float_order);
    scratch_methods!();

    /// Queues the search, into new buffers: the keys, and their indices.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        let (gpu, len) = (self.call.gpu, self.rehearsal()?.keys.len);
        let (mut found, mut indices) = (gpu.for_result(len)?, gpu.for_result(len)?);
        self.run_into(&mut found, &mut indices)?;
        Ok((found, indices))
    }

    /// Queues the search, into two buffers that have an element for each row and rank.
    pub fn run_into<I: Index>(
        self,
        found: &mut impl DataMut<K>,
        indices: &mut impl DataMut<I>,
    ) -> Result<()> {
        let (selection, mut call) = (self.resolved()?, self.call);
        let keys = call.output("result buffer", found.lend_mut());
        let indices = Some(call.output("index buffer", indices.lend_mut()));
        run(&call, &ByRank { keys, indices, ..selection })
    }

    /// Like [`run`](Self::run), without the indices.
    pub fn run_keys(self) -> Result<Buffer<K>> {
        let mut found = self.call.gpu.for_result(self.rehearsal()?.keys.len)?;
        self.run_keys_into(&mut found)?;
        Ok(found)
    }

    /// Like [`run_into`](Self::run_into), without the indices.
    pub fn run_keys_into(self, found: &mut impl DataMut<K>) -> Result<()> {
        let (selection, mut call) = (self.resolved()?, self.call);
        let keys = call.output("result buffer", found.lend_mut());
        run(&call, &ByRank { keys, ..selection })
    }

    /// The selection, with what depends on several options worked out.
    fn resolved(&self) -> Result<ByRank> {
        self.call.conflict.check()?;
        let mut selection = self.selection.clone();
        if selection.propagates_nans {
            let field = &mut selection.input.keys[0].field;
            if field.float_order.replace(FloatOrder::Numeric) == Some(FloatOrder::Total) {
                let (first, second) = ("float_order", "propagate_nans");
                return Err(Error::ConflictingOptions { first, second });
            }
            selection.propagates_nans = field.is_numeric();
        }
        if let Some(position) = self.quantiles.iter().position(|q| !(0.0..=1.0).contains(q)) {
            return Err(Error::BadQuantile { position });
        }
        if !self.quantiles.is_empty() {
            let last = selection.width().saturating_sub(1) as f64;
            selection.ranks =
                Ranks::Listed(self.quantiles.iter().map(|q| (q * last) as usize).collect());
        }
        Ok(selection)
    }

    fn rehearsal(&self) -> Result<ByRank> {
        rehearsal::<K>(self.resolved()?)
    }
}
