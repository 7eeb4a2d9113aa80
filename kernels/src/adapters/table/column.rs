//! Reads a column of numbers or of strings, with its validity bitmap.

use crate::data::{Canonical, Encoding, Integers, Order, Word};
use crate::simt::{Global, Shape, strided};

/// The bytes of a string that one word holds.
pub const WORD_BYTES: u64 = 7;

/// The bits in a word of a string: its bytes, above four bits that say how many there are.
pub const STRING_BITS: u32 = 60;

/// This bit is set in a word of a string if more bytes follow it.
pub(super) const CONTINUES: u64 = 8;

/// A key column. Kernels keep copies in global memory, so it has only integer fields and no padding.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Column {
    /// The number of the first row, or the offsets of strings.
    pub values: Global,
    /// The bytes of all strings.
    pub text: Global<u8>,
    /// The greatest offset into `text` that is valid.
    pub text_len: u64,
    /// A bit for each row, lowest first, that is clear if the row is null. It may be null itself.
    pub validity: Global<u8>,
    /// For floats in the numeric order, positive infinity, shifted to the top of the word. Else zero.
    pub infinity: u64,
    /// Which bit of the first byte of `validity` is the first row's.
    pub validity_bit: u32,
    /// The bytes from one row's number to the next.
    pub stride: u32,
    /// The size of a number, or of an offset.
    pub bytes: u32,
    /// An [`Encoding`], or [`STRINGS`](Self::STRINGS).
    pub kind: u32,
    /// One if the greatest value comes first, and otherwise zero.
    pub descending: u32,
    /// One if nulls come before all values, and otherwise zero.
    pub nulls_first: u32,
}

impl Column {
    /// The kind of a column of strings.
    pub const STRINGS: u32 = u32::MAX;

    /// Whether this is a column of strings.
    pub fn has_strings(&self) -> bool {
        self.kind == Self::STRINGS
    }

    /// The bits in an [ordinal](Self::ordinals).
    pub fn bits(&self) -> u32 {
        if self.has_strings() { STRING_BITS } else { 8 * self.bytes }
    }

    /// Whether each row has a value, and is not null.
    pub(super) fn are_valid<S: Shape>(&self, rows: S::Items<u32>) -> S::Items<bool> {
        if self.validity.is_null() {
            return S::items(|_| true);
        }
        let bits = S::items(|i| rows[i] + self.validity_bit);
        S::items(|i| self.validity.load(bits[i] / 8) >> (bits[i] % 8) & 1 != 0)
    }

    /// An unsigned integer for each row that ascends as the values do. For a string it is the first
    /// word. `K` is `u128` for numbers of that size, and `u64` for all other columns.
    pub(super) fn ordinals<K: Word, S: Shape>(&self, rows: S::Items<u32>) -> S::Items<K> {
        if K::BITS == 64 && self.has_strings() {
            let [starts, ends] = self.offsets::<S>(rows);
            return S::items(|i| K::truncate(self.text_word(starts[i], ends[i]).into()));
        }
        let raw = self.numbers::<K, S>(rows);
        if K::BITS == 64 && self.kind == Encoding::Float as u32 {
            let (order, shift) = (Order::whole(8, Encoding::Float, false), 64 - 8 * self.bytes);
            let floats =
                Canonical::numeric(self.infinity).keys::<K, S>(S::items(|i| raw[i] << shift));
            return S::items(|i| order.ordinal(floats[i]) >> shift);
        }
        let is_signed = self.kind == Encoding::Signed as u32;
        let sign = K::truncate(is_signed.into()) << (8 * self.bytes - 1);
        S::items(|i| raw[i] ^ sign)
    }

    /// The bits of each row's number, extended with zeros.
    fn numbers<K: Word, S: Shape>(&self, rows: S::Items<u32>) -> S::Items<K> {
        let first = self.values.cast::<u8>();
        let places = S::items(|i| first.skip(u64::from(rows[i]) * u64::from(self.stride)));
        let is_aligned = (first.address() as u32 | self.stride) & (self.bytes - 1) == 0;
        let bytewise = |place: Global<u8>| {
            let part = |byte| K::truncate(place.load(byte).into()) << (8 * byte);
            strided(0, self.bytes, 1).fold(K::ZERO, |number, byte| number ^ part(byte))
        };
        if K::BITS == 128 {
            // With the branch outside the loop, LLVM would keep the items in local memory.
            return S::items(|i| {
                if is_aligned { places[i].cast().load(0u32) } else { bytewise(places[i]) }
            });
        }
        if !is_aligned {
            return S::items(|i| bytewise(places[i]));
        }
        with_unit!(self.bytes, U in 1: u8, 2: u16, 4: u32, _: u64 => {
            S::items(|i| K::truncate(places[i].cast::<U>().load(0u32).into()))
        })
    }

    /// Where each row's string starts, and where it ends.
    pub(super) fn offsets<S: Shape>(&self, rows: S::Items<u32>) -> [S::Items<u64>; 2] {
        let offsets = Integers { array: self.values, wide: self.bytes == 8 };
        let load = |next: u64| offsets.load_all::<S>(S::items(|i| u64::from(rows[i]) + next));
        [load(0), load(1)]
    }

    /// The first word of the string `start..end`. It reads nothing outside `text`, whatever the offsets.
    ///
    /// The word has up to seven bytes, big-endian and padded with zeros, above the length or
    /// [`CONTINUES`]. So a string comes before the same string with zero bytes appended.
    pub(super) fn text_word(&self, start: u64, end: u64) -> u64 {
        let len = end.min(self.text_len).saturating_sub(start).min(CONTINUES);
        if len == 0 {
            return 0;
        }
        let (first, kept) = (self.text.skip(start), len.min(WORD_BYTES) as u32);
        let skew = first.address() % 8;
        let little_endian = if skew <= start && start - skew + 16 <= self.text_len {
            let aligned = Global::<u64>::at(first.address() - skew);
            let last = u32::from(skew as u32 + kept > 8);
            let pair = u128::from(aligned.load(last)) << 64 | u128::from(aligned.load(0u32));
            (pair >> (8 * skew)) as u64
        } else {
            strided(0, kept, 1).fold(0, |word, i| word | u64::from(first.load(i)) << (8 * i))
        };
        (little_endian.swap_bytes() & !(u64::MAX >> (8 * kept))) >> 4 | len
    }
}
