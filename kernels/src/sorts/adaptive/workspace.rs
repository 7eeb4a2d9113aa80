//! The lists and tables through which the steps talk, and how large they can get.

use super::presorted::Direction;
use crate::collective::Bounds;
use crate::data::Span;
use crate::simt::{Global, Plain};
use crate::sorts::linear::Linear;

/// Consecutive keys that are split by one map.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Segment {
    pub(super) span: Span,
    /// The number of buckets. Zero if there is nothing to split.
    pub(super) ways: u32,
    /// Where its table starts. That has a row for each tile: the slot at which each bucket's run
    /// starts, and then the tile's length.
    pub(super) table: u32,
    /// Where its buckets and its cuts start in their lists.
    pub(super) first_bucket: u32,
    /// One if keys find their bucket by a search of the cuts, zero if by `linear` over `bounds`.
    pub(super) searches: u32,
    /// One if its buckets are split again, zero if they are finished.
    pub(super) is_top: u32,
    /// If so, where its part of [`Workspace::top_sums`] starts.
    pub(super) sums: u32,
    /// And where its buckets' pieces start in their list.
    pub(super) first_piece: u32,
    pub(super) linear: Linear,
    pub(super) bounds: Bounds<u128>,
}

impl Segment {
    /// The same, for a caller that knows it to be no top segment and lets the compiler know too.
    pub(super) fn last(self) -> Self {
        Self { is_top: 0, ..self }
    }
}

/// A bucket: one column of a table. Each entry locates a run in its row's tile.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Column {
    /// The first row's entry.
    pub(super) entry: u32,
    pub(super) rows: u32,
    /// Where the first row's tile starts.
    pub(super) start: u32,
    /// Entries in a row, and [`ONE_ORDINAL`].
    pub(super) stride: u16,
    /// Keys in a tile.
    pub(super) tile: u16,
}

/// Marks a listed bucket whose cuts admit one ordinal alone: its own cut.
pub(super) const ONE_ORDINAL: u16 = 1 << 15;

/// As much of a bucket as one block can take.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Piece {
    /// The bucket, from a row at or before the piece's first key. It has no rows if the piece is
    /// copies of one known key.
    pub(super) column: Column,
    /// Keys in those rows that belong to earlier pieces.
    pub(super) skip: u32,
    pub(super) len: u32,
    /// Where its keys go.
    pub(super) target: u32,
    /// The segment that they are part of there, or [`NO_SEGMENT`].
    pub(super) segment: u32,
}

/// A list of pieces.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pieces {
    /// The pieces.
    pub list: Global<Piece>,
    /// The rows of each one's column that come after its last key. Another thread finds these.
    pub rows_after: Global<u32>,
}

impl Pieces {
    /// Reads a piece, with its column cut to the rows that it needs.
    pub(super) fn load(self, number: u32) -> Piece {
        let (mut piece, rows_after) = (self.list.load(number), self.rows_after.load(number));
        piece.column.rows = piece.column.rows.saturating_sub(rows_after);
        piece
    }
}

pub(super) const NO_SEGMENT: u32 = u32::MAX;

/// A bucket that was too large to finish. It becomes a segment of the next round.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Leftover {
    pub(super) start: u32,
    pub(super) len: u32,
    /// Where its pieces start in the list of strays.
    pub(super) first_stray: u32,
}

// SAFETY: integers, laid out without gaps, as the sizes below confirm.
unsafe impl Plain for Segment {}
// SAFETY: as above.
unsafe impl Plain for Column {}
// SAFETY: as above.
unsafe impl Plain for Piece {}
// SAFETY: as above.
unsafe impl Plain for Leftover {}
const _: () = assert!(size_of::<Segment>() == 80 && size_of::<Column>() == 16);
const _: () = assert!(size_of::<Piece>() == 32 && size_of::<Leftover>() == 12);

/// What one split leaves behind.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level {
    /// For each bucket of a searching map but its last, the greatest ordinal that it takes.
    pub cuts: Global,
    /// The segments' tables.
    pub table: Global<u16>,
}

/// Everything in scratch but the spare copy of the data.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Workspace {
    /// [`CONTROL_WORDS`] zeros.
    pub control: Global<u32>,
    /// The segment of each span.
    pub first_segments: Global<Segment>,
    /// If the spans are listed: the number of each tile's span, and where in it the tile starts.
    pub tiles: Global<[u32; 2]>,
    /// The first of two splits.
    pub top: Level,
    /// For each of its buckets, the number of its span. Zero at first, as it is read ahead of need.
    pub top_owners: Global<u32>,
    /// For each of its buckets, where it will start in its span. Zero at first.
    pub top_starts: Global<u32>,
    /// For each [`GROUP`] of rows in its tables, the keys in each bucket. Zero at first.
    pub top_sums: Global<u32>,
    /// The pieces of the top buckets, with gaps. Zero at first.
    pub pieces: Pieces,
    /// The segment of each top bucket, and in later rounds that of each leftover.
    pub segments: Global<Segment>,
    /// The split before a finish.
    pub last: Level,
    /// The buckets to finish.
    pub buckets: Global<Column>,
    /// The buckets that were too large.
    pub leftovers: Global<Leftover>,
    /// The pieces that no finish has written home.
    pub strays: Pieces,
    /// The bounds of each stray's ordinals.
    pub stray_bounds: Global,
}

/// Rows of the top table that are counted together, so that planning reads less.
pub const GROUP: u32 = 16;

/// The lists that a round appends to.
#[derive(Clone, Copy)]
pub(super) enum List {
    Buckets,
    Table,
    TopBuckets,
    TopTable,
    TopSums,
    Pieces,
    Tiles,
    Leftovers,
    Strays,
}

impl From<List> for u32 {
    fn from(list: List) -> Self {
        list as u32
    }
}

const LISTS: u32 = List::Strays as u32 + 1;

/// Every other round divides the range of each segment in at least this many ways.
pub const SURE_WAYS: u32 = 8;

/// So a 128-bit range is used up well within this many rounds.
const MAX_ROUNDS: u32 = 128;

/// The flags and the barrier have a cache line to themselves, away from the busy counters.
const HEADER: u32 = 32;

/// The length of [`Workspace::control`].
pub const CONTROL_WORDS: u32 = HEADER + MAX_ROUNDS * LISTS;

impl Workspace {
    /// Not zero once two neighbours of the input were seen to go against `direction`.
    pub(super) fn breaks(&self, direction: Direction) -> Global<u32> {
        self.control.skip(direction as u32)
    }

    pub(super) fn barrier_arrivals(&self) -> Global<u32> {
        self.control.skip(2u32)
    }

    /// The lengths of a round's lists.
    pub(super) fn lengths(&self, round: u32) -> Global<u32> {
        debug_assert!(round < MAX_ROUNDS);
        self.control.skip(HEADER + round * LISTS)
    }

    pub(super) fn length(&self, round: u32, list: List) -> Global<u32> {
        self.lengths(round).skip(list as u32)
    }
}
