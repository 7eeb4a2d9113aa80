//! Divides a bucket of any size into pieces that each fit a block.

use core::ops::Range;

use super::params::Params;
use super::workspace::{Bucket, List, NO_REGION, Piece, Pieces};
use crate::collective::{BlockScan, Bounds};
use crate::data::{Span, Word};
use crate::simt::{Block, Shape, Shared, strided};

/// A bucket, and how to divide it.
#[derive(Clone, Copy)]
pub struct Division {
    pub bucket: Bucket,
    /// The bucket's place in the output.
    pub extent: Span,
    /// The length of each piece but the last.
    pub piece_len: u32,
    /// The region that the pieces will form.
    pub region: u32,
    /// How many rows are counted together. A piece reads whole groups of rows.
    pub group: u32,
}

impl Division {
    /// The number of pieces.
    pub fn count(self) -> u32 {
        self.extent.len.div_ceil(self.piece_len)
    }

    /// Piece `number`, without the rows that it comes from.
    fn piece(self, number: u32) -> Piece {
        let rank = number * self.piece_len;
        let (len, target) =
            ((self.extent.len - rank).min(self.piece_len), self.extent.start + rank);
        Piece { len, target, region: self.region, ..Piece::default() }
    }

    /// Stores each piece at `place(its number)` in `pieces`. `keys_in` gives the bucket's keys in a
    /// group of rows, and one thread calls `on_group` with the ranks that those have in the bucket.
    /// All threads make those calls together, some with no ranks.
    /// Starts and ends with a barrier.
    pub fn list<S: Shape>(
        self,
        block: Block<S>,
        block_scan: BlockScan<S>,
        keys_in: impl Fn(u32) -> u32,
        (pieces, place): (Pieces, impl Fn(u32) -> u32),
        on_group: impl Fn(u32, Range<u32>),
    ) {
        let (groups, mut done) = (self.bucket.rows.div_ceil(self.group), 0);
        let count = |group| if group < groups { keys_in(group) } else { 0 };
        let mut upcoming = count(block.thread());
        for first in strided(0, groups, S::THREADS) {
            let group = first + block.thread();
            let len = core::mem::replace(&mut upcoming, count(group + S::THREADS));
            block.sync();
            let sums = block_scan.exclusive_sum(block, len);
            let ranks = done + sums.before..done + sums.before + len;
            if len > 0 {
                self.list_group(self.bucket.skip(group * self.group), &ranks, pieces, &place);
            }
            on_group(group, ranks);
            done += sums.total;
        }
        block.sync();
    }

    /// Records the pieces that start or end in the first group of rows of `bucket`.
    fn list_group(
        self,
        bucket: Bucket,
        ranks: &Range<u32>,
        pieces: Pieces,
        place: impl Fn(u32) -> u32,
    ) {
        for number in strided(ranks.start / self.piece_len, ranks.end.div_ceil(self.piece_len), 1) {
            let (start, piece) = (number * self.piece_len, self.piece(number));
            if start >= ranks.start {
                let piece = Piece { bucket, skip: start - ranks.start, ..piece };
                pieces.list.store(place(number), piece);
            }
            if start + piece.len <= ranks.end {
                pieces.rows_after.store(place(number), bucket.rows.saturating_sub(self.group));
            }
        }
    }
}

/// For a keys-only sort, lists pieces that will fill `extent` with one key. Includes a barrier.
pub fn list_fill<K: Word, S: Shape>(
    block: Block<S>,
    params: &Params,
    round: u32,
    extent: Span,
    ordinal: K,
    mailbox: Shared<u32>,
) {
    let (work, bucket, piece_len) = (&params.work, Bucket::default(), params.round_tile);
    let division = Division { bucket, extent, piece_len, region: NO_REGION, group: 1 };
    let [first] = block.reserve(mailbox, work.lengths(round), [(List::Copies, division.count())]);
    for number in block.cover(division.count()) {
        work.copies.list.store(first + number, division.piece(number));
        work.copies.rows_after.store(first + number, 0);
        work.copy_bounds.cast().store(first + number, Bounds::of(ordinal));
    }
}
