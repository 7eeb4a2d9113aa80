//! Packing some elements together.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::submit::Argument;
use crate::checks::{check_index, check_len, check_record};
use crate::memory::Loan;
use crate::plan::{Array, Selection};
use crate::{Buffer, Data, DataMut, Flag, Gpu, Index, Key, Result};

/// A selection by flags, begun by [`Gpu::select`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Select<'a, T> {
    gpu: &'a Gpu,
    source: Loan<'a>,
    flags: Loan<'a>,
    element: PhantomData<T>,
}

/// A partition by flags, begun by [`Gpu::partition`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Partition<'a, T>(Select<'a, T>);

/// A search for runs, begun by [`Gpu::run_length_encode`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct RunLengthEncode<'a, K> {
    gpu: &'a Gpu,
    keys: Loan<'a>,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to copy, in order, the elements whose flag is not zero. Each may have up to 64 KiB.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (letters, flags) = (gpu.upload(b"abcd")?, gpu.upload(&[0u8, 1, 0, 1])?);
    /// assert_eq!(gpu.select(&letters, &flags).run()?.to_vec()?, b"bd");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn select<'a, T: Pod, F: Flag>(
        &'a self,
        source: &'a impl Data<T>,
        flags: &'a impl Data<F>,
    ) -> Select<'a, T> {
        Select { gpu: self, source: source.lend(), flags: flags.lend(), element: PhantomData }
    }

    /// Like [`select`](Self::select), but the other elements follow, in their order too.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (letters, flags) = (gpu.upload(b"abcd")?, gpu.upload(&[0u8, 1, 0, 1])?);
    /// let (parted, flagged) = gpu.partition(&letters, &flags).run()?;
    /// assert_eq!((parted.to_vec()?, flagged), (b"bdac".to_vec(), 2));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn partition<'a, T: Pod, F: Flag>(
        &'a self,
        source: &'a impl Data<T>,
        flags: &'a impl Data<F>,
    ) -> Partition<'a, T> {
        Partition(self.select(source, flags))
    }

    /// Begins to find each run of neighbouring keys with the same bits: its key, and its length.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (letters, lengths) = gpu.run_length_encode(&gpu.upload(b"aabccc")?).run::<u32>()?;
    /// assert_eq!((letters.to_vec()?, lengths.to_vec()?), (b"abc".to_vec(), vec![2, 1, 3]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn run_length_encode<'a, K: Key>(
        &'a self,
        keys: &'a impl Data<K>,
    ) -> RunLengthEncode<'a, K> {
        RunLengthEncode { gpu: self, keys: keys.lend(), key: PhantomData }
    }

    /// Queues a selection. The `arguments` are the source and whatever else it touches.
    fn submit_selection(
        &self,
        [source, to, count]: [&Loan; 3],
        selection: Selection,
        arguments: [Argument; 2],
    ) -> Result<()> {
        check_len("destination", source.len, to.len)?;
        check_len("count buffer", 1, count.len)?;
        check_index(count.element_bytes, source.len, source.len)?;
        let outputs = [to.output("destination").opaque(), count.output("count buffer")];
        self.submit(arguments.into_iter().chain(outputs), |plan| {
            let [source_array, to, count] = [source, to, count].map(Array::of);
            plan.select(source_array, to, source.len as u64, selection, count.integers());
            Ok(())
        })
    }
}

impl<T: Pod> Select<'_, T> {
    /// Runs the selection, waits to learn its length, and returns it. Its memory is as large as the
    /// source's.
    pub fn run(self) -> Result<Buffer<T>> {
        self.run_new(Selection::Flagged).map(|(selected, count)| selected.truncated(count))
    }

    /// Queues the selection, into the start of a buffer as long as the source. The one element of
    /// `count` gets its length, which a sort can take by [`len_from`](crate::Sort::len_from).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (letters, flags) = (gpu.upload(b"dcba")?, gpu.upload(&[1u8, 0, 1, 0])?);
    /// let (mut kept, mut count) = (gpu.upload(b"----")?, gpu.zeros::<u32>(1)?);
    /// gpu.select(&letters, &flags).run_into(&mut kept, &mut count)?;
    /// gpu.sort(&mut kept).len_from(&count).run()?;
    /// assert_eq!(kept.to_vec()?, b"bd--");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn run_into<I: Index>(
        self,
        to: &mut impl DataMut<T>,
        count: &mut impl DataMut<I>,
    ) -> Result<()> {
        self.submit(Selection::Flagged, &to.lend_mut(), &count.lend_mut())
    }

    fn run_new(&self, kind: fn(Array) -> Selection) -> Result<(Buffer<T>, usize)> {
        let mut to = self.gpu.for_result(self.source.len)?;
        let count =
            self.gpu.answer::<u64>(|count| self.submit(kind, &to.lend_mut(), &count.lend_mut()))?;
        Ok((to, count as usize))
    }

    fn submit(&self, kind: fn(Array) -> Selection, to: &Loan, count: &Loan) -> Result<()> {
        let Self { gpu, source, flags, .. } = self;
        check_record::<T>()?;
        check_len("flag buffer", source.len, flags.len)?;
        let arguments = [source.input("source").opaque(), flags.input("flag buffer")];
        gpu.submit_selection([source, to, count], kind(Array::of(flags)), arguments)
    }
}

impl<T: Pod> Partition<'_, T> {
    /// Runs the partition, waits, and returns it with the number of flagged elements.
    pub fn run(self) -> Result<(Buffer<T>, usize)> {
        self.0.run_new(Selection::FlaggedFirst)
    }

    /// Queues the partition, into a buffer as long as the source. The one element of `count` gets
    /// the number of flagged elements.
    pub fn run_into<I: Index>(
        self,
        to: &mut impl DataMut<T>,
        count: &mut impl DataMut<I>,
    ) -> Result<()> {
        self.0.submit(Selection::FlaggedFirst, &to.lend_mut(), &count.lend_mut())
    }
}

impl<K: Key> RunLengthEncode<'_, K> {
    /// Finds the runs, waits to learn their number, and returns their keys and their lengths. The
    /// memory of each is enough for as many runs as there are keys.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        let (gpu, len) = (self.gpu, self.keys.len);
        let (mut keys, mut lengths) = (gpu.for_result(len)?, gpu.for_result(len)?);
        let count =
            gpu.answer::<u64>(|count| self.run_into(&mut keys, &mut lengths, count))? as usize;
        Ok((keys.truncated(count), lengths.truncated(count)))
    }

    /// Queues the search, into the starts of two buffers as long as the keys. The one element of
    /// `count` gets the number of runs.
    pub fn run_into<I: Index, C: Index>(
        self,
        keys: &mut impl DataMut<K>,
        lengths: &mut impl DataMut<I>,
        count: &mut impl DataMut<C>,
    ) -> Result<()> {
        let (source, lengths) = (&self.keys, &lengths.lend_mut());
        check_index(size_of::<I>(), source.len, source.len)?;
        check_len("length buffer", source.len, lengths.len)?;
        let selection = Selection::Runs(Array::of(lengths).integers());
        let arguments = [source.input("key buffer"), lengths.output("length buffer")];
        self.gpu.submit_selection(
            [source, &keys.lend_mut(), &count.lend_mut()],
            selection,
            arguments,
        )
    }
}
