//! The ways to touch memory.

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// A read-modify-write. It and the next two do not race with each other.
    Atomic,
    /// An atomic load.
    AtomicRead,
    /// An atomic store.
    AtomicWrite,
}

impl Access {
    pub(crate) fn reads(self) -> bool {
        !matches!(self, Self::Write | Self::AtomicWrite)
    }

    pub(crate) fn writes(self) -> bool {
        !matches!(self, Self::Read | Self::AtomicRead)
    }

    /// Numbers loads, stores and atomics from zero.
    pub(crate) fn kind(self) -> usize {
        (self as usize).min(Self::Atomic as usize)
    }
}
