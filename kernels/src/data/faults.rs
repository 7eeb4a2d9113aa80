//! How kernels report errors to the host.

use crate::simt::Global;

/// An error that only the device can find.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// A user's function panicked.
    Panicked,
    /// A user's comparator contradicted itself.
    Inconsistent,
    /// The offsets of segments decrease, or pass the end.
    BadOffsets,
    /// An index is out of range, or a length is negative.
    IndexOutOfRange,
}

/// A word of host memory for each [`Fault`], which a kernel sets to report it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Faults(pub Global<u32>);

impl Faults {
    /// For a launch that has nothing to report.
    pub const NONE: Self = Self(Global::NULL);

    /// The word of `fault`.
    pub fn word(self, fault: Fault) -> Global<u32> {
        self.0.skip(fault as u32)
    }

    /// Reports `fault` to the host.
    pub fn report(self, fault: Fault) {
        self.word(fault).store_for_host(1);
    }
}
