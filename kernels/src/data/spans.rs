//! The stretches of the input that are sorted, each on its own: one, rows, or a list.

use crate::simt::{Global, Plain, Shape};

/// Consecutive positions.
#[derive(Clone, Copy, Default)]
#[repr(C, align(8))]
pub struct Span {
    /// The first.
    pub start: u32,
    /// How many there are.
    pub len: u32,
}

// SAFETY: two integers.
unsafe impl Plain for Span {}

/// Spans of one width, at equal distances.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Rows {
    /// How many there are.
    pub count: u32,
    /// The length of each.
    pub width: u32,
    /// From the start of one to that of the next.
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
    /// The spans, unless they are listed. If they are, this bounds their count and their width.
    pub rows: Rows,
    /// The list, or null.
    pub list: Global<Span>,
    /// Where this launch's part of the list starts, and then where it ends.
    pub part: Global<u32>,
}

/// Positions are 32-bit, with room to step past the end.
pub const MAX_LEN: u64 = 1 << 31;

impl From<Rows> for Spans {
    fn from(rows: Rows) -> Self {
        Self { rows, list: Global::NULL, part: Global::NULL }
    }
}

impl Spans {
    /// Whether these are not rows.
    pub fn are_listed(&self) -> bool {
        !self.list.is_null()
    }

    /// The same spans, with their true count and with a list that starts at the first.
    pub fn resolve(mut self) -> Self {
        if self.are_listed() {
            let (start, end) = (self.part.load(0u32), self.part.load(1u32));
            (self.list, self.rows.count) = (self.list.skip(start), end - start);
        }
        self
    }

    /// One of the [resolved](Self::resolve) spans, as far as it is within the first `len` keys.
    pub fn get(&self, number: u32, len: u32) -> Span {
        if self.are_listed() {
            return self.list.load(number);
        }
        self.row(number, len)
    }

    /// For each item, `visit(item, its span)`, given the span's `number`. Numbers past the count
    /// have empty spans.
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
            true => S::items(|i| visit(i, self.list.load(number(i).min(last)))),
            false => S::items(|i| visit(i, self.row(number(i), len))),
        }
    }

    fn row(&self, number: u32, len: u32) -> Span {
        let start = number.wrapping_mul(self.rows.stride);
        Span { start, len: len.saturating_sub(start).min(self.rows.width) }
    }
}
