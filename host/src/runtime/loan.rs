//! How an operation borrows its arguments, whoever owns them.

use std::sync::Arc;

use super::allocation::Allocation;
use crate::driver::Handle;

/// Device memory with elements of type `T`, which an operation can read.
///
/// This is a [`Buffer`](crate::Buffer), a [`View`](crate::View) or a [`ViewMut`](crate::ViewMut);
/// under their features also `cust`'s `DeviceBuffer` and `cudarc`'s `CudaSlice` and views.
pub trait Data<T> {
    #[doc(hidden)]
    fn lend(&self) -> Loan<'_>;
}

/// Device memory with elements of type `T`, which an operation can write. See [`Data`].
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// use gpusort::{DataMut, Gpu, Result};
///
/// fn rank(gpu: &Gpu, scores: &mut impl DataMut<f32>) -> Result<()> {
///     gpu.sort(scores).descending().run()
/// }
/// let mut scores = gpu.upload(&[1.0, 2.0, 3.0])?;
/// rank(&gpu, &mut scores.slice_mut(..2)?)?;
/// assert_eq!(scores.to_vec()?, [2.0, 1.0, 3.0]);
/// # Ok::<(), gpusort::Error>(())
/// ```
pub trait DataMut<T>: Data<T> {
    #[doc(hidden)]
    fn lend_mut(&mut self) -> Loan<'_>;
}

impl<T, D: Data<T>> Data<T> for &D {
    fn lend(&self) -> Loan<'_> {
        D::lend(self)
    }
}

impl<T, D: Data<T>> Data<T> for &mut D {
    fn lend(&self) -> Loan<'_> {
        D::lend(self)
    }
}

impl<T, D: DataMut<T>> DataMut<T> for &mut D {
    fn lend_mut(&mut self) -> Loan<'_> {
        D::lend_mut(self)
    }
}

/// An argument of an operation. Users cannot name this type, which seals the traits above.
pub struct Loan<'a> {
    pub(crate) address: u64,
    pub(crate) len: usize,
    pub(crate) element_bytes: usize,
    pub(crate) alignment: usize,
    pub(crate) owner: Owner<'a>,
}

/// Who owns a loan's memory, and so orders the accesses to it.
pub(crate) enum Owner<'a> {
    /// Only this allocation's stream touches it.
    Ours(&'a Arc<Allocation>),
    /// Another library orders them on `stream`. `context` is the memory's, if that library knows it.
    /// The guard is dropped once our work is queued.
    #[cfg_attr(not(any(feature = "cust", feature = "cudarc")), allow(dead_code))]
    Foreign { stream: Handle, context: Option<Handle>, _guard: Box<dyn Guard + 'a> },
    /// The caller of an `unsafe` function has promised to order them.
    Raw,
}

/// Anything that is held only for what it does when dropped.
pub(crate) trait Guard {}

impl<T> Guard for T {}

impl<'a> Loan<'a> {
    pub(crate) fn new<T>(address: u64, len: usize, owner: Owner<'a>) -> Self {
        Self { address, len, element_bytes: size_of::<T>(), alignment: align_of::<T>(), owner }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len * self.element_bytes
    }

    pub(crate) fn overlaps(&self, other: &Self) -> bool {
        let end = |loan: &Self| loan.address + loan.bytes() as u64;
        self.address.max(other.address) < end(self).min(end(other))
    }
}
