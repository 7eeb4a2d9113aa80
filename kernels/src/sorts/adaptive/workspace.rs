//! The lists and tables in scratch through which the kernels pass work on.
//! [`capacities`](super::capacities) says how long each can get.

use crate::collective::{Bounds, PhaseCounters};
use crate::data::Span;
use crate::simt::{Global, Plain};
use crate::sorts::linear::Linear;

/// Consecutive keys that one split divides into buckets: a span, a top-level bucket or an oversized
/// bucket.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Region {
    pub(super) span: Span,
    /// The number of buckets. It is zero if there is nothing to split.
    pub(super) buckets: u32,
    /// Where its run table starts. That has a row for each tile: the slot at which each bucket's
    /// run starts, and then the tile's length.
    pub(super) table: u32,
    /// Where its buckets and its splitters start in their lists.
    pub(super) first_bucket: u32,
    /// One if keys find their bucket by searching splitters, zero if by `linear` over `bounds`.
    pub(super) has_splitters: u32,
    /// One if its buckets are split again, zero if they go to the block sort.
    pub(super) is_top: u32,
    /// For the region of a span, one if its sample mostly ascends.
    pub(super) is_nearly_ascending: u32,
    /// For a top-level region, where its part of [`Workspace::top_sums`] starts.
    pub(super) sums: u32,
    /// For a top-level region, where its buckets' pieces start in their list.
    pub(super) first_piece: u32,
    pub(super) linear: Linear,
    pub(super) bounds: Bounds<u128>,
}

impl Region {
    /// Tells the compiler that this is no top-level region, so that it drops the code for those.
    pub(super) fn not_top(self) -> Self {
        Self { is_top: 0, ..self }
    }
}

/// A bucket, as one column of a run table. Each row locates the bucket's run in one tile.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Bucket {
    /// The index of the first row's entry in the table.
    pub(super) entry: u32,
    pub(super) rows: u32,
    /// Where the first row's tile starts.
    pub(super) start: u32,
    /// The entries in a row, with the flag [`EQUALITY`].
    pub(super) stride: u16,
    /// The keys in a tile.
    pub(super) tile: u16,
}

/// Marks a listed bucket as an equality bucket: every key in it equals its splitter.
pub(super) const EQUALITY: u16 = 1 << 15;

impl Bucket {
    /// Bucket `number` of a region that is split in tiles of `tile` keys.
    pub(super) fn of(region: &Region, number: u32, tile: u32) -> Self {
        let (entry, Span { start, len }) = (region.table + number, region.span);
        let rows = len.div_ceil(tile);
        Self { entry, rows, start, stride: region.buckets as u16 + 1, tile: tile as u16 }
    }

    /// The bucket without its first `rows` runs.
    pub(super) fn skip(self, rows: u32) -> Self {
        Self {
            entry: self.entry + rows * u32::from(self.stride),
            rows: self.rows - rows,
            start: self.start + rows * u32::from(self.tile),
            ..self
        }
    }

    /// The first slot and the length of the run in `row`. Rows past the end have empty runs.
    pub(super) fn run(self, table: Global<u16>, row: u32) -> (u32, u32) {
        if row < self.rows { self.run_in_range(table, row) } else { (0, 0) }
    }

    /// The same with no branch, for a row that exists.
    pub(super) fn run_in_range(self, table: Global<u16>, row: u32) -> (u32, u32) {
        let [start, end] =
            [0u32, 1].map(|next| u32::from(table.skip(self.skip(row).entry).load(next)));
        (start, end - start)
    }
}

/// Up to a tile's worth of a bucket: as much as one block can take.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Piece {
    /// The bucket, from a row at or before the piece's first key. It has no rows if the piece is to
    /// be filled with one known key.
    pub(super) bucket: Bucket,
    /// How many keys in those rows belong to earlier pieces.
    pub(super) skip: u32,
    pub(super) len: u32,
    /// Where its keys go.
    pub(super) target: u32,
    /// The region that they are part of there, or [`NO_REGION`].
    pub(super) region: u32,
}

/// The region of a piece whose keys are all equal, and so need no further split.
pub(super) const NO_REGION: u32 = u32::MAX;

/// A list of pieces.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Pieces {
    /// The pieces.
    pub list: Global<Piece>,
    /// For each piece, how many rows of its bucket come after its last key. These are a separate
    /// array because the thread that finds a piece's end is not the one that finds its start.
    pub rows_after: Global<u32>,
}

