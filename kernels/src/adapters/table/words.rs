//! How the columns of a row make up its words.

use super::column::{CONTINUES, Column, STRING_BITS, WORD_BYTES};
use crate::data::Word;
use crate::simt::{Global, Plain, Shape, strided};

/// The bits in every word but the first, which has 64. The keys of tied rows need the other three.
pub const LATER_BITS: u32 = 61;

/// The most fields that a column has: a null bit, four parts of a 128-bit number, or a string's two.
pub const FIELDS_PER_COLUMN: u32 = 5;

/// The most columns. A [`Cursor`] can number the words of so many.
pub const MAX_COLUMNS: usize = 1 << 18;

/// The most bytes in a column of strings. A [`Cursor`] can count the words of so long a string.
pub const MAX_TEXT: u64 = 1 << Cursor::STRING_BITS;

/// Some bits of a word, and where they come from.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Field {
    /// What is subtracted from the column's ordinals.
    pub(super) base: u128,
    pub(super) column: Column,
    /// One of the three constants below.
    pub(super) role: u32,
    /// The lowest bit of that difference that the field holds.
    pub(super) from: u32,
    /// How many bits it holds.
    pub(super) bits: u32,
    /// Where its lowest bit is in the word.
    pub(super) to: u32,
}

// SAFETY: integers and addresses, with no padding.
unsafe impl Plain for Field {}
const _: () = assert!(size_of::<Field>() == 16 + 5 * 8 + 6 * 4 + 4 * 4);

impl Field {
    /// The bit that puts nulls before or after the values.
    pub(super) const NULL_BIT: u32 = 0;
    /// Bits of a number, or of a string's first word. They are the same in all nulls.
    pub(super) const VALUE: u32 = 1;
    /// The words of a string after its first. This field shares its word with no other.
    pub(super) const TAIL: u32 = 2;

    fn mask(&self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.bits)
    }

    /// The bits that a descending order inverts.
    fn flip(&self) -> u64 {
        if self.column.descending == 0 { 0 } else { self.mask() }
    }

    /// The field's bits in each row, and whether it lost some bits of a value.
    fn values<K: Word, S: Shape>(&self, rows: S::Items<u32>) -> (S::Items<u64>, bool) {
        let (ordinals, valid) =
            (self.column.ordinals::<K, S>(rows), self.column.are_valid::<S>(rows));
        let (base, mut is_lossy) = (K::truncate(self.base), false);
        let values = S::items(|i| {
            let ordinal = if valid[i] { ordinals[i] } else { base };
            let difference = ordinal.wrapping_sub(base);
            let value = (difference >> self.from).into() as u64 & self.mask();
            is_lossy |= (ordinal < base) | (K::truncate(value.into()) << self.from != difference);
            value ^ self.flip()
        });
        (values, is_lossy)
    }

    /// The start and the end of the bytes of each row's string that a cursor has not passed. A null
    /// has none.
    pub(super) fn rests<S: Shape>(
        &self,
        rows: S::Items<u32>,
        cursor: Cursor,
    ) -> [S::Items<u64>; 2] {
        let ([starts, ends], valid) =
            (self.column.offsets::<S>(rows), self.column.are_valid::<S>(rows));
        let passed = WORD_BYTES * (1 + cursor.0 % MAX_TEXT);
        [S::items(|i| starts[i] + passed), S::items(|i| if valid[i] { ends[i] } else { 0 })]
    }
}

/// A position in the words of a row: the number of a word of the layout, above the number of words that
/// have been read from a string's tail. Rows that agree before a cursor have the same kind of word at it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Cursor(pub(super) u64);

// SAFETY: an integer.
unsafe impl Plain for Cursor {}

impl Cursor {
    const STRING_BITS: u32 = 40;
    pub(super) const START: Self = Self(0);
    /// Past the last word.
    pub(super) const END: Self = Self((1 << LATER_BITS) - 1);

    fn word(self) -> u32 {
        (self.0 >> Self::STRING_BITS) as u32
    }
}

/// How much of a [`Layout`] is in use.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Extent {
    pub(super) fields: u32,
    /// The number of words, in which a string's tail counts as one.
    pub(super) words: u32,
    /// The low bits of the last word that no field has.
    pub(super) free_bits: u32,
}

