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

/// A comparator, as it is passed to a kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Comparison<C> {
    /// Where its failures are reported. This must be the first field, and the panic flag its first
    /// word, because the code that replaces a panic finds the flag there.
    pub faults: Faults,
    /// The elements, for a sort that moves only their indices.
    pub elements: Global,
    /// The comparator.
    pub comparator: C,
}

/// What a merge sort moves, the elements or their indices, and how it compares two of them.
pub trait Holder: 'static {
    /// The order.
    type Comparator: Comparator;
    /// The type that the kernels load and store.
    type Held: Plain;

    /// Whether `a` must come before `b`.
    fn less(comparison: &Comparison<Self::Comparator>, a: &Self::Held, b: &Self::Held) -> bool;
}

/// The [`Holder`] that moves the elements of `C`, or with `BY_INDEX` their indices.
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
