//! Running sums.

use super::options::scratch_methods;
use crate::checks::check_len;
use crate::description::Array;
use crate::queue::Call;
use crate::{Addend, Buffer, Data, DataMut, Gpu, Result, key, plan};

/// Running sums, begun by [`Gpu::exclusive_scan`] or [`Gpu::inclusive_scan`].
#[must_use = "nothing is added up until `run` or `run_into` is called"]
pub struct Scan<'a, T> {
    call: Call<'a>,
    terms: Array,
    initial: Option<T>,
    inclusive: bool,
}

impl Gpu {
    /// Begins to find, for each term, the wrapping sum of those before it.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let lengths = gpu.upload(&[3u32, 0, 2])?;
    /// assert_eq!(gpu.exclusive_scan(&lengths).run()?.to_vec()?, [0, 3, 3]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn exclusive_scan<'a, T: Addend>(&'a self, terms: &'a impl Data<T>) -> Scan<'a, T> {
        let mut call = Call::new(self);
        Scan { terms: call.input("source", terms.lend()), call, initial: None, inclusive: false }
    }

    /// Like [`exclusive_scan`](Self::exclusive_scan), but each sum includes its own term.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let sums = gpu.inclusive_scan(&gpu.upload(&[3u32, 0, 2])?).starting_at(10).run()?;
    /// assert_eq!(sums.to_vec()?, [13, 13, 15]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn inclusive_scan<'a, T: Addend>(&'a self, terms: &'a impl Data<T>) -> Scan<'a, T> {
        Scan { inclusive: true, ..self.exclusive_scan(terms) }
    }
}

impl<'a, T: Addend> Scan<'a, T> {
    /// Starts the sums from `initial`, and not from zero.
    pub fn starting_at(mut self, initial: T) -> Self {
        self.call.conflict.set_once("starting_at", &mut self.initial, initial);
        self
    }

    scratch_methods!();

    /// Queues the scan, into a new buffer.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut sums = self.call.gpu.for_result(self.terms.len)?;
        self.run_into(&mut sums)?;
        Ok(sums)
    }

    /// Queues the scan, into a buffer as long as the terms.
    pub fn run_into(self, sums: &mut impl DataMut<T>) -> Result<()> {
        let mut this = self;
        let to = this.call.output("destination", sums.lend_mut());
        this.call.run(&this.checked(to)?)
    }

    fn rehearsal(&self) -> Result<plan::Scan> {
        self.checked(Array::placeholder::<T>(self.terms.len))
    }

    fn checked(&self, to: Array) -> Result<plan::Scan> {
        check_len("destination", self.terms.len, to.len)?;
        let initial = self.initial.map_or(0, key::bits) as u64;
        Ok(plan::Scan { from: self.terms, to, initial, inclusive: self.inclusive })
    }
}
