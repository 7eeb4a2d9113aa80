//! The greatest or least few keys.

use std::marker::PhantomData;

use gpusort_kernels::data::Rows;

use super::request::rows;
use super::submit::Operation;
use crate::checks::{check_len, check_short};
use crate::memory::Loan;
use crate::plan::{self, Array, Plan};
use crate::{Buffer, Data, DataMut, Error, Gpu, Index, Key, Result, key};

/// A search for the greatest keys, begun by [`Gpu::top_k`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct TopK<'a, K> {
    gpu: &'a Gpu,
    keys: Loan<'a>,
    k: usize,
    width: Option<usize>,
    smallest: bool,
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
        TopK { gpu: self, keys: keys.lend(), k, width: None, smallest: false, key: PhantomData }
    }
}

impl<K: Key> TopK<'_, K> {
    /// Finds the least keys, in ascending order.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (least, indices) = gpu.top_k(&gpu.upload(&[5, 1, 3])?, 2).smallest().run::<u32>()?;
    /// assert_eq!((least.to_vec()?, indices.to_vec()?), (vec![1, 3], vec![1, 2]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn smallest(self) -> Self {
        Self { smallest: true, ..self }
    }

    /// Finds `k` keys in each row of `width`, which must divide the length. Indices count from the
    /// start of their row.
    pub fn rows(self, width: usize) -> Self {
        Self { width: Some(width), ..self }
    }

    /// Allocates the scratch and loads the kernels, without running anything.
    /// [`run_into`](Self::run_into) then allocates nothing and does not wait.
    pub fn reserve(self) -> Result<()> {
        let len = self.checked_rows()?.count as usize * self.k;
        let (best, indices) = (Loan::stand_in::<K>(len), Loan::stand_in::<u32>(len));
        self.submit(&best, &indices, |operation| operation.reserve())
    }

    /// Queues the search, into new buffers: the keys, and their indices.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        let len = self.checked_rows()?.count as usize * self.k;
        let (mut best, mut indices) = (self.gpu.for_result(len)?, self.gpu.for_result(len)?);
        self.run_into(&mut best, &mut indices)?;
        Ok((best, indices))
    }

    /// Queues the search, into two buffers that have `k` elements for each row.
    pub fn run_into<I: Index>(
        self,
        best: &mut impl DataMut<K>,
        indices: &mut impl DataMut<I>,
    ) -> Result<()> {
        self.submit(&best.lend_mut(), &indices.lend_mut(), |operation| operation.run())
    }

    fn checked_rows(&self) -> Result<Rows> {
        let (k, len) = (self.k, self.keys.len);
        let rows = match self.width {
            Some(width) => rows("a top-k", len, width)?,
            None => Rows::dense(1, check_short("a top-k", len)?),
        };
        let width = self.width.unwrap_or(len);
        if k <= width { Ok(rows) } else { Err(Error::TooFewKeys { k, width }) }
    }

    fn submit(
        &self,
        best: &Loan,
        indices: &Loan,
        action: fn(&Operation) -> Result<()>,
    ) -> Result<()> {
        let rows = self.checked_rows()?;
        check_len("result buffer", rows.count as usize * self.k, best.len)?;
        check_len("index buffer", best.len, indices.len)?;
        let job = plan::TopK {
            keys: Array::of(&self.keys),
            order: key::order::<K>(!self.smallest),
            rows,
            k: self.k as u32,
            best: Array::of(best),
            indices: Array::of(indices).integers(),
        };
        let steps = &|plan: &mut Plan| if best.len == 0 { Ok(()) } else { plan.top_k(&job) };
        let arguments = vec![
            self.keys.input("key buffer"),
            best.output("result buffer"),
            indices.output("index buffer"),
        ];
        action(&Operation { gpu: self.gpu, arguments, scratch: None, steps })
    }
}
