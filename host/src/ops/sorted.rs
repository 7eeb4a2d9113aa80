//! Sorting out of place.

use std::marker::PhantomData;

use super::options::{buffer_options, scratch_methods};
use crate::description::{Array, Description, KeysOut, SortKey};
use crate::queue::Call;
use crate::sort_options::sort_options;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result};

/// A sort into another buffer, begun by [`Gpu::sorted`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct Sorted<'a, K> {
    call: Call<'a>,
    description: Description,
    key: PhantomData<K>,
}

/// A sort into another buffer that also gives indices, begun by [`Sorted::with_indices`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct SortedWithIndices<'a, K> {
    call: Call<'a>,
    description: Description,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins a stable, ascending sort that only reads `keys`, and writes them to another buffer.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(b"cab")?;
    /// assert_eq!(gpu.sorted(&keys).run()?.to_vec()?, b"abc");
    /// assert_eq!(keys.to_vec()?, b"cab");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sorted<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> Sorted<'a, K> {
        let mut call = Call::new(self);
        let key = SortKey::column::<K>(call.input("key buffer", keys.lend()), false);
        Sorted { call, description: Description::sort(key), key: PhantomData }
    }
}

sort_options!(Sorted, call.conflict);
sort_options!(SortedWithIndices, call.conflict);

impl<'a, K: Key> Sorted<'a, K> {
    /// Also gives the indices that [`argsort`](Gpu::argsort) would, from the same sort.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (keys, order) = gpu.sorted(&gpu.upload(b"cab")?).with_indices().run::<i64>()?;
    /// assert_eq!((keys.to_vec()?, order.to_vec()?), (b"abc".to_vec(), vec![1, 2, 0]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn with_indices(self) -> SortedWithIndices<'a, K> {
        SortedWithIndices { call: self.call, description: self.description, key: PhantomData }
    }

    buffer_options!();
    scratch_methods!();

    /// Queues the sort, into a new buffer. Elements that are outside all segments, or past
    /// [`len_from`](Self::len_from), are zero.
    pub fn run(self) -> Result<Buffer<K>> {
        // Bad options are refused before anything is allocated.
        self.call.conflict.check()?;
        let mut sorted = self.call.result_buffer(&self.rehearsal()?)?;
        self.run_into(&mut sorted)?;
        Ok(sorted)
    }

    /// Queues the sort, into a buffer as long as the keys.
    pub fn run_into(self, sorted: &mut impl DataMut<K>) -> Result<()> {
        let mut call = self.call;
        let sorted = call.output("result buffer", sorted.lend_mut());
        call.run(&checked(self.description, sorted, None)?)
    }

    fn rehearsal(&self) -> Result<Description> {
        checked(self.description.clone(), Array::placeholder::<K>(self.description.len), None)
    }
}

impl<'a, K: Key> SortedWithIndices<'a, K> {
    buffer_options!();
    scratch_methods!(I);

    /// Queues the sort, into new buffers: the keys, and their indices. Elements that are outside all
    /// segments, or past [`len_from`](Self::len_from), are zero.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        // Bad options are refused before anything is allocated.
        self.call.conflict.check()?;
        let sort = self.rehearsal::<I>()?;
        let (mut sorted, mut indices) =
            (self.call.result_buffer(&sort)?, self.call.result_buffer(&sort)?);
        self.run_into(&mut sorted, &mut indices)?;
        Ok((sorted, indices))
    }

    /// Queues the sort, into two buffers as long as the keys.
    pub fn run_into<I: Index>(
        self,
        sorted: &mut impl DataMut<K>,
        indices: &mut impl DataMut<I>,
    ) -> Result<()> {
        let mut call = self.call;
        let sorted = call.output("result buffer", sorted.lend_mut());
        let indices = call.output("index buffer", indices.lend_mut()).of_index::<I>();
        call.run(&checked(self.description, sorted, Some(indices))?)
    }

    fn rehearsal<I: Index>(&self) -> Result<Description> {
        let len = self.description.len;
        let indices = Array::placeholder_indices::<I>(len);
        checked(self.description.clone(), Array::placeholder::<K>(len), Some(indices))
    }
}

fn checked(sort: Description, sorted: Array, indices: Option<Array>) -> Result<Description> {
    Description { keys_out: KeysOut::Into(sorted), indices, ..sort }.checked_on_device()
}
