//! Sorting in place.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::request::{Beside, Request};
use crate::{DataMut, Gpu, Key, Result};

/// A sort in place, begun by [`Gpu::sort`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct Sort<'a, K> {
    pub(crate) request: Request<'a>,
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
        Sort { request: Request::new::<K>(self, keys.lend_mut()), key: PhantomData }
    }
}

options!(Sort);

impl<'a, K: Key> Sort<'a, K> {
    /// Moves each of these values with its key. Aligned values of 4 or 8 bytes are the fastest.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (mut keys, mut names) = (gpu.upload(&[2, 1, 2])?, gpu.upload(b"abc")?);
    /// gpu.sort(&mut keys).values(&mut names).run()?;
    /// assert_eq!(names.to_vec()?, b"bac");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn values<V: Pod>(mut self, values: &'a mut impl DataMut<V>) -> Self {
        self.request.beside = Beside::Values(values.lend_mut());
        self
    }

    /// The bytes of scratch that this sort needs.
    pub fn scratch_bytes(&self) -> Result<usize> {
        self.request.scratch_bytes()
    }

    /// Allocates the scratch and loads the kernels for this sort, without running it. Running it
    /// then allocates nothing and does not wait.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.zeros::<u32>(100_000)?;
    /// gpu.sort(&mut keys).reserve()?;
    /// assert_eq!(gpu.scratch_bytes(), gpu.sort(&mut keys).scratch_bytes()?);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn reserve(self) -> Result<()> {
        self.request.submit(|operation| operation.reserve())
    }

    /// Queues the sort.
    pub fn run(self) -> Result<()> {
        self.request.submit(|operation| operation.run())
    }
}
