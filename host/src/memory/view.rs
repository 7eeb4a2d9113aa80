//! Borrowed parts of a buffer, and the methods that they share with it.

use std::marker::PhantomData;
use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use bytemuck::Pod;

use super::pinned::Pinned;
use crate::checks::check_len;
use crate::driver::Command;
use crate::runtime::{Allocation, Data, DataMut, Loan, Owner, Stream};
use crate::{Error, Result};

/// A range of a [`Buffer`](crate::Buffer), borrowed for reading. It cannot outlive the buffer:
///
/// ```compile_fail,E0505
/// # let gpu = gpusort::Gpu::new(0)?;
/// let buffer = gpu.zeros::<u32>(4)?;
/// let view = buffer.slice(1..)?;
/// drop(buffer);
/// view.to_vec()?;
/// # Ok::<(), gpusort::Error>(())
/// ```
///
/// Nor can the buffer be written, or change streams, meanwhile:
///
/// ```compile_fail,E0502
/// # let gpu = gpusort::Gpu::new(0)?;
/// let mut buffer = gpu.zeros::<u32>(4)?;
/// let view = buffer.slice(1..)?;
/// buffer.hand_to(&gpu.new_stream()?)?;
/// view.to_vec()?;
/// # Ok::<(), gpusort::Error>(())
/// ```
///
/// And nothing can be written through it:
///
/// ```compile_fail,E0277
/// # let gpu = gpusort::Gpu::new(0)?;
/// let buffer = gpu.zeros::<u32>(4)?;
/// gpu.sort(&mut buffer.slice(1..)?).run()?;
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T> {
    allocation: &'a Arc<Allocation>,
    address: u64,
    len: usize,
    element: PhantomData<T>,
}

/// A range of a [`Buffer`](crate::Buffer), borrowed for writing. Nothing else can reach the buffer
/// meanwhile:
///
/// ```compile_fail,E0499
/// # let gpu = gpusort::Gpu::new(0)?;
/// let mut buffer = gpu.zeros::<u32>(4)?;
/// let (mut keys, mut values) = (buffer.slice_mut(..2)?, buffer.slice_mut(1..3)?);
/// gpu.sort(&mut keys).values(&mut values).run()?;
/// # Ok::<(), gpusort::Error>(())
/// ```
pub struct ViewMut<'a, T>(pub(super) View<'a, T>);

impl<'a, T: Pod> View<'a, T> {
    pub(super) fn of(allocation: &'a Arc<Allocation>, len: usize) -> Self {
        Self { allocation, address: allocation.memory.address(), len, element: PhantomData }
    }

    fn whole(&self) -> Self {
        *self
    }

    pub(super) fn part(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&start) => start.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end.saturating_add(1),
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len,
        };
        if start > end || end > self.len {
            return Err(Error::SliceOutOfRange { range: start..end, len: self.len });
        }
        Ok(Self {
            address: self.address + (start * size_of::<T>()) as u64,
            len: end - start,
            ..self
        })
    }

    pub(super) fn loan(self) -> Loan<'a> {
        Loan::new::<T>(self.address, self.len, Owner::Ours(self.allocation))
    }

    pub(super) fn stream(self) -> &'a Arc<Stream> {
        self.allocation.memory.stream()
    }

    /// Takes any error that kernels found in the operations of the buffer's last writer.
    pub(super) fn take_error(self) -> Result<()> {
        self.stream().statuses.take_error(&self.allocation.writer())
    }

    /// Queues a copy to or from `pinned`, given the `command` for its address and its bytes.
    pub(super) fn transfer(
        self,
        pinned: &mut Pinned<T>,
        command: impl FnOnce(*mut u8, usize) -> Command<'static>,
    ) -> Result<()> {
        check_len("host slice", self.len, pinned.len())?;
        pinned.lend_to(self.stream(), self.allocation.writer(), |host, bytes| match bytes {
            0 => Ok(()),
            // SAFETY: only this stream touches the view, and `Pinned` keeps the host away.
            _ => unsafe { self.stream().queue(command(host, bytes)) },
        })
    }
}