impl Pieces {
    /// Reads a piece, with its bucket cut down to the rows that it needs.
    pub(super) fn load(self, number: u32) -> Piece {
        let (mut piece, rows_after) = (self.list.load(number), self.rows_after.load(number));
        piece.bucket.rows = piece.bucket.rows.saturating_sub(rows_after);
        piece
    }
}

/// A bucket that was too large for a block. It becomes a region of the next round.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Oversized {
    pub(super) start: u32,
    pub(super) len: u32,
    /// Where its pieces start in [`Workspace::copies`].
    pub(super) first_copy: u32,
}

// SAFETY: integers, laid out without gaps, as the sizes below confirm.
unsafe impl Plain for Region {}
// SAFETY: as above.
unsafe impl Plain for Bucket {}
// SAFETY: as above.
unsafe impl Plain for Piece {}
// SAFETY: as above.
unsafe impl Plain for Oversized {}
const _: () = assert!(size_of::<Region>() == 80 && size_of::<Bucket>() == 16);
const _: () = assert!(size_of::<Piece>() == 32 && size_of::<Oversized>() == 12);

/// What the splits of one level write, besides the keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Level {
    /// For each bucket but a region's last, the greatest ordinal that it takes.
    pub splitters: Global,
    /// The regions' run tables.
    pub table: Global<u16>,
}

/// Everything in scratch but the alternate buffer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Workspace {
    /// [`CONTROL_WORDS`] zeros.
    pub control: Global<u32>,
    /// In a sort of one launch, the ordinals of its sample, and then the same in ascending order.
    pub sample: Global,
    /// The region of each span.
    pub span_regions: Global<Region>,
    /// If the spans are listed: the number of each tile's span, and where in it the tile starts.
    pub tiles: Global<[u32; 2]>,
    /// The first of two splits.
    pub top: Level,
    /// For each top-level bucket, the number of its span. It is zeroed, because a block reads its
    /// entry before it knows whether there is such a bucket.
    pub top_owners: Global<u32>,
    /// For each top-level bucket, where it will start in its span. It is zeroed.
    pub top_starts: Global<u32>,
    /// For each [`GROUP`] of rows in the top-level tables, the keys in each bucket. It is zeroed.
    pub top_sums: Global<u32>,
    /// The pieces of the top-level buckets. The list has gaps, and is zeroed.
    pub pieces: Pieces,
    /// The region of each top-level bucket, and in later rounds that of each oversized bucket.
    pub regions: Global<Region>,
    /// The split that comes before the block sort.
    pub last: Level,
    /// The buckets for the block sort.
    pub buckets: Global<Bucket>,
    /// The buckets that were too large for it.
    pub oversized: Global<Oversized>,
    /// The pieces to copy back to the primary buffer: those of oversized buckets, and those of
    /// large equality buckets.
    pub copies: Pieces,
    /// The least and the greatest ordinal of each such piece.
    pub copy_bounds: Global,
}

/// This many rows of a top-level table are summed together, so that planning reads less.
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
    Oversized,
    Copies,
}

impl From<List> for u32 {
    fn from(list: List) -> Self {
        list as u32
    }
}

const LISTS: u32 = List::Copies as u32 + 1;

/// Every other round divides each region's key range by at least eight. So even a 128-bit range is
/// used up well within this many rounds.
const MAX_ROUNDS: u32 = 128;

/// A round has four phases: copy back, sample, split and finish. Round 0 copies nothing back, but
/// may take three phases to sample.
const MAX_PHASES: u32 = 4 * MAX_ROUNDS + 1;

/// The survey's flags get a cache line of their own, away from the busy counters.
const HEADER: u32 = 32;

/// The length of [`Workspace::control`].
pub const CONTROL_WORDS: u32 = HEADER + 2 * MAX_PHASES + MAX_ROUNDS * LISTS;

impl Workspace {
    /// A word for each [`Flag`](super::survey::Flag).
    pub(super) fn flags(&self) -> Global<u32> {
        self.control
    }

    pub(super) fn phase_counters(&self) -> PhaseCounters {
        let tickets = self.control.skip(HEADER);
        PhaseCounters { tickets, finished: tickets.skip(MAX_PHASES) }
    }

    /// The lengths of a round's lists.
    pub(super) fn lengths(&self, round: u32) -> Global<u32> {
        debug_assert!(round < MAX_ROUNDS);
        self.control.skip(HEADER + 2 * MAX_PHASES + round * LISTS)
    }

    /// The length of a list to which no block is still appending.
    pub(super) fn length(&self, round: u32, list: List) -> u32 {
        self.lengths(round).load(list as u32)
    }
}
