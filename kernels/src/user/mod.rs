//! Kernels that have a user's function inlined. The macros of this crate instantiate them in the
//! user's own crate, whose build script compiles them.
//!
//! A function that panics sets the word that its kernel's parameters name first. On a GPU its thread
//! then ends, so these kernels stay in bounds and finish whichever of their threads are missing.

mod macros;
pub mod map;
pub mod merge;
pub mod partition;
pub mod pass;
pub mod place;
pub mod search;
pub mod verdict;

use core::cmp::Ordering;

pub use bytemuck::Pod;

use crate::data::{Fault, Faults};
use crate::simt::{Global, Plain, guard};

/// Elements of up to this many bytes are copied to registers. Larger ones are read where they are.
pub const MAX_HELD_BYTES: usize = 32;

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

/// A function that the GPU can apply to each element. Declare one with
/// [`transform!`](crate::transform) or [`predicate!`](crate::predicate).
///
/// # Safety
/// Only those macros may implement this.
pub unsafe trait Function: Copy + 'static {
    /// What it takes.
    type Input: Pod;
    /// What it returns.
    type Output: Copy;

    #[doc(hidden)]
    #[cfg(not(target_arch = "nvptx64"))]
    const CODE: crate::kernel::UserCode<1>;

    /// Applies it.
    fn call(&self, input: &Self::Input) -> Self::Output;
}

/// Any plain data, as kernels load and store it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Data<T>(T);

impl<T: Pod> Default for Data<T> {
    fn default() -> Self {
        Self(T::zeroed())
    }
}

// SAFETY: `Pod` promises the same.
unsafe impl<T: Pod> Plain for Data<T> {}

/// A comparator, as a kernel gets it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Rule<C> {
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
    fn less(rule: &Rule<Self::Comparator>, a: &Self::Held, b: &Self::Held) -> bool;
}

/// Holds the elements of `C` themselves, or if `BY_INDEX` their indices.
pub struct Holding<C, const BY_INDEX: bool>(C);

impl<C: Comparator> Holder for Holding<C, false> {
    type Comparator = C;
    type Held = Data<C::Element>;

    fn less(rule: &Rule<C>, a: &Self::Held, b: &Self::Held) -> bool {
        guard(rule.faults.word(Fault::Panicked), false, || rule.comparator.less(&a.0, &b.0))
    }
}

impl<C: Comparator> Holder for Holding<C, true> {
    type Comparator = C;
    type Held = u32;

    fn less(rule: &Rule<C>, &a: &u32, &b: &u32) -> bool {
        let [a, b] = [a, b].map(|index| rule.elements.cast::<Data<C::Element>>().skip(index));
        a.peek(|a| b.peek(|b| Holding::<C, false>::less(rule, a, b)))
    }
}