// SAFETY: integers of one type.
unsafe impl Plain for Extent {}

impl Extent {
    pub(super) const EMPTY: Self = Self { fields: 0, words: 1, free_bits: 64 };
}

/// The fields of each word, which [`measure`](super::measure) chooses on the device.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Layout {
    /// One element.
    pub extent: Global<Extent>,
    /// The fields, from the most significant on.
    pub fields: Global<Field>,
    /// Zeroed. Word `i` has the fields from element `i` of this array to the next element.
    pub starts: Global<u32>,
}

impl Layout {
    /// Appends a field that holds `width` bits, from bit `field.from` up. It is split where a word ends.
    pub(super) fn append(self, extent: &mut Extent, field: Field, mut width: u32) {
        loop {
            if extent.free_bits == 0 && width > 0 {
                (extent.words, extent.free_bits) = (extent.words + 1, LATER_BITS);
            }
            let bits = width.min(extent.free_bits);
            (width, extent.free_bits) = (width - bits, extent.free_bits - bits);
            // A field of no bits could otherwise be at bit 64, which is too far to shift.
            let (from, to) = (field.from + width, extent.free_bits % 64);
            self.push(extent, Field { from, bits, to, ..field });
            if width == 0 {
                return;
            }
        }
    }

    /// Appends the tail of a column of strings.
    pub(super) fn append_tail(self, extent: &mut Extent, column: Column) {
        (extent.words, extent.free_bits) = (extent.words + 1, 0);
        self.push(
            extent,
            Field { column, role: Field::TAIL, bits: STRING_BITS, ..Field::default() },
        );
    }

    fn push(self, extent: &mut Extent, field: Field) {
        self.fields.store(extent.fields, field);
        extent.fields += 1;
        self.starts.store(extent.words, extent.fields);
    }

    /// The field of the word at `cursor`, if that is in a string's tail. It must not be the first word.
    pub(super) fn tail(self, cursor: Cursor) -> Option<Field> {
        let field = self.fields.load(self.starts.load(cursor.word()));
        (field.role == Field::TAIL).then_some(field)
    }

    /// Word `number` of each row, which must not be a tail, and whether a field lost bits of a value.
    pub(super) fn pack<S: Shape>(self, rows: S::Items<u32>, number: u32) -> (S::Items<u64>, bool) {
        let (mut words, mut is_lossy) = (S::items(|_| 0), false);
        for index in strided(self.starts.load(number), self.starts.load(number + 1), 1) {
            let field = self.fields.load(index);
            let (values, lost_bits) = if field.role == Field::NULL_BIT {
                let valid = field.column.are_valid::<S>(rows);
                (S::items(|i| u64::from(u32::from(valid[i]) == field.column.nulls_first)), false)
            } else if field.column.bytes == 16 {
                field.values::<u128, S>(rows)
            } else {
                field.values::<u64, S>(rows)
            };
            words = S::items(|i| words[i] | values[i] << field.to);
            is_lossy |= lost_bits;
        }
        (words, is_lossy)
    }

    /// The word of each row at `cursor`, which must be past the first word.
    pub(super) fn words<S: Shape>(self, rows: S::Items<u32>, cursor: Cursor) -> S::Items<u64> {
        let Some(tail) = self.tail(cursor) else { return self.pack::<S>(rows, cursor.word()).0 };
        let [starts, ends] = tail.rests::<S>(rows, cursor);
        S::items(|i| tail.column.text_word(starts[i], ends[i]) ^ tail.flip())
    }

    /// The cursor that follows `cursor`, in a row that has `word` there.
    pub(super) fn after(self, cursor: Cursor, word: u64) -> Cursor {
        let continues = |tail: Field| (word ^ tail.flip()) & CONTINUES != 0;
        if cursor != Cursor::START && self.tail(cursor).is_some_and(continues) {
            return Cursor(cursor.0 + 1);
        }
        let next = cursor.word() + 1;
        match next < self.extent.load(0u32).words {
            true => Cursor(u64::from(next) << Cursor::STRING_BITS),
            false => Cursor::END,
        }
    }
}
