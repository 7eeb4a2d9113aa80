//! The lists and tables through which the steps talk, and how large they can get.

use super::presorted::Direction;
use crate::collective::{Bounds, MAX_WAYS};
use crate::linear::Linear;
use crate::simt::{Global, Plain};

/// Consecutive keys that are split by one map.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Segment {
    pub(super) start: u32,
    /// The number of buckets. Zero if there is nothing to split.
    pub(super) ways: u32,
    /// Where its table starts. That has a row for each tile: the slot at which each bucket's run
    /// starts, and then the tile's length.
    pub(super) table: u32,
    /// Where its buckets and its cuts start in their lists.
    pub(super) first_bucket: u32,
    /// One if keys find their bucket by a search of the cuts, zero if by `linear` over `bounds`.
    pub(super) searches: u64,
    pub(super) linear: Linear,
    pub(super) bounds: Bounds<u128>,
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
const _: () = assert!(size_of::<Segment>() == 64 && size_of::<Column>() == 16);
const _: () = assert!(size_of::<Piece>() == 32 && size_of::<Leftover>() == 12);

/// What one split leaves behind.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level {
    /// The segments, with their maps.
    pub segments: Global<Segment>,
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
    /// The first of two splits.
    pub top: Level,
    /// For each [`GROUP`] of rows in its table, the keys in each bucket. Zero at first.
    pub top_sums: Global<u32>,
    /// The split before a finish.
    pub last: Level,
    /// The pieces of the top buckets.
    pub pieces: Pieces,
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
    Pieces,
    Buckets,
    Table,
    Leftovers,
    Strays,
}

const LISTS: u32 = 5;

/// Every other round divides the range of each segment in at least this many ways.
pub const SURE_WAYS: u32 = 8;

/// So a 128-bit range is used up well within this many rounds.
const MAX_ROUNDS: u32 = 128;

/// The flags and the barrier have a cache line to themselves, away from the busy counters.
const HEADER: u32 = 32;

/// The length of [`Workspace::control`].
pub const CONTROL_WORDS: u32 = HEADER + MAX_WAYS + MAX_ROUNDS * LISTS;

impl Workspace {
    /// Not zero once two neighbours of the input were seen to go against `direction`.
    pub(super) fn breaks(&self, direction: Direction) -> Global<u32> {
        self.control.skip(direction as u32)
    }

    pub(super) fn barrier_arrivals(&self) -> Global<u32> {
        self.control.skip(2u32)
    }

    /// Where each top bucket will start.
    pub(super) fn top_starts(&self) -> Global<u32> {
        self.control.skip(HEADER)
    }

    /// The length of a list.
    pub(super) fn length(&self, round: u32, list: List) -> Global<u32> {
        debug_assert!(round < MAX_ROUNDS);
        self.control.skip(HEADER + MAX_WAYS + round * LISTS + list as u32)
    }
}

/// How many buckets to make.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Limits {
    /// The most keys that a block can finish.
    pub capacity: u32,
    /// The most buckets in a segment: from [`SURE_WAYS`] to [`MAX_WAYS`].
    pub max_ways: u32,
    /// The least number of buckets to make of the whole input.
    pub top_ways: u32,
}

/// How many buckets a segment should get, by the kind of its map.
#[derive(Clone, Copy)]
pub struct Ways {
    /// If its keys are spread evenly.
    pub even: u32,
    /// If they are not, before heavy keys get buckets of their own.
    pub uneven: u32,
    /// The most, with those.
    pub most: u32,
}

impl Limits {
    /// The mean size to aim for where keys are spread evenly. The room to spare absorbs chance, and
    /// slopes too gentle for a sample to show.
    pub fn even_bucket(self) -> u32 {
        self.capacity * 7 / 8
    }

    /// The mean size to aim for otherwise. Cuts from a sample make sizes vary by about a fifth.
    pub fn uneven_bucket(self) -> u32 {
        self.capacity * 5 / 8
    }

    /// The ways for the first of two splits.
    pub fn top(self) -> Ways {
        self.ways(self.top_ways, self.top_ways)
    }

    /// The ways that let `len` keys be finished, and no fewer than `least`.
    pub fn to_finish(self, len: u32, least: u32) -> Ways {
        if len <= self.capacity && least <= 1 {
            return Ways { even: 1, uneven: 1, most: 1 };
        }
        let ways = |bucket| len.div_ceil(bucket).max(least);
        self.ways(ways(self.even_bucket()), ways(self.uneven_bucket()))
    }

    fn ways(self, even: u32, uneven: u32) -> Ways {
        let capped = |ways: u32| ways.min(self.max_ways);
        Ways { even: capped(even), uneven: capped(uneven), most: capped(2 * uneven) }
    }

    /// The most buckets in any round of a sort of `len` keys.
    pub fn most_buckets(self, len: u32) -> u32 {
        let first_round = 2 * (len / self.uneven_bucket() + 2 * self.top_ways);
        // A leftover exceeds the capacity, and gets at most this many buckets for each time it does.
        first_round.max(SURE_WAYS * len.div_ceil(self.capacity))
    }
}
