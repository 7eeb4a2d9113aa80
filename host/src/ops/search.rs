//! Searching sorted keys.

use std::marker::PhantomData;

use gpusort_kernels::primitives::search::Params;
use gpusort_kernels::simt::Global;

use super::request::device_len;
use crate::checks::{check_index, check_len};
use crate::memory::Loan;
use crate::plan::Array;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result, key};

/// A search for many values, begun by [`Gpu::lower_bound`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct LowerBound<'a, K> {
    gpu: &'a Gpu,
    keys: Loan<'a>,
    values: Loan<'a>,
    descending: bool,
    len: Option<Loan<'a>>,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find, for each of `values`, how many of the `sorted` keys come before it. If the
    /// keys are not sorted, each answer is some number up to their length.
    ///
    /// This turns sorted bucket numbers into the buckets' offsets:
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (buckets, all) = (gpu.upload(&[0u8, 0, 2, 2, 2])?, gpu.upload(&[0, 1, 2, 3])?);
    /// assert_eq!(gpu.lower_bound(&buckets, &all).run::<u32>()?.to_vec()?, [0, 2, 2, 5]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn lower_bound<'a, K: Key>(
        &'a self,
        sorted: &'a impl Data<K>,
        values: &'a impl Data<K>,
    ) -> LowerBound<'a, K> {
        let (keys, values) = (sorted.lend(), values.lend());
        LowerBound { gpu: self, keys, values, descending: false, len: None, key: PhantomData }
    }
}

impl<'a, K: Key> LowerBound<'a, K> {
    /// Takes the keys to be in descending order.
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Searches only as many keys as the one element of `len` says when the search runs.
    pub fn len_from<I: Index>(self, len: &'a impl Data<I>) -> Self {
        Self { len: Some(len.lend()), ..self }
    }

    /// Queues the search, into a new buffer.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        let mut bounds = self.gpu.for_result(self.values.len)?;
        self.run_into(&mut bounds)?;
        Ok(bounds)
    }

    /// Queues the search, into a buffer as long as the values.
    pub fn run_into<I: Index>(self, bounds: &mut impl DataMut<I>) -> Result<()> {
        let (Self { keys, values, len, .. }, bounds) = (&self, &bounds.lend_mut());
        check_index(size_of::<I>(), keys.len, keys.len)?;
        check_len("index buffer", values.len, bounds.len)?;
        let params = Params {
            order: key::order::<K>(self.descending),
            keys: Global::at(keys.address),
            len: device_len(keys.len, len.as_ref())?,
            needles: Global::at(values.address),
            count: values.len as u64,
            bounds: Array::of(bounds).integers(),
        };
        let arrays = [
            keys.input("key buffer"),
            values.input("values buffer"),
            bounds.output("index buffer"),
        ];
        let arguments = arrays.into_iter().chain(len.iter().map(|len| len.input("length buffer")));
        self.gpu.submit(arguments, |plan| {
            plan.lower_bound(size_of::<K>(), params);
            Ok(())
        })
    }
}
