//! A user's comparator, and how the kernels call it.

use core::cmp::Ordering;

use bytemuck::Pod;

use crate::data::{Element, Fault, Faults};
use crate::simt::{Global, Plain, guard};

/// An order that the GPU can sort by. Declare one with [`comparator!`](crate::comparator).
///
/// # Safety
/// Only that macro may implement this.
pub unsafe trait Comparator: Copy + 'static {
    /// What it compares.
    type Element: Pod;

    #[doc(hidden)]
    type Holder: Holder<Comparator = Self>;

    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    const CODE: crate::kernel::UserCode<4>;

    /// Whether `a` must come before `b`.
    fn less(&self, a: &Self::Element, b: &Self::Element) -> bool;

    /// The same order, for [`slice::sort_by`].
    fn compare(&self, a: &Self::Element, b: &Self::Element) -> Ordering {
        self.less(b, a).cmp(&self.less(a, b))
    }
}

/// A comparator, as a kernel gets it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Comparison<C> {
    /// Where its failures go. The first word is that of a panic.
    pub faults: Faults,
    /// The elements, if only their indices move.
    pub elements: Global,
    /// The comparator.
    pub comparator: C,
}

/// How a merge sort holds elements.
pub trait Holder: 'static {
    /// The order.
    type Comparator: Comparator;
    /// What moves.
    type Held: Plain;

    /// Whether `a` must come before `b`.
    fn less(comparison: &Comparison<Self::Comparator>, a: &Self::Held, b: &Self::Held) -> bool;
}

/// Holds the elements of `C` themselves, or if `BY_INDEX` their indices.
pub struct Holding<C, const BY_INDEX: bool>(C);

impl<C: Comparator> Holder for Holding<C, false> {
    type Comparator = C;
    type Held = Element<C::Element>;

    fn less(comparison: &Comparison<C>, a: &Self::Held, b: &Self::Held) -> bool {
        guard(comparison.faults.word(Fault::Panicked), false, || {
            comparison.comparator.less(&a.0, &b.0)
        })
    }
}

impl<C: Comparator> Holder for Holding<C, true> {
    type Comparator = C;
    type Held = u32;

    fn less(comparison: &Comparison<C>, &a: &u32, &b: &u32) -> bool {
        let [a, b] =
            [a, b].map(|index| comparison.elements.cast::<Element<C::Element>>().skip(index));
        a.peek(|a| b.peek(|b| Holding::<C, false>::less(comparison, a, b)))
    }
}
