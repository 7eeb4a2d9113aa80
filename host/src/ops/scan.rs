//! Running sums.

use crate::checks::check_len;
use crate::memory::Loan;
use crate::plan::Array;
use crate::{Addend, Buffer, Data, DataMut, Gpu, Result, key};

/// Running sums, begun by [`Gpu::exclusive_scan`] or [`Gpu::inclusive_scan`].
#[must_use = "nothing is added up until `run` or `run_into` is called"]
pub struct Scan<'a, T> {
    gpu: &'a Gpu,
    terms: Loan<'a>,
    initial: T,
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
        Scan { gpu: self, terms: terms.lend(), initial: T::zeroed(), inclusive: false }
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

impl<T: Addend> Scan<'_, T> {
    /// Starts the sums from `initial`, and not from zero.
    pub fn starting_at(self, initial: T) -> Self {
        Self { initial, ..self }
    }

    /// Queues the scan, into a new buffer.
    pub fn run(self) -> Result<Buffer<T>> {
        let mut sums = self.gpu.for_result(self.terms.len)?;
        self.run_into(&mut sums)?;
        Ok(sums)
    }

    /// Queues the scan, into a buffer as long as the terms.
    pub fn run_into(self, sums: &mut impl DataMut<T>) -> Result<()> {
        let (terms, sums, initial) =
            (&self.terms, &sums.lend_mut(), key::bits(self.initial) as u64);
        check_len("destination", terms.len, sums.len)?;
        self.gpu.submit([terms.input("source"), sums.output("destination")], |plan| {
            plan.scan(Array::of(terms), Array::of(sums), terms.len as u64, initial, self.inclusive);
            Ok(())
        })
    }
}
