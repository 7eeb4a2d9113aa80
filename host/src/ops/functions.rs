//! The operations that run a user's Rust function on each element.

use bytemuck::Pod;

use super::options::scratch_methods;
use super::reduce::Total;
use crate::checks::{check_len, check_record};
use crate::description::Array;
use crate::plan::{self, Predicate};
use crate::queue::Call;
use crate::{Buffer, Data, DataMut, Function, Gpu, Result};

/// The application of a function, begun by [`Gpu::transform`].
#[must_use = "nothing is computed until `run` or `run_into` is called"]
pub struct Transform<'a, F> {
    call: Call<'a>,
    input: Array,
    function: F,
}

impl Gpu {
    /// Begins to apply a [`Function`] to each element.
    ///
    /// If it panics, some outputs are not written, and the next wait on this stream returns
    /// [`FunctionPanicked`](crate::Error::FunctionPanicked).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn half(number: &u8) -> f32 {
    ///     f32::from(*number) / 2.0
    /// }
    /// gpusort_kernels::transform!(Half = half(u8) -> f32);
    ///
    /// assert_eq!(gpu.transform(&gpu.upload(&[1, 4])?, Half).run()?.to_vec()?, [0.5, 2.0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn transform<'a, F: Function<Output: Pod>>(
        &'a self,
        input: &'a impl Data<F::Input>,
        function: F,
    ) -> Transform<'a, F> {
        let mut call = Call::new(self);
        Transform { input: call.input("source", input.lend()), call, function }
    }

    /// Begins to count the elements for which a [`Function`] is true. A panic is reported as by
    /// [`transform`](Self::transform).
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// // These two items go in a crate that `gpusort_build::functions` compiles.
    /// fn is_odd(number: &u32) -> bool {
    ///     number % 2 == 1
    /// }
    /// gpusort_kernels::predicate!(IsOdd = is_odd(u32));
    ///
    /// assert_eq!(gpu.count_if(&gpu.upload(&[1, 2, 3])?, IsOdd).run()?, 2);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn count_if<'a, F: Function<Output = bool>>(
        &'a self,
        input: &'a impl Data<F::Input>,
        predicate: F,
    ) -> Total<'a, u64> {
        Total::new(self, input.lend(), check_record::<F::Input>().map(|()| Predicate(predicate)))
    }
}

impl<'a, F: Function<Output: Pod>> Transform<'a, F> {
    scratch_methods!();

    /// Queues the work, into a new buffer that starts out zeroed.
    pub fn run(self) -> Result<Buffer<F::Output>> {
        let mut output = self.call.gpu.zeros(self.input.len)?;
        self.run_into(&mut output)?;
        Ok(output)
    }

    /// Queues the work, into a buffer as long as the input.
    pub fn run_into(self, output: &mut impl DataMut<F::Output>) -> Result<()> {
        let mut this = self;
        let to = this.call.output("destination", output.lend_mut());
        this.call.run(&this.checked(to)?)
    }

    fn rehearsal(&self) -> Result<plan::Transform<F>> {
        self.checked(Array::placeholder::<F::Output>(self.input.len))
    }

    fn checked(&self, to: Array) -> Result<plan::Transform<F>> {
        check_record::<F::Input>().and(check_record::<F::Output>())?;
        check_len("destination", self.input.len, to.len)?;
        Ok(plan::Transform { from: self.input, to, function: self.function })
    }
}
