//! Searching sorted keys.

use std::marker::PhantomData;

use super::options::{len_from_method, scratch_methods};
use crate::checks::{check_counting, check_len, check_len_from, check_rows, check_short};
use crate::description::Array;
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, FloatOrder, Gpu, Index, Key, Result, key, plan};

/// A search for many values, begun by [`Gpu::lower_bound`] or [`Gpu::upper_bound`].
#[must_use = "nothing is found until `run` or `run_into` is called"]
pub struct LowerBound<'a, K> {
    call: Call<'a>,
    keys: Array,
    values: Array,
    descending: bool,
    float_order: Option<FloatOrder>,
    len_from: Option<Array>,
    counts_equal: bool,
    width: Option<usize>,
    key: PhantomData<K>,
}

/// The search that [`Gpu::upper_bound`] begins, which has the same options.
pub type UpperBound<'a, K> = LowerBound<'a, K>;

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
        let mut call = Call::new(self);
        let keys = call.input("key buffer", sorted.lend());
        let values = call.input("values buffer", values.lend());
        LowerBound {
            call,
            keys,
            values,
            descending: false,
            float_order: None,
            len_from: None,
            counts_equal: false,
            width: None,
            key: PhantomData,
        }
    }

    /// Like [`lower_bound`](Self::lower_bound), but the keys that equal a value count too.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (buckets, all) = (gpu.upload(&[0u8, 0, 2, 2, 2])?, gpu.upload(&[0, 1, 2, 3])?);
    /// assert_eq!(gpu.upper_bound(&buckets, &all).run::<u32>()?.to_vec()?, [2, 2, 5, 5]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn upper_bound<'a, K: Key>(
        &'a self,
        sorted: &'a impl Data<K>,
        values: &'a impl Data<K>,
    ) -> UpperBound<'a, K> {
        LowerBound { counts_equal: true, ..self.lower_bound(sorted, values) }
    }
}

impl<'a, K: Key> LowerBound<'a, K> {
    /// Takes the keys to be in descending order.
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    /// Takes the keys to be rows of `width`, each sorted on its own. The values must make as many
    /// rows, and each is looked for in its own row. Results count from the start of that row. There
    /// may be at most 2^31 keys and as many values.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (rows, values) = (gpu.upload(b"aceabc")?, gpu.upload(b"cc")?);
    /// assert_eq!(gpu.lower_bound(&rows, &values).rows(3).run::<u32>()?.to_vec()?, [1, 2]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn rows(mut self, width: usize) -> Self {
        self.call.conflict.set_once("rows", &mut self.width, width);
        self
    }

    len_from_method! {
        /// Searches only as many keys, of the whole or of each row, as the one element of `len` says
        /// when the search runs.
        len_from
    }
    float_order_method!(float_order);
    scratch_methods!();

    /// Queues the search, into a new buffer.
    pub fn run<I: Index>(self) -> Result<Buffer<I>> {
        let mut bounds = self.call.gpu.for_result(self.values.len)?;
        self.run_into(&mut bounds)?;
        Ok(bounds)
    }

    /// Queues the search, into a buffer as long as the values.
    pub fn run_into<I: Index>(self, bounds: &mut impl DataMut<I>) -> Result<()> {
        let mut this = self;
        let bounds = this.call.output("index buffer", bounds.lend_mut()).of_index::<I>();
        this.call.run(&this.checked(bounds)?)
    }

    fn rehearsal(&self) -> Result<plan::LowerBound> {
        self.checked(Array::placeholder::<u64>(self.values.len))
    }

    fn checked(&self, bounds: Array) -> Result<plan::LowerBound> {
        let Self { keys, values: needles, len_from, counts_equal, width, .. } = *self;
        check_counting(bounds.max_index(), keys.len)?;
        check_len("index buffer", needles.len, bounds.len)?;
        check_len_from(len_from.map(|len| len.len))?;
        if let Some(width) = width {
            check_short("a search of rows", keys.len.max(needles.len))?;
            check_rows(width, keys.len)?;
            let expected = needles.len.next_multiple_of((keys.len / width.max(1)).max(1));
            check_len("values buffer", expected, needles.len)?;
        }
        let order = key::order::<K>(self.descending);
        let canonical = key::canonical::<K>(self.float_order);
        Ok(plan::LowerBound {
            keys,
            order,
            canonical,
            len_from,
            needles,
            bounds,
            counts_equal,
            width,
        })
    }
}
