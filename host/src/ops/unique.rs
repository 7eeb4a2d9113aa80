//! The distinct keys of a buffer.

use std::marker::PhantomData;

use super::options::scratch_methods;
use super::scalar::read_back;
use crate::checks::{check_counting, check_len};
use crate::description::{Array, SortKey};
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, Gpu, Index, Key, Result, plan};

/// A search for the distinct keys, begun by [`Gpu::unique`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct Unique<'a, K> {
    call: Call<'a>,
    /// Its destination and its count are placeholders until `run_into` is called.
    unique: plan::Unique,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to find the distinct keys, in ascending order. The input may be in any order, and is not
    /// changed. By default floats are equal only if their bits are. Among equal keys, the first is kept.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (mut counts, mut inverse) = (gpu.zeros::<u32>(6)?, gpu.zeros::<u32>(6)?);
    /// let word = gpu.upload(b"banana")?;
    /// let letters = gpu.unique(&word).counts(&mut counts).inverse(&mut inverse).run()?;
    /// assert_eq!(letters.to_vec()?, b"abn");
    /// assert_eq!(counts.slice(..letters.len())?.to_vec()?, [3, 1, 2]);
    /// assert_eq!(inverse.to_vec()?, [1, 0, 2, 0, 2, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn unique<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> Unique<'a, K> {
        let mut call = Call::new(self);
        let keys = SortKey::column::<K>(call.input("key buffer", keys.lend()), false);
        let (to, count) = (Array::placeholder::<K>(keys.array.len), Array::placeholder::<u64>(1));
        let unique = plan::Unique { keys, to, count, counts: None, inverse: None };
        Unique { call, unique, key: PhantomData }
    }
}

impl<'a, K: Key> Unique<'a, K> {
    /// Also writes how often each distinct key occurs, to the start of a buffer as long as the input.
    pub fn counts<I: Index>(mut self, counts: &'a mut impl DataMut<I>) -> Self {
        let counts = self.call.output("buffer of counts", counts.lend_mut()).of_index::<I>();
        self.call.conflict.set_once("counts", &mut self.unique.counts, counts);
        self
    }

    /// Also writes, for each key of the input, its index among the distinct keys. A
    /// [gather](Gpu::gather) of the distinct keys by these indices gives the input back.
    pub fn inverse<I: Index>(mut self, indices: &'a mut impl DataMut<I>) -> Self {
        let indices = self.call.output("index buffer", indices.lend_mut()).of_index::<I>();
        self.call.conflict.set_once("inverse", &mut self.unique.inverse, indices);
        self
    }

    float_order_method!(unique.keys.field.float_order);
    scratch_methods!();

    /// Finds the distinct keys, waits to learn their number, and returns them. The result's allocation
    /// is as large as the input.
    pub fn run(self) -> Result<Buffer<K>> {
        let mut keys = self.call.gpu.for_result(self.unique.to.len)?;
        let count = read_back::<u64>(self.call.gpu, |count| self.run_into(&mut keys, count))?;
        Ok(keys.truncated(count as usize))
    }

    /// Queues the search, into the start of a buffer as long as the input. The one element of `count`
    /// gets the number of distinct keys.
    pub fn run_into<I: Index>(
        self,
        keys: &mut impl DataMut<K>,
        count: &mut impl DataMut<I>,
    ) -> Result<()> {
        let mut this = self;
        this.unique.to = this.call.output("destination", keys.lend_mut());
        this.unique.count = this.call.output("count buffer", count.lend_mut()).of_index::<I>();
        this.call.run(&this.rehearsal()?)
    }

    fn rehearsal(&self) -> Result<plan::Unique> {
        let plan::Unique { keys, to, count, counts, inverse } = self.unique;
        let len = keys.array.len;
        check_len("destination", len, to.len)?;
        check_len("count buffer", 1, count.len)?;
        counts.iter().try_for_each(|counts| check_len("buffer of counts", len, counts.len))?;
        inverse.iter().try_for_each(|inverse| check_len("index buffer", len, inverse.len))?;
        let mut integers = [Some(count), counts, inverse].into_iter().flatten();
        integers.try_for_each(|array| check_counting(array.max_index(), len))?;
        Ok(self.unique)
    }
}
