//! The element of a stable merge sort: an ordinal with its input position.

use core::cmp::Ordering;

use crate::data::Word;

/// An ordinal, and the position that breaks its ties.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Ranked<K> {
    /// The ordinal.
    pub ordinal: K,
    /// Where its key is parked.
    pub position: u32,
}

impl<K: Word> PartialOrd for Ranked<K> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some((self.ordinal, self.position).cmp(&(other.ordinal, other.position)))
    }

    /// Compares as a tuple does, but without a branch.
    fn lt(&self, other: &Self) -> bool {
        // One 64-bit comparison takes two instructions, where the general form takes three.
        let packed =
            |item: &Self| u64::from(item.ordinal.low_u32()) << 32 | u64::from(item.position);
        if K::BITS <= 32 {
            return packed(self) < packed(other);
        }
        (self.ordinal < other.ordinal)
            | (self.ordinal == other.ordinal) & (self.position < other.position)
    }
}