/// Gives the reading methods to a type whose `whole` method returns a [`View`] of it.
macro_rules! readable {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<T: Pod> $name<$($life,)? T> {
            /// The number of elements.
            pub fn len(&self) -> usize {
                self.whole().loan().len
            }

            /// Whether there are no elements.
            pub fn is_empty(&self) -> bool {
                self.len() == 0
            }

            /// The device address of the first element, for use by other CUDA code.
            pub fn address(&self) -> u64 {
                self.whole().loan().address
            }

            /// A view of the elements in `range`.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// assert_eq!(gpu.upload(b"abcd")?.slice(1..3)?.to_vec()?, b"bc");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn slice(&self, range: impl std::ops::RangeBounds<usize>) -> Result<View<'_, T>> {
                self.whole().part(range)
            }

            /// Waits for the stream, and returns the elements.
            pub fn to_vec(&self) -> Result<Vec<T>> {
                let mut elements = super::zeroed_vec(self.len())?;
                self.read(&mut elements).map(|()| elements)
            }

            /// Waits for the stream, and copies the elements to a slice of the same length.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut letters = [0; 2];
            /// gpu.upload(b"ab")?.read(&mut letters)?;
            /// assert_eq!(&letters, b"ab");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn read(&self, to: &mut [T]) -> Result<()> {
                crate::checks::check_len("host slice", self.len(), to.len())?;
                // SAFETY: the device side is this view, which only its stream touches.
                unsafe { self.whole().stream().download(self.address(), super::bytes_mut(to))? };
                self.whole().take_error()
            }

            /// Queues a copy to pinned memory of the same length, and returns without waiting.
            pub fn queue_read(&self, to: &mut Pinned<T>) -> Result<()> {
                let from = self.address();
                self.whole().transfer(to, |to, bytes| Command::Download { to, from, bytes })
            }
        }

        impl<T: Pod> Data<T> for $name<$($life,)? T> {
            fn lend(&self) -> Loan<'_> {
                self.whole().loan()
            }
        }

        impl<T: Pod> std::fmt::Debug for $name<$($life,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).field("len", &self.len()).finish_non_exhaustive()
            }
        }
    };
}

/// Gives the writing methods to such a type, if it has exclusive access to its memory.
macro_rules! writable {
    ($name:ident $(<$life:lifetime>)?) => {
        impl<T: Pod> $name<$($life,)? T> {
            /// A mutable view of the elements in `range`.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut letters = gpu.upload(b"abcd")?;
            /// letters.slice_mut(2..)?.write(b"xy")?;
            /// assert_eq!(letters.to_vec()?, b"abxy");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn slice_mut(&mut self, range: impl std::ops::RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
                self.whole().part(range).map(ViewMut)
            }

            /// Mutable views of the elements before `middle`, and of the rest.
            ///
            /// ```
            /// # let gpu = gpusort::Gpu::emulated();
            /// let mut both = gpu.upload(b"21ab")?;
            /// let (mut keys, mut values) = both.split_at_mut(2)?;
            /// gpu.sort(&mut keys).values(&mut values).run()?;
            /// assert_eq!(both.to_vec()?, b"12ba");
            /// # Ok::<(), gpusort::Error>(())
            /// ```
            pub fn split_at_mut(&mut self, middle: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
                Ok((ViewMut(self.whole().part(..middle)?), ViewMut(self.whole().part(middle..)?)))
            }

            /// Overwrites the elements from a slice of the same length, and waits for that.
            pub fn write(&mut self, from: &[T]) -> Result<()> {
                crate::checks::check_len("host slice", self.len(), from.len())?;
                // SAFETY: the device side is this view, which only its stream touches.
                unsafe { self.whole().stream().upload(super::bytes(from), self.address()) }
            }

            /// Queues a copy from pinned memory of the same length, and returns without waiting.
            pub fn queue_write(&mut self, from: &mut Pinned<T>) -> Result<()> {
                let to = self.address();
                self.whole().transfer(from, |from, bytes| Command::Upload { to, from, bytes })
            }
        }

        impl<T: Pod> DataMut<T> for $name<$($life,)? T> {
            fn lend_mut(&mut self) -> Loan<'_> {
                self.whole().loan()
            }
        }
    };
}

impl<T: Pod> ViewMut<'_, T> {
    fn whole(&self) -> View<'_, T> {
        self.0
    }
}

readable!(View<'_>);
readable!(ViewMut<'_>);
writable!(ViewMut<'_>);
