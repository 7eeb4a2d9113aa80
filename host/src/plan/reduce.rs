//! Sums and counts.

use gpusort_kernels::data::{Encoding, Integers, Order};
use gpusort_kernels::primitives::reduce::{self, Params};
use gpusort_kernels::tuning::single::REDUCE;

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::Array;

/// The sum of one term for each element.
pub(crate) struct Reduce<'a> {
    pub from: Array,
    pub term: &'a dyn Term,
    /// One integer of 32 or 64 bits.
    pub total: Array,
}

impl Operation for Reduce<'_> {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        plan.clear(self.total.integers());
        self.term.add_up(plan, self.from, self.total.integers());
        Ok(())
    }
}

/// What a reduction adds up for each element.
pub(crate) trait Term {
    /// Launches the kernel that adds the terms of `from` to `total`.
    fn add_up(&self, plan: &mut Plan, from: Array, total: Integers);
}

/// The terms that the built-in kernel computes.
#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Count {
        equal_to: u128,
    },
    CountNonZero,
    /// Counts the pairs of neighbours that are out of order.
    CountDescents(Order),
}

impl Term for Reduction {
    fn add_up(&self, plan: &mut Plan, from: Array, total: Integers) {
        let (len, unused) = (from.len as u64, Order::new(8, Encoding::Unsigned, false, 0..0));
        let (term, needle, order, len) = match *self {
            Self::Sum => (reduce::Term::Value, 0, unused, len),
            Self::Count { equal_to } => (reduce::Term::Equal, equal_to, unused, len),
            Self::CountNonZero => (reduce::Term::Unequal, 0, unused, len),
            Self::CountDescents(order) => (reduce::Term::Descent, 0, order, len.saturating_sub(1)),
        };
        let kernel = REDUCE.of(from.element_bytes);
        let params = Params { order, needle, from: from.start, len, term, total };
        plan.launch(kernel, tiles(kernel, len).min(plan.enough_blocks()), params);
    }
}
