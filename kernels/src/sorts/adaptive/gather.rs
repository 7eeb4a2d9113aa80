//! Finds the keys of a bucket, which has one run in each tile of its region.

use super::workspace::Bucket;
use crate::collective::{BlockScan, Tile};
use crate::data::Span;
use crate::simt::{Arena, Block, Global, Shape, Shared, strided, warp};

/// Turns up to a tile's worth of runs into a source index for each item.
#[derive(Clone, Copy)]
pub struct Gatherer<S> {
    /// For each row of 32 positions: in the low half a bit for each later position at which a run
    /// starts, and in the high half the number of the run that holds its first position.
    rows: Shared<u64>,
    /// For each run that is not empty, what to add to a position to get its index.
    offsets: Shared<u32>,
    block_scan: BlockScan<S>,
}

impl<S: Shape> Gatherer<S> {
    /// `offsets` is shared memory that the caller lends. It needs a word for each key of a tile, and
    /// one for each run that a piece may skip.
    pub fn carve(arena: &mut Arena, offsets: Shared<u32>, block_scan: BlockScan<S>) -> Self {
        Self { rows: arena.take(S::TILE / 32), offsets, block_scan }
    }

    /// Locates a tile's worth of the keys of `bucket`, after the first `skip`. Returns the bucket's
    /// place in the output. Includes a barrier before it writes `offsets`, and ends with one.
    pub fn locate(self, block: Block<S>, table: Global<u16>, bucket: Bucket, skip: u32) -> Span {
        // One scan sums three fields: lengths, first slots, and runs that are not empty.
        const FIELD: u32 = 26;
        const { assert!(S::TILE < 1 << 16) };
        let fields =
            |sum: u64| [0, 1, 2].map(|field| (sum >> (field * FIELD)) as u32 % (1 << FIELD));

        block.cover(S::TILE / 32).for_each(|row| self.rows.store(row, 0));
        let (mut extent, mut runs) = (Span { start: bucket.start, len: 0 }, 0);
        for first in strided(0, bucket.rows, S::THREADS) {
            let row = first + block.thread();
            let (slot, len) = bucket.run(table, row);
            let mine = (u64::from(len > 0) << FIELD | u64::from(slot)) << FIELD | u64::from(len);
            let sums = self.block_scan.exclusive_sum(block, mine);
            let [keys_before, _, runs_before] = fields(sums.before);
            let (from, to) = (extent.len + keys_before, extent.len + keys_before + len);
            let positions = from.saturating_sub(skip)..to.saturating_sub(skip).min(S::TILE);
            if !positions.is_empty() {
                let offset = (bucket.skip(row).start + slot + skip).wrapping_sub(from);
                self.record_run(runs + runs_before, positions, offset);
            }
            // The slots before a run hold its tile's keys of earlier buckets, so their sum over
            // all tiles is where the bucket starts.
            let [keys, slots, new_runs] = fields(sums.total);
            (extent, runs) =
                (Span { start: extent.start + slots, len: extent.len + keys }, runs + new_runs);
            block.sync();
        }
        extent
    }

    fn record_run(self, run: u32, positions: core::ops::Range<u32>, offset: u32) {
        let halves = self.rows.cast::<u32>();
        self.offsets.store(run, offset);
        halves.counter(2 * (positions.start / 32)).fetch_add((1 << (positions.start % 32)) & !1);
        for row in strided(positions.start.div_ceil(32), positions.end.div_ceil(32), 1) {
            halves.store(2 * row + 1, run);
        }
    }

    /// The source index of each item, for the keys last located. Unused items repeat the first.
    pub fn indices(self, tile: Tile<S>) -> S::Items<u32> {
        let (rows, up_to_lane) =
            (self.rows.skip(tile.block.warp() * S::ITEMS), warp::lower_lanes() << 1 | 1);
        let indices = tile.map(|i| {
            let row = rows.load(i);
            let run = (row >> 32) as u32 + (row as u32 & up_to_lane).count_ones();
            self.offsets.load(run).wrapping_add(tile.position(i))
        });
        let first = self.offsets.load((self.rows.load(0) >> 32) as u32);
        tile.pad(indices, |_| first)
    }
}
