//! Sorting records by their fields.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::table::{ArgsortColumns, SortColumns};
use crate::{Data, DataMut, Gpu, Key, description};

/// A field of a `T` to sort by, and a direction. Make one with [`field!`](crate::field).
pub struct Field<T>(description::Field, PhantomData<fn(&T)>);

/// The [`Field`] of a struct that has this name, ascending. Its type must be a [`Key`]. Fields may
/// be nested, as in `field!(Particle, position.z)`.
///
/// The compiler checks that the field exists, and that it is a key:
///
/// ```compile_fail,E0609
/// let _ = gpusort::field!(std::ops::Range<u32>, middle);
/// ```
///
/// ```compile_fail,E0277
/// let _ = gpusort::field!(std::ops::Range<char>, start);
/// ```
#[macro_export]
macro_rules! field {
    ($record:ty, $($name:tt).+) => {
        $crate::Field::<$record>::at::<{ ::core::mem::offset_of!($record, $($name).+) }, _>(
            |record| record.$($name).+,
        )
    };
}

impl<T> Field<T> {
    /// The field at `OFFSET`, of the type that `_get` returns.
    #[doc(hidden)]
    pub fn at<const OFFSET: usize, K: Key>(_get: fn(&T) -> K) -> Self {
        const { assert!(OFFSET + size_of::<K>() <= size_of::<T>()) };
        Self(
            description::Field { offset: OFFSET, ..description::Field::whole::<K>(false) },
            PhantomData,
        )
    }

    /// The same field, with its greatest value first.
    pub fn descending(self) -> Self {
        Self(description::Field { descending: true, ..self.0 }, PhantomData)
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Field<T> {}

impl<T> fmt::Debug for Field<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Gpu {
    /// Begins a stable sort of `records` by some of their fields, of which the first matters most.
    /// A record may have up to 1 GiB.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// use bytemuck::{Pod, Zeroable};
    /// use gpusort::field;
    ///
    /// #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    /// #[repr(C)]
    /// struct Score {
    ///     team: i32,
    ///     points: f32,
    /// }
    ///
    /// let [a, b, c] = [(2, 1.0), (1, 0.5), (2, 7.0)].map(|(team, points)| Score { team, points });
    /// let mut scores = gpu.upload(&[a, b, c])?;
    /// gpu.sort_by_fields(&mut scores, [field!(Score, team), field!(Score, points).descending()]).run()?;
    /// assert_eq!(scores.to_vec()?, [b, c, a]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn sort_by_fields<'a, T: Pod>(
        &'a self,
        records: &'a mut impl DataMut<T>,
        fields: impl IntoIterator<Item = Field<T>>,
    ) -> SortColumns<'a> {
        self.sort_columns().with(records.lend_mut(), fields.into_iter().map(|field| field.0))
    }

    /// Begins to find the indices of `records` in the order that
    /// [`sort_by_fields`](Self::sort_by_fields) would give them.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
    /// #[repr(C)]
    /// struct Edge(u32, f32);
    ///
    /// let edges = gpu.upload(&[Edge(0, 2.5), Edge(1, 0.5)])?;
    /// let order = gpu.argsort_by_fields(&edges, [gpusort::field!(Edge, 1)]).run::<u32>()?;
    /// assert_eq!(order.to_vec()?, [1, 0]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn argsort_by_fields<'a, T: Pod>(
        &'a self,
        records: &'a impl Data<T>,
        fields: impl IntoIterator<Item = Field<T>>,
    ) -> ArgsortColumns<'a> {
        self.argsort_columns().with(records.lend(), fields.into_iter().map(|field| field.0))
    }
}
