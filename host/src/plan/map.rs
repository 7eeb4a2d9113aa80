//! The kernels that call a user's function on each element.

use bytemuck::Pod;
use gpusort_kernels::Function;
use gpusort_kernels::data::{Fault, Integers};
use gpusort_kernels::kernel::{Entry, Kernel};
use gpusort_kernels::user::map;

use super::planner::{Operation, Plan, tiles};
use super::reduce::Term;
use crate::Result;
use crate::description::Array;

/// Writes the function of each element of `from` to `to`.
pub(crate) struct Transform<F> {
    pub from: Array,
    pub to: Array,
    pub function: F,
}

impl<F: Function<Output: Pod>> Operation for Transform<F> {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        plan.map::<map::Transform<F>, F>(self.from, self.to.integers(), self.function, u64::MAX);
        Ok(())
    }
}

/// A term that is one where the function is true.
pub(crate) struct Predicate<F>(pub F);

impl<F: Function<Output = bool>> Term for Predicate<F> {
    fn add_up(&self, plan: &mut Plan, from: Array, total: Integers) {
        plan.map::<map::CountIf<F>, F>(from, total, self.0, plan.enough_blocks());
    }
}

impl Plan<'_> {
    fn map<K: Kernel<Params = map::Params<F>>, F: Function>(
        &mut self,
        from: Array,
        to: Integers,
        function: F,
        most_blocks: u64,
    ) {
        let kernel = const { &Entry::of_user::<K, 1>(F::CODE, 0) };
        let (len, panicked) = (from.len as u64, self.faults().word(Fault::Panicked));
        let params = map::Params { panicked, from: from.start, len, to, function };
        self.launch(kernel, tiles(kernel, len).min(most_blocks), params);
    }
}
