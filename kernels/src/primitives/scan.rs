//! Running sums, in one pass.

use core::marker::PhantomData;

use crate::collective::{BlockScan, LookBack, Sums, Tile};
use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The parameters of [`Scan`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The terms.
    pub from: Global,
    /// The sums, which wrap. They may replace the terms.
    pub to: Global,
    /// The number of terms.
    pub len: u64,
    /// What the sums start from.
    pub initial: u64,
    /// Whether each sum includes its own term.
    pub inclusive: bool,
    /// A look-back state cannot hold 64 bits, so each half of a sum has its own chain.
    pub look_back: LookBack<2>,
}

/// Scans one tile of 32- or 64-bit words in each block.
pub struct Scan<W, S> {
    block_scan: BlockScan<S>,
    ticket: Shared<u32>,
    /// What each chain sums to before this tile.
    carries: Shared<u64>,
    word: PhantomData<W>,
}

impl<W: Word, S: Shape> Kernel for Scan<W, S> {
    name!(Scan<W: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let (block_scan, ticket, carries) = (BlockScan::carve(arena), arena.take(1), arena.take(2));
        Self { block_scan, ticket, carries, word: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (look_back, chains, chain) = (params.look_back, W::BITS / 32, block.warp());
        let number = look_back.claim(block, self.ticket);
        let (tile, start) = Tile::numbered(block, number, params.len);
        let terms = tile.pad(tile.read(params.from.cast::<W>(), start), |_| W::ZERO);

        // The tile's total is published first, because later tiles wait for it.
        let mine = (0..S::ITEMS).fold(W::ZERO, |sum, i| sum.wrapping_add(terms[i]));
        let Sums { before, total } = self.block_scan.exclusive_sum(block, mine);
        let half = |chain: u32| u64::from((total >> (32 * chain)).low_u32());
        if chain < chains && warp::lane() == 0 {
            look_back.announce(number, chain, half(chain));
        }
        let mut earlier_rows = before.shuffled(|part| warp::shuffle(part, 0));
        let sums = S::items(|i| {
            let row = Sums::of_warp(terms[i], 32);
            let own = if params.inclusive { terms[i] } else { W::ZERO };
            let sum = earlier_rows.wrapping_add(row.before).wrapping_add(own);
            earlier_rows = earlier_rows.wrapping_add(row.total);
            sum
        });

        if chain < chains {
            let carry = look_back.resolve_in_warp(number, chain, half(chain));
            if warp::lane() == 0 {
                self.carries.store(chain, carry << (32 * chain));
            }
        }
        block.sync();
        let carry =
            (0..chains).fold(params.initial, |sum, i| sum.wrapping_add(self.carries.load(i)));
        let (to, carry) = (params.to.cast(), W::truncate(carry.into()));
        tile.each(|i| to.store(tile.index(start, i), carry.wrapping_add(sums[i])));
    }
}
