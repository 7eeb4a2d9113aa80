//! Sums and counts.

use gpusort_kernels::data::{Canonical, Encoding, Integers, Order};
use gpusort_kernels::primitives::reduce::{self, Params};
use gpusort_kernels::tuning::single::REDUCE;

use super::planner::{Operation, Plan, tiles};
use crate::description::{Array, Field};
use crate::{FloatOrder, Result};

/// The sum of one term for each element.
pub(crate) struct Reduce<T> {
    pub from: Array,
    pub term: T,
    /// One integer of 32 or 64 bits.
    pub total: Array,
}

impl<T: Term> Operation for Reduce<T> {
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

    /// Applies the `float_order` option, which matters only to a term that compares keys.
    fn set_float_order(&mut self, _: FloatOrder) {}
}

impl<T: Term + ?Sized> Term for &T {
    fn add_up(&self, plan: &mut Plan, from: Array, total: Integers) {
        T::add_up(self, plan, from, total);
    }
}

/// The terms that the built-in kernel computes.
#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Count {
        equal_to: u128,
        key: Field,
    },
    CountNonZero,
    /// Counts the pairs of neighbours that are out of order.
    CountDescents {
        order: Order,
        canonical: Canonical,
    },
}

impl Term for Reduction {
    fn add_up(&self, plan: &mut Plan, from: Array, total: Integers) {
        let (len, unused) = (from.len as u64, Order::new(8, Encoding::Unsigned, false, 0..0));
        let (term, needle, order, len) = match *self {
            Self::Sum => (reduce::Term::Value, 0, unused, len),
            Self::Count { equal_to, .. } => (reduce::Term::Equal, equal_to, unused, len),
            Self::CountNonZero => (reduce::Term::Unequal, 0, unused, len),
            Self::CountDescents { order, .. } => {
                (reduce::Term::Descent, 0, order, len.saturating_sub(1))
            }
        };
        let canonical = match *self {
            Self::Count { key, .. } => key.canonical(),
            Self::CountDescents { canonical, .. } => canonical,
            Self::Sum | Self::CountNonZero => Canonical::IDENTITY,
        };
        let kernel = REDUCE.of(from.element_bytes);
        let params = Params { order, canonical, needle, from: from.start, len, term, total };
        plan.launch(kernel, tiles(kernel, len).min(plan.enough_blocks()), params);
    }

    fn set_float_order(&mut self, order: FloatOrder) {
        if let Self::Count { key, .. } = self {
            key.float_order = Some(order);
        }
    }
}
