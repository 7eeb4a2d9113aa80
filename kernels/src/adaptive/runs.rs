//! Finds the keys of a bucket, which lie in a run in each tile of its segment.

use super::workspace::{Column, Piece, Segment};
use crate::collective::{Reducer, Tile};
use crate::shape::Shape;
use crate::simt::{Arena, Block, Global, Shared, strided, warp};

/// The table entry of the run in `slots` of its tile.
pub fn entry(slots: core::ops::Range<u32>) -> u32 {
    slots.end << 16 | slots.start
}

impl Column {
    pub(super) fn of(segment: &Segment, bucket: u32, rows: u32, tile: u32) -> Self {
        let (entry, start) = (segment.table + bucket, segment.start);
        Self { entry, rows, start, ways: segment.ways as u16, tile: tile as u16 }
    }

    fn skip(self, rows: u32) -> Self {
        Self {
            entry: self.entry + rows * u32::from(self.ways),
            rows: self.rows - rows,
            start: self.start + rows * u32::from(self.tile),
            ..self
        }
    }

    /// The first slot and the length of the run in `row`. Rows past the end have empty runs.
    fn run(self, table: Global<u32>, row: u32) -> (u32, u32) {
        let entry = if row < self.rows { table.load(self.skip(row).entry) } else { 0 };
        (entry & 0xffff, (entry >> 16) - (entry & 0xffff))
    }
}

/// A bucket's place in the output.
#[derive(Clone, Copy)]
pub struct Extent {
    pub start: u32,
    pub len: u32,
}

/// Turns up to a tile's worth of runs into an index for each item.
#[derive(Clone, Copy)]
pub struct Gatherer<S> {
    /// For each row of 32 positions: in the low half a bit for each later position at which a run
    /// starts, and in the high half the number of the run that holds its first position.
    rows: Shared<u64>,
    /// For each run that is not empty, what to add to a position to get its index.
    offsets: Shared<u32>,
    reducer: Reducer<S>,
}

impl<S: Shape> Gatherer<S> {
    /// `offsets` is borrowed room for a tile of words.
    pub fn carve(arena: &mut Arena, offsets: Shared<u32>, reducer: Reducer<S>) -> Self {
        Self { rows: arena.take(S::TILE / 32), offsets, reducer }
    }

    /// Reads piece `number` of `list`, and locates its keys. Ends with a barrier, unless the piece
    /// has no rows.
    pub fn locate_piece(
        self,
        block: Block<S>,
        table: Global<u32>,
        list: Global<Piece>,
        number: u32,
    ) -> Piece {
        // A list has one spare place, so that both loads can be in flight at once.
        let (piece, next) = (list.load(number), list.skip(number + 1).cast::<Column>().load(0u32));
        let unneeded = if piece.rest > 0 { next.rows.saturating_sub(1) } else { 0 };
        let column = Column { rows: piece.column.rows - unneeded, ..piece.column };
        self.locate(block, table, column, piece.skip.into());
        piece
    }

    /// Locates the first tile's worth of keys in `column` after `skip`. Ends with a barrier.
    pub fn locate(self, block: Block<S>, table: Global<u32>, column: Column, skip: u32) -> Extent {
        // One scan sums three fields: lengths, first slots, and runs that are not empty.
        const FIELD: u32 = 26;
        const { assert!(S::TILE < 1 << 16) };
        let fields =
            |sum: u64| [0, 1, 2].map(|field| (sum >> (field * FIELD)) as u32 % (1 << FIELD));

        block.cover(S::TILE / 32).for_each(|row| self.rows.store(row, 0));
        let (mut extent, mut runs) = (Extent { start: column.start, len: 0 }, 0);
        for first in strided(0, column.rows, S::THREADS) {
            let row = first + block.thread();
            let (mut slot, mut len) = column.run(table, row);
            if row == 0 {
                (slot, len) = (slot + skip, len - skip);
            }
            let mine = (u64::from(len > 0) << FIELD | u64::from(slot)) << FIELD | u64::from(len);
            let sums = self.reducer.scan(block, mine);
            let [keys_before, _, runs_before] = fields(sums.before);
            let position = extent.len + keys_before;
            if len > 0 && position < S::TILE {
                self.note(runs + runs_before, position, len, column.skip(row).start + slot);
            }
            // The slots before a run hold its tile's keys of earlier buckets, so their sum over
            // all tiles is where the bucket starts.
            let [keys, slots, new_runs] = fields(sums.total);
            (extent, runs) =
                (Extent { start: extent.start + slots, len: extent.len + keys }, runs + new_runs);
            block.sync();
        }
        extent
    }

