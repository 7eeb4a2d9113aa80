//! One number for each run of equal keys.

use std::marker::PhantomData;

use gpusort_kernels::data::{Canonical, Encoding, Order};
use gpusort_kernels::primitives::fold::Operator;

use super::options::scratch_methods;
use super::scalar::read_back;
use crate::checks::{check_counting, check_len};
use crate::description::Array;
use crate::queue::Call;
use crate::sort_options::float_order_method;
use crate::{Buffer, Data, DataMut, FloatOrder, Gpu, Index, Key, Number, Result, key, plan};

/// How [`Gpu::reduce_by_key`] combines the values of a run.
///
/// Under [`FloatOrder::Numeric`], a least or greatest zero is returned as `0.0`, and a NaN without its
/// sign and payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Aggregate {
    /// Their sum. Integers wrap.
    Sum,
    /// The one that a sort would put first.
    Least,
    /// The one that a sort would put last.
    Greatest,
}

/// A reduction of each run, begun by [`Gpu::reduce_by_key`].
#[must_use = "nothing is reduced until `run` or `run_into` is called"]
pub struct ReduceByKey<'a, K, V> {
    call: Call<'a>,
    /// Its outputs are placeholders until `run_into` is called.
    reduce: plan::ReduceByKey,
    float_order: Option<FloatOrder>,
    pair: PhantomData<(K, V)>,
}

impl Gpu {
    /// Begins to combine the values of each run of equal neighbouring keys. Sort the keys with their
    /// values first, to get one result for each distinct key. The key of a run is its first.
    ///
    /// Floats are added in a fixed order, which is not from left to right, so the same input gives the
    /// same bits on every run.
    ///
    /// ```
    /// use gpusort::Aggregate;
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (shops, sales) = (gpu.upload(b"aab")?, gpu.upload(&[1.5f32, 2.0, 4.0])?);
    /// let (shops, totals) = gpu.reduce_by_key(&shops, &sales, Aggregate::Sum).run()?;
    /// assert_eq!((shops.to_vec()?, totals.to_vec()?), (b"ab".to_vec(), vec![3.5, 4.0]));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn reduce_by_key<'a, K: Key, V: Number>(
        &'a self,
        keys: &'a impl Data<K>,
        values: &'a impl Data<V>,
        aggregate: Aggregate,
    ) -> ReduceByKey<'a, K, V> {
        let identity = Order::whole(size_of::<V>(), Encoding::Unsigned, false);
        let (operator, order) = match (aggregate, key::encoding::<V>()) {
            (Aggregate::Sum, Encoding::Float) => (Operator::AddFloats, identity),
            (Aggregate::Sum, _) => (Operator::AddIntegers, identity),
            (Aggregate::Least, _) => (Operator::Least, key::order::<V>(false)),
            (Aggregate::Greatest, _) => (Operator::Least, key::order::<V>(true)),
        };
        let mut call = Call::new(self);
        let keys = call.input("key buffer", keys.lend());
        let reduce = plan::ReduceByKey {
            keys,
            values: call.input("values buffer", values.lend()),
            order,
            operator,
            key_form: Canonical::IDENTITY,
            value_form: Canonical::IDENTITY,
            run_keys: Array::placeholder::<K>(keys.len),
            results: Array::placeholder::<V>(keys.len),
            count: Array::placeholder::<u64>(1),
        };
        ReduceByKey { call, reduce, float_order: None, pair: PhantomData }
    }
}

impl<'a, K: Key, V: Number> ReduceByKey<'a, K, V> {
    float_order_method!(float_order);
    scratch_methods!();

    /// Reduces the runs, waits to learn their number, and returns their keys and their results. Both
    /// are allocated for as many runs as there are keys.
    pub fn run(self) -> Result<(Buffer<K>, Buffer<V>)> {
        let (gpu, len) = (self.call.gpu, self.rehearsal()?.keys.len);
        let (mut keys, mut results) = (gpu.for_result(len)?, gpu.for_result(len)?);
        let count =
            read_back::<u64>(gpu, |count| self.run_into(&mut keys, &mut results, count))? as usize;
        Ok((keys.truncated(count), results.truncated(count)))
    }

    /// Queues the reduction, into the starts of two buffers as long as the keys. The one element of
    /// `count` gets the number of runs.
    pub fn run_into<I: Index>(
        self,
        keys: &mut impl DataMut<K>,
        results: &mut impl DataMut<V>,
        count: &mut impl DataMut<I>,
    ) -> Result<()> {
        let mut this = self;
        this.reduce.run_keys = this.call.output("destination", keys.lend_mut());
        this.reduce.results = this.call.output("result buffer", results.lend_mut());
        this.reduce.count = this.call.output("count buffer", count.lend_mut()).of_index::<I>();
        this.call.run(&this.rehearsal()?)
    }

    fn rehearsal(&self) -> Result<plan::ReduceByKey> {
        let plan::ReduceByKey { keys, values, run_keys, results, count, .. } = self.reduce;
        check_len("values buffer", keys.len, values.len)?;
        check_len("destination", keys.len, run_keys.len)?;
        check_len("result buffer", keys.len, results.len)?;
        check_len("count buffer", 1, count.len)?;
        check_counting(count.max_index(), keys.len)?;
        let of_values = self.float_order.filter(|_| self.reduce.operator == Operator::Least);
        let (key_form, value_form) =
            (key::canonical::<K>(self.float_order), key::canonical::<V>(of_values));
        Ok(plan::ReduceByKey { key_form, value_form, ..self.reduce })
    }
}
