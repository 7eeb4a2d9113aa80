//! Sorting slices in host memory.

mod cpu;
mod job;
mod merge;
mod room;
mod trips;

use std::ops::Range;
use std::sync::OnceLock;

use bytemuck::Pod;

use crate::checks::{check_len, check_numbering};
use crate::memory::{bytes_mut, zeroed_vec};
use crate::{Algorithm, Gpu, Index, Key, Result, UnsignedKey};
use job::{Arrays, Job, Keys, Parts};

/// Sorts a slice, as [`Gpu::sort_host`] does on GPU 0.
///
/// Without a usable GPU this returns an error, however short the slice, and leaves it alone.
///
/// ```no_run
/// let mut keys = vec![3, -1, 2];
/// gpusort::sort(&mut keys)?;
/// assert_eq!(keys, [-1, 2, 3]);
/// # Ok::<(), gpusort::Error>(())
/// ```
pub fn sort<K: Key>(keys: &mut [K]) -> Result<()> {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    let gpu = match GPU.get() {
        Some(gpu) => gpu,
        None => Gpu::new(0).map(|gpu| GPU.get_or_init(|| gpu))?,
    };
    gpu.sort_host(keys).run()
}

/// How far a sort of host memory has come, in keys that have crossed the bus.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let (mut keys, mut share) = (Vec::from_iter((0..5000u32).map(|i| i % 7)), 0.0);
/// gpu.sort_host(&mut keys).progress(|at| share = at.done as f64 / at.total as f64).run()?;
/// assert_eq!(share, 1.0);
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// So far.
    pub done: u64,
    /// In all.
    pub total: u64,
}

/// A sort of a slice, begun by [`Gpu::sort_host`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortHost<'a, K> {
    job: Job<'a>,
    keys: &'a mut [K],
    /// Their bytes, and their number.
    values: (&'a mut [u8], usize),
}

/// A search for the order of a slice, begun by [`Gpu::argsort_host`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortHost<'a, K> {
    job: Job<'a>,
    keys: &'a [K],
}

impl Gpu {
    /// Begins a stable, ascending sort of a slice in host memory, of any length.
    ///
    /// A few thousand keys or fewer are sorted on the CPU, which is sooner done with them. More than
    /// fit the device are sorted in chunks, through one more copy in host memory.
    ///
    /// After an error the slices still hold every key with its value, in some order. The one
    /// exception is [`Error::DataLost`](crate::Error::DataLost).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (mut scores, mut names) = ([0.5f32, -1.0, 2.0], *b"abc");
    /// gpu.sort_host(&mut scores).values(&mut names).descending().run()?;
    /// assert_eq!(&names, b"cab");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sort_host<'a, K: Key>(&'a self, keys: &'a mut [K]) -> SortHost<'a, K> {
        SortHost { job: Job::new::<K>(self), values: (&mut [], keys.len()), keys }
    }

    /// Begins to find the indices of a slice's keys in their order, as [`sort_host`](Self::sort_host)
    /// would give it.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.argsort_host(b"cab").run::<u32>()?, [1, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort_host<'a, K: Key>(&'a self, keys: &'a [K]) -> ArgsortHost<'a, K> {
        ArgsortHost { job: Job::new::<K>(self), keys }
    }
}

impl<'a, K: Key> SortHost<'a, K> {
    /// Moves each of these values with its key.
    pub fn values<V: Pod>(mut self, values: &'a mut [V]) -> Self {
        let len = values.len();
        (self.job.value_bytes, self.values) = (size_of::<V>(), (bytes_mut(values), len));
        self
    }

    /// Sorts, and returns when that is done.
    pub fn run(self) -> Result<()> {
        let (values, len) = self.values;
        check_len("values slice", self.keys.len(), len)?;
        self.job
            .run(len, Arrays { keys: Keys::Sorted(bytemuck::cast_slice_mut(self.keys)), values })
    }
}

impl<K: Key> ArgsortHost<'_, K> {
    /// Returns the indices. Those outside all segments are zero.
    pub fn run<I: Index>(self) -> Result<Vec<I>> {
        check_numbering(size_of::<I>(), self.keys.len())?;
        let mut indices = zeroed_vec(self.keys.len())?;
        self.run_into(&mut indices).map(|()| indices)
    }

    /// Writes the indices to a slice as long as the keys.
    pub fn run_into<I: Index>(mut self, indices: &mut [I]) -> Result<()> {
        let len = self.keys.len();
        check_numbering(size_of::<I>(), len)?;
        check_len("index slice", len, indices.len())?;
        (self.job.value_bytes, self.job.is_argsort) = (size_of::<I>(), true);
        let (keys, values) =
            (Keys::Read(bytemuck::cast_slice(self.keys)), bytemuck::cast_slice_mut(indices));
        self.job.run(len, Arrays { keys, values })
    }
}

macro_rules! options {
    ($($builder:ident),*) => {$(
        impl<'a, K: Key> $builder<'a, K> {
            /// Puts the greatest key first. Equal keys still keep their input order.
            pub fn descending(mut self) -> Self {
                self.job.ordering.descending = true;
                self
            }

            /// Sorts each row of `width` keys on its own. The width must divide the length.
            pub fn rows(mut self, width: usize) -> Self {
                self.job.parts = Parts::Rows(width);
                self
            }

            /// Sorts each segment `offsets[i]..offsets[i + 1]` on its own, and leaves everything
            /// outside them alone.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut keys = *b"fedcba";
            /// gpu.sort_host(&mut keys).segments(&[0u32, 3, 5]).run()?;
            /// assert_eq!(&keys, b"defbca");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn segments<I: Index>(mut self, offsets: &'a [I]) -> Self {
                let bytes = bytemuck::cast_slice(offsets);
                self.job.parts = Parts::Segments { bytes, offset_bytes: size_of::<I>() };
                self
            }

            /// Chooses the algorithm, and so the GPU however few the keys.
            pub fn algorithm(mut self, algorithm: Algorithm) -> Self {
                self.job.algorithm = Some(algorithm);
                self
            }

            /// Allocates at most this much device memory. If that is too little to work with, the
            /// error names the minimum, which grows with the square root of the length.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut keys = Vec::from_iter((0..10_000u32).map(|i| i % 7));
            /// gpu.sort_host(&mut keys).device_memory_limit(20_000).run()?;
            /// assert!(keys.is_sorted());
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn device_memory_limit(mut self, bytes: usize) -> Self {
                self.job.limit = Some(bytes);
                self
            }

            /// Calls `report` on this thread, after each transfer to or from the GPU.
            pub fn progress(mut self, report: impl FnMut(Progress) + 'a) -> Self {
                self.job.report = Some(Box::new(report));
                self
            }
        }

        impl<K: UnsignedKey> $builder<'_, K> {
            /// Orders by these bits alone, counted from the lowest.
            pub fn bits(mut self, bits: Range<u32>) -> Self {
                self.job.ordering.bits = bits;
                self
            }
        }
    )*};
}
options!(SortHost, ArgsortHost);
