//! The builders of sorts of host memory.

use std::marker::PhantomData;
use std::sync::OnceLock;

use bytemuck::Pod;

use super::offsets::Offsets;
use super::progress::Progress;
use super::run::HostCall;
use super::slices::{Slice, Slices};
use crate::checks::check_len;
use crate::description::{Array, Description, SortKey, Spans};
use crate::memory::zeroed_vec;
use crate::sort_options::sort_options;
use crate::{Gpu, Index, Key, Result};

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

/// A sort of a slice, begun by [`Gpu::sort_host`].
#[must_use = "nothing is sorted until `run` is called"]
pub struct SortHost<'a, K> {
    call: HostCall<'a>,
    description: Description,
    slices: Slices<'a>,
    key: PhantomData<K>,
}

/// A sort of a slice into another, begun by [`Gpu::sorted_host`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct SortedHost<'a, K> {
    call: HostCall<'a>,
    description: Description,
    keys: &'a [K],
}

/// An argsort of a slice, begun by [`Gpu::argsort_host`].
#[must_use = "nothing is sorted until `run` or `run_into` is called"]
pub struct ArgsortHost<'a, K> {
    call: HostCall<'a>,
    description: Description,
    keys: &'a [K],
}

impl Gpu {
    /// Begins a stable, ascending sort of a slice in host memory, of any length.
    ///
    /// A few thousand keys or fewer are sorted on the CPU, which is faster for so few. More than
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
        let (call, description) = (HostCall::new(self), describe::<K>(keys.len()));
        SortHost {
            call,
            description,
            slices: Slices { keys: Slice::writable(keys), others: Vec::new() },
            key: PhantomData,
        }
    }

    /// Like [`sort_host`](Self::sort_host), but only reads `keys`, and writes them to another slice.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.sorted_host(b"cab").run()?, b"abc");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sorted_host<'a, K: Key>(&'a self, keys: &'a [K]) -> SortedHost<'a, K> {
        SortedHost { call: HostCall::new(self), description: describe::<K>(keys.len()), keys }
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
        ArgsortHost { call: HostCall::new(self), description: describe::<K>(keys.len()), keys }
    }
}

/// A sort of `len` keys. Its arrays stay placeholders, because each batch has its own on the device.
fn describe<K: Key>(len: usize) -> Description {
    Description::sort(SortKey::column::<K>(Array::placeholder::<K>(len), false))
}

/// Defines the options that only sorts of host memory have, or that take a slice.
macro_rules! slice_options {
    () => {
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
            let segments =
                Spans::Segments { offsets: Array::placeholder_indices::<I>(offsets.len()) };
            self.description.spans.set(segments, &mut self.call.conflict);
            self.call.segments = Some(Offsets::of_segments(offsets));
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
            self.call.conflict.set_once("device_memory_limit", &mut self.call.limit, bytes);
            self
        }

        /// Calls `report` on this thread, after each transfer to or from the GPU.
        pub fn progress(mut self, report: impl FnMut(Progress) + 'a) -> Self {
            self.call.conflict.set_once(
                "progress",
                &mut self.call.callbacks.report,
                Box::new(report),
            );
            self
        }

        /// Calls `is_cancelled` on this thread, after each transfer but the last. If it returns true,
        /// the sort stops with [`Error::Cancelled`](crate::Error::Cancelled).
        ///
        /// ```
        /// # let gpu = gpusort::Gpu::emulated();
        /// let mut keys = Vec::from_iter((0..5000u32).map(|i| i % 7));
        /// let outcome = gpu.sort_host(&mut keys).cancel_if(|| true).run();
        /// assert_eq!(outcome, Err(gpusort::Error::Cancelled));
        /// # Ok::<(), gpusort::Error>(())
        /// ```
        pub fn cancel_if(mut self, is_cancelled: impl FnMut() -> bool + 'a) -> Self {
            let option = &mut self.call.callbacks.is_cancelled;
            self.call.conflict.set_once("cancel_if", option, Box::new(is_cancelled));
            self
        }
    };
}

impl<'a, K: Key> SortHost<'a, K> {
    /// Moves each of these values with its key. Each call adds a column.
    pub fn values<V: Pod>(mut self, values: &'a mut [V]) -> Self {
        self.description.values.push(Array::placeholder::<V>(values.len()));
        self.slices.others.push(Slice::writable(values));
        self
    }

    slice_options!();

    /// Sorts, and returns when that is done.
    pub fn run(self) -> Result<()> {
        self.call.run(&self.description, self.slices)
    }
}

impl<'a, K: Key> SortedHost<'a, K> {
    slice_options!();

    /// Returns the sorted keys. Those outside all segments are zero.
    pub fn run(self) -> Result<Vec<K>> {
        // Bad options are refused before anything is allocated.
        self.description.check()?;
        let mut sorted = zeroed_vec(self.keys.len())?;
        self.run_into(&mut sorted).map(|()| sorted)
    }

    /// Writes the sorted keys to a slice of the same length.
    pub fn run_into(self, sorted: &mut [K]) -> Result<()> {
        check_len("result slice", self.keys.len(), sorted.len())?;
        let keys = Slice::apart(self.keys, sorted);
        self.call.run(&self.description, Slices { keys, others: Vec::new() })
    }
}

impl<'a, K: Key> ArgsortHost<'a, K> {
    slice_options!();

    /// Returns the indices. Those outside all segments are zero.
    pub fn run<I: Index>(self) -> Result<Vec<I>> {
        // Bad options are refused before anything is allocated.
        let len = self.keys.len();
        self.description.clone().with_indices(Array::placeholder_indices::<I>(len)).check()?;
        let mut indices = zeroed_vec(len)?;
        self.run_into(&mut indices).map(|()| indices)
    }

    /// Writes the indices to a slice as long as the keys.
    pub fn run_into<I: Index>(self, indices: &mut [I]) -> Result<()> {
        let description =
            self.description.with_indices(Array::placeholder_indices::<I>(indices.len()));
        let (keys, others) = (Slice::read_only(self.keys), vec![Slice::writable(indices)]);
        self.call.run(&description, Slices { keys, others })
    }
}

sort_options!(SortHost, call.conflict);
sort_options!(SortedHost, call.conflict);
sort_options!(ArgsortHost, call.conflict);
