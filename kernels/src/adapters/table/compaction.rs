//! Numbers the marked elements of an array, in order, in one launch.

use crate::collective::{BlockScan, LookBack, Tile};
use crate::simt::{Arena, Block, Shape, Shared, warp};

/// The shared memory of a block that claims tiles and counts their marks by decoupled look-back.
#[derive(Clone, Copy)]
pub struct Compaction<S> {
    scan: BlockScan<S>,
    mailbox: Shared<u32>,
}

impl<S: Shape> Compaction<S> {
    pub fn carve(arena: &mut Arena) -> Self {
        Self { scan: BlockScan::carve(arena), mailbox: arena.take(2) }
    }

    /// The next tile of an array of `len`, and where it starts, unless none is left. Includes a barrier.
    pub fn claim(
        self,
        block: Block<S>,
        look_back: LookBack<1>,
        len: u32,
    ) -> Option<(Tile<S>, u32)> {
        let (tile, first) = Tile::numbered(block, look_back.claim(block, self.mailbox), len.into());
        (tile.len > 0).then_some((tile, first as u32))
    }

    /// The number of marks in the array before each item, and up to the end of the tile. Each claimed
    /// tile needs one call. Includes barriers.
    pub fn rank(
        self,
        tile: Tile<S>,
        first: u32,
        look_back: LookBack<1>,
        marks: S::Items<bool>,
    ) -> (S::Items<u32>, u32) {
        let (block, number, mut in_warp) = (tile.block, first / S::TILE, 0);
        let ranks = S::items(|i| {
            let (lanes, before) = (warp::ballot(marks[i]), in_warp);
            in_warp += lanes.count_ones();
            before + warp::rank(lanes)
        });
        // Only the last lane adds the warp's count, so every lane gets the sum of the earlier warps.
        let sums = self.scan.exclusive_sum(block, if warp::lane() == 31 { in_warp } else { 0 });
        if block.warp() == 0 {
            if warp::lane() == 0 {
                look_back.announce(number, 0, sums.total.into());
            }
            let before = look_back.resolve_in_warp(number, 0, sums.total.into());
            if warp::lane() == 0 {
                self.mailbox.store(1, before as u32);
            }
        }
        block.sync();
        let before = self.mailbox.load(1);
        (S::items(|i| before + sums.before + ranks[i]), before + sums.total)
    }
}
