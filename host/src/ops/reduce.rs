//! One number from a whole buffer.

use std::marker::PhantomData;

use super::options::scratch_methods;
use super::scalar::read_back;
use crate::checks::check_len;
use crate::description::{Array, Field};
use crate::plan::{Reduce, Reduction, Term};
use crate::queue::Call;
use crate::runtime::Loan;
use crate::sort_options::float_order_method;
use crate::{Addend, Data, DataMut, FloatOrder, Gpu, Key, Result, key};

/// A sum or a count, begun by [`Gpu::sum`], [`Gpu::count`] or [`Gpu::count_if`].
#[must_use = "nothing is added up until `run` or `run_into` is called"]
pub struct Total<'a, T> {
    call: Call<'a>,
    from: Array,
    /// What to add up, or why the elements cannot be read.
    term: Result<Box<dyn Term + 'a>>,
    float_order: Option<FloatOrder>,
    total: PhantomData<T>,
}

/// A check for order, begun by [`Gpu::is_sorted`].
#[must_use = "nothing is checked until `run` or `run_into` is called"]
pub struct IsSorted<'a, K> {
    call: Call<'a>,
    keys: Array,
    descending: bool,
    float_order: Option<FloatOrder>,
    key: PhantomData<K>,
}

impl Gpu {
    /// Begins to add up the elements, wrapping.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let numbers = gpu.upload(&[2, -7, 2])?;
    /// assert_eq!(gpu.sum(&numbers).run()?, -3);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sum<'a, T: Addend>(&'a self, terms: &'a impl Data<T>) -> Total<'a, T> {
        Total::new(self, terms.lend(), Ok(Reduction::Sum))
    }

    /// Begins to count the keys that equal `value`. By default floats are equal only if their bits are.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// assert_eq!(gpu.count(&gpu.upload(b"banana")?, b'a').run()?, 3);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn count<'a, K: Key>(&'a self, keys: &'a impl Data<K>, value: K) -> Total<'a, u64> {
        let term = Reduction::Count { equal_to: key::bits(value), key: Field::whole::<K>(false) };
        Total::new(self, keys.lend(), Ok(term))
    }

    /// Begins to check whether [`sort`](Self::sort) would leave `keys` as they are.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let keys = gpu.upload(&[3, 2, 2])?;
    /// assert!(!gpu.is_sorted(&keys).run()? && gpu.is_sorted(&keys).descending().run()?);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn is_sorted<'a, K: Key>(&'a self, keys: &'a impl Data<K>) -> IsSorted<'a, K> {
        let mut call = Call::new(self);
        let keys = call.input("source", keys.lend());
        IsSorted { call, keys, descending: false, float_order: None, key: PhantomData }
    }
}

impl<'a, T: Addend> Total<'a, T> {
    pub(super) fn new(gpu: &'a Gpu, from: Loan<'a>, term: Result<impl Term + 'a>) -> Self {
        let (mut call, term) = (Call::new(gpu), term.map(|term| Box::new(term) as _));
        let from = call.input("source", from);
        Self { call, from, term, float_order: None, total: PhantomData }
    }

    /// Chooses which floats [`Gpu::count`] takes to be equal. The default is [`FloatOrder::Total`].
    pub fn float_order(mut self, order: FloatOrder) -> Self {
        self.call.conflict.set_once("float_order", &mut self.float_order, order);
        if let Ok(term) = &mut self.term {
            term.set_float_order(order);
        }
        self
    }

    scratch_methods!();

    /// Runs the reduction, waits for the stream, and returns the total.
    pub fn run(self) -> Result<T> {
        read_back(self.call.gpu, |total| self.run_into(total))
    }

    /// Queues the reduction, into a buffer of one element.
    pub fn run_into(self, total: &mut impl DataMut<T>) -> Result<()> {
        run_into(self.call, self.from, &*self.term?, total)
    }

    fn rehearsal(&self) -> Result<Reduce<&dyn Term>> {
        let term = self.term.as_deref().map_err(Clone::clone)?;
        Ok(Reduce { from: self.from, term, total: Array::placeholder::<T>(1) })
    }
}

impl<'a, K: Key> IsSorted<'a, K> {
    /// Checks for descending order.
    pub fn descending(self) -> Self {
        Self { descending: true, ..self }
    }

    float_order_method!(float_order);
    scratch_methods!();

    /// Runs the check, and waits for its answer.
    pub fn run(self) -> Result<bool> {
        Ok(read_back(self.call.gpu, |breaks| self.run_into(breaks))? == 0)
    }

    /// Queues the check. The one element of `breaks` gets the number of neighbouring pairs that are
    /// out of order, which is zero if the keys are sorted.
    pub fn run_into(self, breaks: &mut impl DataMut<u64>) -> Result<()> {
        let (keys, descents) = (self.keys, self.descents());
        run_into(self.call, keys, &descents, breaks)
    }

    fn rehearsal(&self) -> Result<Reduce<Reduction>> {
        Ok(Reduce { from: self.keys, term: self.descents(), total: Array::placeholder::<u64>(1) })
    }

    fn descents(&self) -> Reduction {
        let canonical = key::canonical::<K>(self.float_order);
        Reduction::CountDescents { order: key::order::<K>(self.descending), canonical }
    }
}

fn run_into<'a, T>(
    mut call: Call<'a>,
    from: Array,
    term: &dyn Term,
    total: &'a mut impl DataMut<T>,
) -> Result<()> {
    let total = call.output("result buffer", total.lend_mut());
    check_len("result buffer", 1, total.len)?;
    call.run(&Reduce { from, term, total })
}
