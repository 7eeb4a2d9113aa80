//! Spans: the ranges of the input that are sorted independently. A span is a row, a segment or the
//! whole input.

use crate::data::Integers;
use crate::simt::{Global, Plain, Shape};

/// Consecutive positions.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Span {
    /// The first position.
    pub start: u32,
    /// The number of positions.
    pub len: u32,
}

// SAFETY: two integers.
unsafe impl Plain for Span {}

/// Spans of one width, at equal distances.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Rows {
    /// The number of rows.
    pub count: u32,
    /// The length of each row.
    pub width: u32,
    /// The distance from the start of one row to the start of the next.
    pub stride: u32,
}

impl Rows {
    /// Rows with no gaps between them.
    pub fn dense(count: u32, width: u32) -> Self {
        Self { count, width, stride: width }
    }
}

/// The spans that one launch takes. They all end within [`MAX_LEN`] keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Spans {
    /// The spans, if they are rows. For listed segments, upper bounds on their count and width.
    pub rows: Rows,
    /// The numbers of the segments to sort, or null for rows.
    pub list: Global<u32>,
    /// Two words: where this launch's part of the list starts, and where it ends.
    pub part: Global<u32>,
    /// The caller's offsets, which have been checked. Segment `i` runs from offset `i` to the next.
    pub offsets: Integers,
}

/// The most keys that spans can cover. Positions have 32 bits, and loops may step past the end.
pub const MAX_LEN: u64 = 1 << 31;

impl From<Rows> for Spans {
    fn from(rows: Rows) -> Self {
        Self { rows, list: Global::NULL, part: Global::NULL, offsets: Integers::NONE }
    }
}

impl Spans {
    /// Whether these are listed segments, and not rows.
    pub fn are_listed(&self) -> bool {
        !self.list.is_null()
    }

    /// Reads which part of the list is this launch's, so that the count is exact and spans are numbered
    /// from zero.
    pub fn resolve(mut self) -> Self {
        if self.are_listed() {
            let (start, end) = (self.part.load(0u32), self.part.load(1u32));
            (self.list, self.rows.count) = (self.list.skip(start), end - start);
        }
        self
    }

    /// One of the [resolved](Self::resolve) spans, cut off after the first `len` keys of the input.
    pub fn get(&self, number: u32, len: u32) -> Span {
        if self.are_listed() {
            return self.segment(self.list.load(number), len);
        }
        self.row(number, len)
    }

    /// Returns `visit(item, span)` for each item, where the span is the one with `number(item)`. A
    /// number past the count gives an empty span.
    pub fn map<S: Shape, T: Copy>(
        &self,
        len: u32,
        number: impl Fn(u32) -> u32,
        visit: impl Fn(u32, Span) -> T,
    ) -> S::Items<T> {
        let last = self.rows.count - 1;
        let visit = |i, span: Span| {
            visit(i, Span { len: if number(i) > last { 0 } else { span.len }, ..span })
        };
        match self.are_listed() {
            true => {
                let segments = S::items(|i| self.list.load(number(i).min(last)));
                S::items(|i| visit(i, self.segment(segments[i], len)))
            }
            false => S::items(|i| visit(i, self.row(number(i), len))),
        }
    }

    fn segment(&self, segment: u32, len: u32) -> Span {
        // Offsets are at most `MAX_LEN`, so the low word of a wide one is enough.
        let words = 1 + u32::from(self.offsets.wide);
        let offset = self.offsets.array.cast::<u32>().skip(u64::from(segment) * u64::from(words));
        let (start, end) = (offset.load(0u32), offset.load(words));
        Span { start, len: end.min(len) - start }
    }

    fn row(&self, number: u32, len: u32) -> Span {
        let start = number.wrapping_mul(self.rows.stride);
        Span { start, len: len.saturating_sub(start).min(self.rows.width) }
    }
}
