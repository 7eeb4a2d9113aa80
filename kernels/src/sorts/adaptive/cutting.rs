//! Cuts a bucket of any size into pieces that each fit a block.

use super::Params;
use super::workspace::{Column, List, NO_SEGMENT, Piece, Pieces};
use crate::collective::{BlockScan, Bounds};
use crate::data::{Span, Word};
use crate::simt::{Block, Shape, Shared, strided};

/// A bucket, and how to cut it.
#[derive(Clone, Copy)]
pub struct Cutting {
    pub column: Column,
    pub extent: Span,
    /// The length of each piece but the last.
    pub piece_len: u32,
    pub segment: u32,
    /// The rows that are counted together. A piece starts and ends with a whole group.
    pub group: u32,
}

impl Cutting {
    pub fn count(self) -> u32 {
        self.extent.len.div_ceil(self.piece_len)
    }

    /// Piece `number`, as yet with no rows.
    pub fn piece(self, number: u32) -> Piece {
        let rank = number * self.piece_len;
        let (len, target) =
            ((self.extent.len - rank).min(self.piece_len), self.extent.start + rank);
        Piece { len, target, segment: self.segment, ..Piece::default() }
    }

    /// Puts each piece at `place(its number)` in `pieces`, given the keys in each group of rows.
    /// One thread is told each group's ranks in the bucket. Starts and ends with a barrier.
    pub fn cut<S: Shape>(
        self,
        block: Block<S>,
        block_scan: BlockScan<S>,
        keys_in: impl Fn(u32) -> u32,
        (pieces, place): (Pieces, impl Fn(u32) -> u32),
        on_group: impl Fn(u32, core::ops::Range<u32>),
    ) {
        let (groups, mut done) = (self.column.rows.div_ceil(self.group), 0);
        let count = |group| if group < groups { keys_in(group) } else { 0 };
        let mut upcoming = count(block.thread());
        for first in strided(0, groups, S::THREADS) {
            let group = first + block.thread();
            let len = core::mem::replace(&mut upcoming, count(group + S::THREADS));
            block.sync();
            let sums = block_scan.exclusive_sum(block, len);
            let ranks = done + sums.before..done + sums.before + len;
            if len > 0 {
                self.list(self.column.skip(group * self.group), &ranks, pieces, &place);
                on_group(group, ranks);
            }
            done += sums.total;
        }
        block.sync();
    }

    /// Notes the pieces that start or end in the group at the top of `column`.
    fn list(
        self,
        column: Column,
        ranks: &core::ops::Range<u32>,
        pieces: Pieces,
        place: impl Fn(u32) -> u32,
    ) {
        for number in strided(ranks.start / self.piece_len, ranks.end.div_ceil(self.piece_len), 1) {
            let (start, piece) = (number * self.piece_len, self.piece(number));
            if start >= ranks.start {
                pieces
                    .list
                    .store(place(number), Piece { column, skip: start - ranks.start, ..piece });
            }
            if start + piece.len <= ranks.end {
                pieces.rows_after.store(place(number), column.rows.saturating_sub(self.group));
            }
        }
    }
}

/// Lists strays that will fill `extent` with one bare key. Includes a barrier.
pub fn list_fill<K: Word, S: Shape>(
    block: Block<S>,
    params: &Params,
    round: u32,
    extent: Span,
    ordinal: K,
    mailbox: Shared<u32>,
) {
    let (work, column, piece_len) = (&params.work, Column::default(), params.stray_len);
    let cutting = Cutting { column, extent, piece_len, segment: NO_SEGMENT, group: 1 };
    let [first] = block.reserve(mailbox, work.lengths(round), [(List::Strays, cutting.count())]);
    for number in block.cover(cutting.count()) {
        work.strays.list.store(first + number, cutting.piece(number));
        work.strays.rows_after.store(first + number, 0);
        work.stray_bounds.cast().store(first + number, Bounds::of(ordinal));
    }
}
