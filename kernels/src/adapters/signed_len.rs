//! Checks a length that the caller has on the device as a signed integer.

use core::marker::PhantomData;

use crate::data::{Fault, Faults, Integers};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`CheckLen`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The length, which is read as unsigned.
    pub from: Integers,
    /// The greatest value of its type. A negative length reads as more than this.
    pub max: u64,
    /// The number of elements to leave out of the length.
    pub skipped: u64,
    /// Gets the rest of the length, or zero if it is negative.
    pub to: Global<u64>,
    /// Where to report a negative length.
    pub faults: Faults,
}

/// Copies the length, in one thread of one block.
pub struct CheckLen<S>(PhantomData<S>);

impl<S: Shape> Kernel for CheckLen<S> {
    name!(CheckLen<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, &Params { from, max, skipped, to, faults }: &Params) {
        if block.thread() == 0 {
            let len = from.load_or(0, 0);
            to.store(0u32, if len <= max { len.saturating_sub(skipped) } else { 0 });
            if len > max {
                faults.report(Fault::IndexOutOfRange);
            }
        }
    }
}
