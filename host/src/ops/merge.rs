//! Merging two sorted buffers.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::options::scratch_methods;
use crate::checks::{check_len, check_record};
use crate::description::Field;
use crate::plan::{self, MergeColumn};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Gpu, Key, Result};

/// A merge of keys, begun by [`Gpu::merge`].
#[must_use = "nothing is merged until `run` or `run_into` is called"]
pub struct Merge<'a, K> {
    call: Call<'a>,
    /// Its outputs are placeholders until `run_into` is called.
    merge: plan::Merge,
    key: PhantomData<K>,
}

/// A merge of keys with values, begun by [`Merge::values`].
#[must_use = "nothing is merged until `run` or `run_into` is called"]
pub struct MergePairs<'a, K, V> {
    call: Call<'a>,
    /// Its outputs are placeholders until `run_into` is called.
    merge: plan::Merge,
    pair: PhantomData<(K, V)>,
}

impl Gpu {
    /// Begins to merge two sorted buffers into one. The result is that of a stable sort of `a`
    /// followed by `b`, so on ties the keys of `a` come first.
    ///
    /// If an input is not sorted, the result holds keys of the inputs, but may repeat some and lack
    /// others. The inputs are never changed.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (a, b) = (gpu.upload(&[1, 4, 5])?, gpu.upload(&[2, 4])?);
    /// assert_eq!(gpu.merge(&a, &b).run()?.to_vec()?, [1, 2, 4, 4, 5]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn merge<'a, K: Key>(&'a self, a: &'a impl Data<K>, b: &'a impl Data<K>) -> Merge<'a, K> {
        let mut call = Call::new(self);
        let a = call.input("first key buffer", a.lend());
        let keys = MergeColumn::of::<K>(a, call.input("second key buffer", b.lend()));
        let merge = plan::Merge { key: Field::whole::<K>(false), keys, values: None };
        Merge { call, merge, key: PhantomData }
    }
}

/// Defines the options that a merge has with values and without.
macro_rules! merge_options {
    () => {
        /// Takes both inputs to be in descending order, and keeps that order.
        pub fn descending(mut self) -> Self {
            self.merge.key.descending = true;
            self
        }

        float_order_method!(merge.key.float_order);
        scratch_methods!();
    };
}

impl<'a, K: Key> Merge<'a, K> {
    merge_options!();

    /// Moves a value of up to 64 KiB with each key of the first input, and of the second.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (a, b) = (gpu.upload(&[1, 4])?, gpu.upload(&[2, 4])?);
    /// let (_, names) = gpu.merge(&a, &b).values(&gpu.upload(b"ab")?, &gpu.upload(b"XY")?).run()?;
    /// assert_eq!(names.to_vec()?, b"aXbY");
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn values<V: Pod>(self, a: &'a impl Data<V>, b: &'a impl Data<V>) -> MergePairs<'a, K, V> {
        let Self { mut call, merge, .. } = self;
        let a = call.unaligned_input("first values buffer", a.lend());
        let values =
            MergeColumn::of::<V>(a, call.unaligned_input("second values buffer", b.lend()));
        MergePairs { call, merge: plan::Merge { values: Some(values), ..merge }, pair: PhantomData }
    }

    /// Queues the merge, into a new buffer.
    pub fn run(self) -> Result<Buffer<K>> {
        let mut keys = self.call.gpu.for_result(self.merge.keys.to.len)?;
        self.run_into(&mut keys)?;
        Ok(keys)
    }

    /// Queues the merge, into a buffer as long as both inputs together.
    pub fn run_into(self, keys: &mut impl DataMut<K>) -> Result<()> {
        let (mut call, mut merge) = (self.call, self.merge);
        merge.keys.to = call.output("destination", keys.lend_mut());
        call.run(&checked::<()>(merge)?)
    }

    fn rehearsal(&self) -> Result<plan::Merge> {
        checked::<()>(self.merge)
    }
}

impl<'a, K: Key, V: Pod> MergePairs<'a, K, V> {
    merge_options!();

    /// Queues the merge, into new buffers for the keys and the values.
    pub fn run(self) -> Result<(Buffer<K>, Buffer<V>)> {
        let (gpu, len) = (self.call.gpu, self.rehearsal()?.keys.to.len);
        let (mut keys, mut values) = (gpu.for_result(len)?, gpu.for_result(len)?);
        self.run_into(&mut keys, &mut values)?;
        Ok((keys, values))
    }

    /// Queues the merge, into two buffers that are each as long as both inputs together.
    pub fn run_into(self, keys: &mut impl DataMut<K>, values: &mut impl DataMut<V>) -> Result<()> {
        let (mut call, mut merge) = (self.call, self.merge);
        merge.keys.to = call.output("destination", keys.lend_mut());
        let to = call.unaligned_output("destination of the values", values.lend_mut());
        merge.values = merge.values.map(|values| MergeColumn { to, ..values });
        call.run(&checked::<V>(merge)?)
    }

    fn rehearsal(&self) -> Result<plan::Merge> {
        checked::<V>(self.merge)
    }
}

fn checked<V>(merge: plan::Merge) -> Result<plan::Merge> {
    let MergeColumn { a, b, to } = merge.keys;
    check_len("destination", a.len.saturating_add(b.len), to.len)?;
    if let Some(values) = merge.values {
        check_record::<V>()?;
        check_len("first values buffer", a.len, values.a.len)?;
        check_len("second values buffer", b.len, values.b.len)?;
        check_len("destination of the values", to.len, values.to.len)?;
    }
    Ok(merge)
}
