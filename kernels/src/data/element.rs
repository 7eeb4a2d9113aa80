//! Elements of a user's own type.

use bytemuck::Pod;

use crate::simt::Plain;

/// Elements of up to this many bytes are copied to registers. Larger ones are read where they are.
pub const MAX_HELD_BYTES: usize = 32;

/// Any plain data, as kernels load and store it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Element<T>(pub T);

impl<T: Pod> Default for Element<T> {
    fn default() -> Self {
        Self(T::zeroed())
    }
}

// SAFETY: `Pod` promises the same.
unsafe impl<T: Pod> Plain for Element<T> {}
