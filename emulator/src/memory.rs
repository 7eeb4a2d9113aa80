//! Global memory.

use std::collections::VecDeque;

use crate::history::{History, Visitor};
use crate::{Access, Fault, POISON};

/// An address is an allocation's number above an offset of this many bits, so an access out of
/// bounds never lands in another allocation.
const OFFSET_BITS: u32 = 40;

/// Freed numbers wait behind this many others before reuse, so that stale addresses fault.
const QUARANTINE: usize = 1024;

/// The global memory of a [`Device`](crate::Device).
#[derive(Default)]
pub struct Memory {
    allocations: Vec<Option<Allocation>>,
    freed: VecDeque<usize>,
    allocations_until_failure: Option<usize>,
    /// The most bytes that may be in use at once, if there is a limit.
    pub capacity: Option<usize>,
    /// How many allocations have been refused because of that limit.
    pub refusals: usize,
}

struct Allocation {
    /// `u128` gives the bytes the alignment of the widest access.
    words: Vec<u128>,
    /// The accesses to each byte, for finding races and reads of unwritten memory.
    histories: Vec<History>,
}

impl Memory {
    /// The address of `bytes` poisoned bytes, or `None` when out of memory.
    pub fn allocate(&mut self, bytes: usize) -> Option<u64> {
        let countdown = self.allocations_until_failure;
        self.allocations_until_failure = countdown.and_then(|left| left.checked_sub(1));
        let is_full =
            self.capacity.is_some_and(|most| bytes > most.saturating_sub(self.bytes_in_use()));
        self.refusals += usize::from(is_full);
        if is_full || countdown == Some(0) || bytes as u64 >> OFFSET_BITS != 0 {
            return None;
        }
        let words = filled(bytes.div_ceil(16), u128::from_ne_bytes([POISON; 16]))?;
        let histories = filled(bytes, History::default())?;

        let reused = if self.freed.len() > QUARANTINE { self.freed.pop_front() } else { None };
        let number = reused.unwrap_or_else(|| {
            self.allocations.push(None);
            self.allocations.len() - 1
        });
        self.allocations[number] = Some(Allocation { words, histories });
        Some((number as u64 + 1) << OFFSET_BITS)
    }

    /// Frees the allocation that starts at `address`.
    ///
    /// # Panics
    /// If there is none.
    pub fn free(&mut self, address: u64) {
        let number = locate(address).0;
        self.allocations[number].take().expect("the allocation is live");
        self.freed.push_back(number);
    }

    /// Makes one allocation fail, after `successes` more have succeeded. Returns whether the failure
    /// that was asked for before is still to come.
    pub fn fail_allocation_after(&mut self, successes: usize) -> bool {
        self.allocations_until_failure.replace(successes).is_some()
    }

    /// The bytes in all live allocations.
    pub fn bytes_in_use(&self) -> usize {
        self.allocations.iter().flatten().map(|allocation| allocation.histories.len()).sum()
    }

    /// The `bytes` bytes at `address`, which then count as written.
    pub fn bytes(&mut self, address: u64, bytes: usize) -> Result<&mut [u8], Fault> {
        let start = self.pointer(address, bytes, Access::Write)?;
        // SAFETY: `pointer` checked the range, all of it is initialised, and `self` is borrowed.
        Ok(unsafe { std::slice::from_raw_parts_mut(start, bytes) })
    }

    /// Notes an access by the host, and returns where the bytes are until they are freed.
    pub fn pointer(
        &mut self,
        address: u64,
        bytes: usize,
        access: Access,
    ) -> Result<*mut u8, Fault> {
        self.visit(address, bytes, access, None)
    }

    /// Like [`pointer`](Self::pointer), for an access by a block if there is a `visitor`.
    #[inline]
    pub(crate) fn visit(
        &mut self,
        address: u64,
        bytes: usize,
        access: Access,
        visitor: Option<Visitor>,
    ) -> Result<*mut u8, Fault> {
        let (number, offset) = locate(address);
        let outside = || Fault::OutOfBounds { space: "global", address, bytes };
        let allocation = self.allocations.get_mut(number).and_then(Option::as_mut);
        let Allocation { words, histories } = allocation.ok_or_else(outside)?;
        let histories = histories.get_mut(offset..offset.saturating_add(bytes));
        for history in histories.ok_or_else(outside)? {
            history.add(address, access, visitor)?;
        }
        Ok(words.as_mut_ptr().cast::<u8>().wrapping_add(offset))
    }
}

fn filled<T: Clone>(len: usize, element: T) -> Option<Vec<T>> {
    let mut elements = Vec::new();
    elements.try_reserve_exact(len).ok()?;
    elements.resize(len, element);
    Some(elements)
}

/// Splits an address into its allocation's number and its offset.
#[inline]
fn locate(address: u64) -> (usize, usize) {
    let number = ((address >> OFFSET_BITS) as usize).wrapping_sub(1);
    (number, (address % (1 << OFFSET_BITS)) as usize)
}
