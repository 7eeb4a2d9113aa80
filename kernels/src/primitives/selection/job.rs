//! What a selection reads, and how it divides into jobs.

use crate::collective::Ranked;
use crate::data::{Canonical, Fault, Faults, Integers, MAX_LEN, Order, Span, Word};
use crate::simt::Global;

/// The most windows of ranks that one row can have.
pub const MAX_WINDOWS: usize = 16;

/// An optional array of the caller's, with a count for each row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PerRow {
    /// The counts, which are read as unsigned.
    pub counts: Integers,
    /// The greatest value of their type. A negative count reads as more than this.
    pub max: u64,
}

impl PerRow {
    /// No array.
    pub const NONE: Self = Self { counts: Integers::NONE, max: u64::MAX };

    /// The lesser of `bound` and the count of `row`. A negative count is reported, and taken as zero.
    fn limit(self, row: u32, bound: u32, faults: Faults) -> u32 {
        let count = self.counts.load_or(row.into(), bound.into());
        if count > self.max {
            faults.report(Fault::IndexOutOfRange);
            return 0;
        }
        count.min(bound.into()) as u32
    }
}

/// The rows, and the ranks that are wanted of each.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Problem {
    /// How the canonical keys compare, on all their bits.
    pub order: Order,
    /// Which keys are equal although their bits differ.
    pub canonical: Canonical,
    /// The keys.
    pub keys: Global,
    /// The number of keys, which no offset may pass.
    pub len: u64,
    /// The distance from one row to the next, if there are no offsets.
    pub pitch: u64,
    /// The length of a row, if there are no offsets.
    pub width: u32,
    /// The number of rows.
    pub rows: u32,
    /// If not null, row `i` runs from offset `i` to the next.
    pub offsets: Integers,
    /// Cuts each row short.
    pub lens: PerRow,
    /// Cuts each row's window short.
    pub ks: PerRow,
    /// Where to report bad offsets and counts.
    pub faults: Faults,
    /// The ranks of each job of a row. The windows ascend, and do not overlap.
    pub windows: [Span; MAX_WINDOWS],
    /// The number of windows in use.
    pub window_count: u32,
    /// Whether each row has `width` keys and exactly the first window. This skips the other tests.
    pub is_plain: bool,
    /// Whether each window shrinks to its last rank, once it has been cut short.
    pub wants_last: bool,
    /// Whether a row that has a NaN gives its first NaN for every rank. The order must be numeric.
    pub propagates_nans: bool,
}

/// One window of ranks in one row.
#[derive(Clone, Copy)]
pub(super) struct Job<K> {
    /// The job's number. The jobs of a row are consecutive, so that they share its keys in L2.
    pub number: u32,
    pub row: u32,
    /// The position of the row's first key in the whole input.
    pub start: u64,
    /// The row.
    pub keys: Global<K>,
    /// The row's length.
    pub len: u32,
    /// The ranks, which are all below `len`. A top-k may have none.
    pub window: Span,
}

impl Problem {
    /// The number of jobs.
    pub fn jobs(&self) -> u32 {
        self.rows * self.window_count
    }

    pub(super) fn job<K>(&self, number: u32) -> Job<K> {
        let (mut row, Span { start: mut first, len: mut most }) = (number, self.windows[0]);
        if self.is_plain {
            let (start, len, window) = (u64::from(row) * self.pitch, self.width, self.windows[0]);
            return Job { number, row, start, keys: self.keys.cast().skip(start), len, window };
        }
        if self.window_count > 1 {
            row = number / self.window_count;
            first = look_up(self.windows.map(|window| window.start), number % self.window_count);
            most = look_up(self.windows.map(|window| window.len), number % self.window_count);
        }
        let (start, len) = self.extent(row);
        let len = self.lens.limit(row, len, self.faults);
        let count = self.ks.limit(row, most.min(len), self.faults);
        let skipped = if self.wants_last { count.saturating_sub(1) } else { 0 };
        let window = Span { start: first + skipped, len: count - skipped };
        Job { number, row, start, keys: self.keys.cast().skip(start), len, window }
    }

    /// The start and the length of a row. Bad offsets are reported, and make it empty.
    fn extent(&self, row: u32) -> (u64, u32) {
        if self.offsets.array.is_null() {
            return (u64::from(row) * self.pitch, self.width);
        }
        let [start, end] = [row, row + 1].map(|i| self.offsets.load_or(i.into(), 0));
        if start > end || end > self.len || end - start > MAX_LEN {
            self.faults.report(Fault::BadOffsets);
            return (0, 0);
        }
        (start, (end - start) as u32)
    }

    /// The ordinal of a key. Keys that tie get the same one.
    pub(super) fn ordinal<K: Word>(&self, key: K) -> K {
        self.order.ordinal(self.canonical.key(key))
    }

    /// The ordinal of every NaN, in the numeric order.
    pub(super) fn nan<K: Word>(&self) -> K {
        self.order.ordinal(K::MAX >> 1)
    }
}

/// `table[index]`, by arithmetic. A dynamic index would move all the parameters to local memory.
pub(super) fn look_up<const N: usize>(table: [u32; N], index: u32) -> u32 {
    (0..N).map(|i| u32::from(i as u32 == index) * table[i]).sum()
}

/// Stands for the index of a key that does not exist. It is above every real index.
pub(super) const NO_INDEX: u32 = u32::MAX;

/// Whether `a` comes before `b`. For narrow keys this is one 64-bit comparison.
pub(super) fn precedes<K: Word>(a: Ranked<K>, b: Ranked<K>) -> bool {
    if K::BITS <= 32 { packed(a) < packed(b) } else { a < b }
}

/// An ordinal of up to 32 bits, above its index.
pub(super) fn packed<K: Word>(Ranked { ordinal, position }: Ranked<K>) -> u64 {
    u64::from(ordinal.low_u32()) << 32 | u64::from(position)
}

impl<K> Job<K> {
    /// Whether the `len` keys from rank `first` on include the whole window.
    pub fn is_within(&self, first: u32, len: u32) -> bool {
        first <= self.window.start && self.window.start + self.window.len <= first + len
    }
}
