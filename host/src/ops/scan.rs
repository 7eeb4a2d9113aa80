//! Running sums.

use gpusort_kernels::data::Encoding;

use super::options::scratch_methods;
use crate::checks::{check_len, check_short};
use crate::description::{Array, Spans};
use crate::queue::Call;
use crate::{Buffer, Data, DataMut, Gpu, Index, Number, Result, key, plan};

/// Running sums, begun by [`Gpu::exclusive_scan`] or [`Gpu::inclusive_scan`].
#[must_use = "nothing is added up until `run` or `run_into` is called"]
pub struct Scan<'a, T> {
    call: Call<'a>,
    terms: Array,
    initial: Option<T>,
    inclusive: bool,
    spans: Spans,
}

impl Gpu {
    /// Begins to find, for each term, the sum of those before it. Integers wrap.
    ///
    /// Floats are added in a fixed order, so the same input gives the same bits on every run. That
    /// order is not from left to right, so the last bits may differ from those of a loop, and a sum may
    /// be a rounding error below the one before it even if no term is negative.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let lengths = gpu.upload(&[3u32, 0, 2])?;
    /// assert_eq!(gpu.exclusive_scan(&lengths).run()?.to_vec()?, [0, 3, 3]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn exclusive_scan<'a, T: Number>(&'a self, terms: &'a impl Data<T>) -> Scan<'a, T> {
        let mut call = Call::new(self);
        Scan {
            terms: call.input("source", terms.lend()),
            call,
            initial: None,
            inclusive: false,
            spans: Spans::Whole,
        }
    }

    /// Like [`exclusive_scan`](Self::exclusive_scan), but each sum includes its own term.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let sums = gpu.inclusive_scan(&gpu.upload(&[3u32, 0, 2])?).starting_at(10).run()?;
    /// assert_eq!(sums.to_vec()?, [13, 13, 15]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn inclusive_scan<'a, T: Number>(&'a self, terms: &'a impl Data<T>) -> Scan<'a, T> {
        Scan { inclusive: true, ..self.exclusive_scan(terms) }
    }
}

impl<'a, T: Number> Scan<'a, T> {
    /// Starts the sums of each row or segment, or of the whole, from `initial`, and not from zero.
    pub fn starting_at(mut self, initial: T) -> Self {
        self.call.conflict.set_once("starting_at", &mut self.initial, initial);
        self
    }

    /// Scans each row of `width` terms on its own. There may be at most 2^31 terms.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let sums = gpu.inclusive_scan(&gpu.upload(&[0.5f32, 0.25, 1.0, 2.0])?).rows(2).run()?;
    /// assert_eq!(sums.to_vec()?, [0.5, 0.75, 1.0, 3.0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn rows(mut self, width: usize) -> Self {
        self.spans.set(Spans::rows(width), &mut self.call.conflict);
        self
    }

    /// Scans each segment `offsets[i]..offsets[i + 1]` on its own, and writes nothing outside them.
    /// There may be at most 2^31 terms.
    ///
    /// If the offsets are negative, decrease or pass the end of the terms, nothing is written, and the
    /// next wait on this stream returns [`Error::BadOffsets`](crate::Error::BadOffsets).
    pub fn segments<I: Index>(mut self, offsets: &'a impl Data<I>) -> Self {
        let offsets = self.call.input("offset buffer", offsets.lend()).of_index::<I>();
        self.spans.set(Spans::Segments { offsets }, &mut self.call.conflict);
        self
    }

    scratch_methods!();

    /// Queues the scan, into a new buffer. Sums that are outside all segments are zero.
    pub fn run(self) -> Result<Buffer<T>> {
        let (gpu, len) = (self.call.gpu, self.rehearsal()?.to.len);
        let has_gaps = matches!(self.spans, Spans::Segments { .. });
        let mut sums = if has_gaps { gpu.zeros(len) } else { gpu.for_result(len) }?;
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
        let Self { terms: from, inclusive, spans, .. } = *self;
        match spans {
            Spans::Whole | Spans::Axis(_) | Spans::Ranges { .. } => {}
            Spans::Rows { .. } => _ = check_short("a scan of rows", from.len)?,
            Spans::Segments { .. } => _ = check_short("a scan of segments", from.len)?,
        }
        spans.check_device_offsets(from.len)?;
        spans.check(from.len)?;
        let of_floats = key::encoding::<T>() == Encoding::Float;
        let initial = self.initial.map_or(0, key::bits) as u64;
        Ok(plan::Scan { from, to, initial, inclusive, of_floats, spans })
    }
}
