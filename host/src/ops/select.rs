//! Stream compaction: selections, partitions and run-length encoding.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::options::scratch_methods;
use super::scalar::read_back;
use crate::checks::{check_counting, check_len, check_record};
use crate::description::Array;
use crate::plan::{self, Selection};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Flag, FloatOrder, Gpu, Index, Key, Result, key};

/// A selection by flags, begun by [`Gpu::select`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Select<'a, T> {
    call: Call<'a>,
    source: Array,
    flags: Array,
    element: PhantomData<T>,
}

/// A partition by flags, begun by [`Gpu::partition`].
#[must_use = "nothing is copied until `run` or `run_into` is called"]
pub struct Partition<'a, T> {
    call: Call<'a>,
    source: Array,
    flags: Array,
    element: PhantomData<T>,
}

/// A run-length encoding, begun by [`Gpu::run_length_encode`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct RunLengthEncode<'a, K> {
    call: Call<'a>,
    keys: Array,
    float_order: Option<FloatOrder>,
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
        let mut call = Call::new(self);
        let source = call.unaligned_input("source", source.lend());
        let flags = call.input("flag buffer", flags.lend());
        Select { call, source, flags, element: PhantomData }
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
        let Select { call, source, flags, element } = self.select(source, flags);
        Partition { call, source, flags, element }
    }

    /// Begins to find each run of equal neighbouring keys: its first key, and its length. By default
    /// floats are equal only if their bits are.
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
        let mut call = Call::new(self);
        let keys = call.input("key buffer", keys.lend());
        RunLengthEncode { call, keys, float_order: None, key: PhantomData }
    }
}

impl<'a, T: Pod> Select<'a, T> {
    scratch_methods!();

    /// Runs the selection, waits to learn its length, and returns it. The result's allocation is as
    /// large as the source.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut selected = self.call.gpu.for_result(self.source.len)?;
        let count = read_back::<u64>(self.call.gpu, |count| self.run_into(&mut selected, count))?;
        Ok(selected.truncated(count as usize))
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
        run_into(self.call, self.source, Selection::Flagged { flags: self.flags }, to, count)
    }

    fn rehearsal(&self) -> Result<plan::Select> {
        rehearsal::<T>(self.source, Selection::Flagged { flags: self.flags })
    }
}

impl<'a, T: Pod> Partition<'a, T> {
    scratch_methods!();

    /// Runs the partition, waits, and returns it with the number of flagged elements.
    pub fn run(self) -> Result<(Buffer<T>, usize)> {
        let mut parted = self.call.gpu.for_result(self.source.len)?;
        let count = read_back::<u64>(self.call.gpu, |count| self.run_into(&mut parted, count))?;
        Ok((parted, count as usize))
    }

    /// Queues the partition, into a buffer as long as the source. The one element of `count` gets
    /// the number of flagged elements.
    pub fn run_into<I: Index>(
        self,
        to: &mut impl DataMut<T>,
        count: &mut impl DataMut<I>,
    ) -> Result<()> {
        run_into(self.call, self.source, Selection::Partition { flags: self.flags }, to, count)
    }

    fn rehearsal(&self) -> Result<plan::Select> {
        rehearsal::<T>(self.source, Selection::Partition { flags: self.flags })
    }
}

impl<'a, K: Key> RunLengthEncode<'a, K> {
    float_order_method!(float_order);
    scratch_methods!();

    /// Finds the runs, waits to learn their number, and returns their keys and their lengths. Both
    /// are allocated for as many runs as there are keys.
    pub fn run<I: Index>(self) -> Result<(Buffer<K>, Buffer<I>)> {
        let (gpu, len) = (self.call.gpu, self.keys.len);
        let (mut keys, mut lengths) = (gpu.for_result(len)?, gpu.for_result(len)?);
        let count =
            read_back::<u64>(gpu, |count| self.run_into(&mut keys, &mut lengths, count))? as usize;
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
        let mut call = self.call;
        let lengths = call.output("length buffer", lengths.lend_mut()).of_index::<I>();
        let canonical = key::canonical::<K>(self.float_order);
        run_into(
            call,
            self.keys,
            Selection::Runs { lengths: Some(lengths), canonical, inverse: None },
            keys,
            count,
        )
    }

    fn rehearsal(&self) -> Result<plan::Select> {
        let lengths = Array::placeholder::<u64>(self.keys.len);
        let canonical = key::canonical::<K>(self.float_order);
        rehearsal::<K>(
            self.keys,
            Selection::Runs { lengths: Some(lengths), canonical, inverse: None },
        )
    }
}

fn run_into<'a, T, I: Index>(
    mut call: Call<'a>,
    from: Array,
    selection: Selection,
    to: &'a mut impl DataMut<T>,
    count: &'a mut impl DataMut<I>,
) -> Result<()> {
    let to = call.unaligned_output("destination", to.lend_mut());
    let count = call.output("count buffer", count.lend_mut()).of_index::<I>();
    call.run(&checked::<T>(plan::Select { from, to, selection, count })?)
}

fn rehearsal<T>(from: Array, selection: Selection) -> Result<plan::Select> {
    let (to, count) = (Array::placeholder::<T>(from.len), Array::placeholder::<u64>(1));
    checked::<T>(plan::Select { from, to, selection, count })
}

fn checked<T>(select: plan::Select) -> Result<plan::Select> {
    let len = select.from.len;
    check_record::<T>()?;
    match select.selection {
        Selection::Flagged { flags } | Selection::Partition { flags } => {
            check_len("flag buffer", len, flags.len)?
        }
        Selection::Runs { lengths: None, .. } => {}
        Selection::Runs { lengths: Some(lengths), .. } => {
            check_counting(lengths.max_index(), len)?;
            check_len("length buffer", len, lengths.len)?;
        }
    }
    check_len("destination", len, select.to.len)?;
    check_len("count buffer", 1, select.count.len)?;
    check_counting(select.count.max_index(), len).map(|()| select)
}