    fn note(self, run: u32, position: u32, len: u32, index: u32) {
        let halves = self.rows.cast::<u32>();
        self.offsets.store(run, index.wrapping_sub(position));
        halves.counter(2 * (position / 32)).fetch_add(1 << (position % 32) & !1);
        for row in strided(position.div_ceil(32), (position + len).min(S::TILE).div_ceil(32), 1) {
            halves.store(2 * row + 1, run);
        }
    }

    /// The index of each item of the keys last located. Unused items repeat the first.
    pub fn indices(self, tile: Tile<S>) -> S::Items<u32> {
        let (rows, up_to_lane) =
            (self.rows.skip(tile.block.warp() * S::ITEMS), warp::lower_lanes() << 1 | 1);
        let indices = tile.map(|i| {
            let row = rows.load(i);
            let run = (row >> 32) as u32 + (row as u32 & up_to_lane).count_ones();
            self.offsets.load(run).wrapping_add(tile.position(i))
        });
        let first = self.offsets.load(0);
        tile.pad(indices, |_| first)
    }
}

/// Rows that a thread reads at once while a bucket is cut up.
const BATCH: usize = 8;

/// How to cut a bucket into pieces.
#[derive(Clone, Copy)]
pub struct Cutting {
    pub column: Column,
    pub extent: Extent,
    /// The length of each piece but the last.
    pub piece_len: u32,
    pub segment: u32,
    /// Where the pieces go.
    pub pieces: Global<Piece>,
}

impl Cutting {
    /// The piece that starts `rank` keys into the bucket, as yet with no rows.
    pub fn piece(self, rank: u32) -> Piece {
        let len = (self.extent.len - rank).min(self.piece_len);
        let (rest, target) = (self.extent.len - rank - len, self.extent.start + rank);
        Piece { len: len as u16, rest, target, segment: self.segment, ..Piece::default() }
    }

    /// Lists the pieces. One thread is told each run's ranks in the bucket and its first key's
    /// index, by `on_run`. Starts and ends with a barrier.
    pub fn cut<S: Shape>(
        self,
        block: Block<S>,
        reducer: Reducer<S>,
        table: Global<u32>,
        on_run: impl Fn(core::ops::Range<u32>, u32),
    ) {
        let mut done = 0;
        for first in strided(0, self.column.rows, S::THREADS * BATCH as u32) {
            let first = first + block.thread() * BATCH as u32;
            let runs: [_; BATCH] =
                core::array::from_fn(|j| self.column.run(table, first + j as u32));
            block.sync();
            let sums = reducer.scan(block, runs.iter().map(|&(_, len)| len).sum::<u32>());
            let mut rank = done + sums.before;
            let mut number = rank.div_ceil(self.piece_len);
            // Reading the entries again, now from the cache, keeps this loop rolled.
            for row in strided(first, self.column.rows.min(first + BATCH as u32), 1) {
                let ((slot, len), column) = (self.column.run(table, row), self.column.skip(row));
                while number * self.piece_len < rank + len {
                    let start = number * self.piece_len;
                    self.pieces.store(
                        number,
                        Piece { column, skip: (start - rank) as u16, ..self.piece(start) },
                    );
                    number += 1;
                }
                on_run(rank..rank + len, column.start + slot);
                rank += len;
            }
            done += sums.total;
        }
        block.sync();
    }
}
