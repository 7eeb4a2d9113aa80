//! Sorting in place.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::options::{buffer_options, scratch_methods};
use crate::description::{Description, SortKey};
use crate::queue::Call;
use crate::sort_options::sort_options;
use crate::{DataMut, Gpu, Key, Result};

/// A sort in place, begun by [`Gpu::sort`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct Sort<'a, K> {
    pub(crate) call: Call<'a>,
    description: Description,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins a stable, ascending sort of `keys`.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.upload(&[0x21u8, 0x12, 0x30, 0x11])?;
    /// gpu.sort(&mut keys).bits(4..8).run()?;
    /// assert_eq!(keys.to_vec()?, [0x12, 0x11, 0x21, 0x30]);
    ///
    /// gpu.sort(&mut keys.slice_mut(1..)?).descending().run()?;
    /// assert_eq!(keys.to_vec()?, [0x12, 0x30, 0x21, 0x11]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sort<'a, K: Key>(&'a self, keys: &'a mut impl DataMut<K>) -> Sort<'a, K> {
        let mut call = Call::new(self);
        let key = SortKey::column::<K>(call.output("key buffer", keys.lend_mut()), false);
        Sort { call, description: Description::sort(key), key: PhantomData }
    }
}

sort_options!(Sort, call.conflict);

impl<'a, K: Key> Sort<'a, K> {
    /// Moves each of these values with its key. Each call adds a column.
    ///
    /// One aligned column of 4 or 8 bytes is the fastest. Several cost an argsort, and a copy and a
    /// gather, which columns of 32-bit words share up to 16 bytes at a time.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (mut keys, mut names) = (gpu.upload(&[2, 1, 2])?, gpu.upload(b"abc")?);
    /// let mut weights = gpu.upload(&[0.5, 1.5, 2.5])?;
    /// gpu.sort(&mut keys).values(&mut names).values(&mut weights).run()?;
    /// assert_eq!(names.to_vec()?, b"bac");
    /// assert_eq!(weights.to_vec()?, [1.5, 0.5, 2.5]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn values<V: Pod>(mut self, values: &'a mut impl DataMut<V>) -> Self {
        self.description
            .values
            .push(self.call.unaligned_output("values buffer", values.lend_mut()));
        self
    }

    buffer_options!();
    scratch_methods!();

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.call.run(&self.description.checked_on_device()?)
    }

    pub(crate) fn rehearsal(&self) -> Result<Description> {
        self.description.clone().checked_on_device()
    }
}
