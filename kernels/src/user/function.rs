//! A function of one element.

use bytemuck::Pod;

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
