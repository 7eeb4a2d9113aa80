//! An exclusive scan of counts in place, by the whole GPU.

use crate::collective::{LookBack, Reducer};
use crate::kernel::Kernel;
use crate::shape::Shape;
use crate::simt::{Arena, Block, Global, Shared};

/// The parameters of [`PrefixSum`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// Each count is replaced by the sum of those before it.
    pub counts: Global<u64>,
    /// The number of counts.
    pub len: u64,
    /// A state for each block.
    pub look_back: LookBack<1>,
}

/// Scans one tile of the counts in each block.
pub struct PrefixSum<S> {
    reducer: Reducer<S>,
    ticket: Shared<u32>,
    carry: Shared<u64>,
}

impl<S: Shape> Kernel for PrefixSum<S> {
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { reducer: Reducer::carve(arena), ticket: arena.take(1), carry: arena.take(1) }
    }

    fn run(self, block: Block<S>, &Params { counts, len, look_back }: &Params) {
        let tile = look_back.claim(block, self.ticket);
        let index =
            |i| u64::from(tile) * u64::from(S::TILE) + u64::from(block.thread() * S::ITEMS + i);
        let mine = S::items(|i| if index(i) < len { counts.load(index(i)) } else { 0 });
        let sums = self.reducer.scan(block, (0..S::ITEMS).map(|i| mine[i]).sum());

        if block.thread() == 0 {
            look_back.announce(tile, 0, sums.total);
            self.carry.store(0, look_back.resolve(tile, 0, sums.total, 0));
        }
        block.sync();

        let mut sum = self.carry.load(0) + sums.before;
        for i in 0..S::ITEMS {
            if index(i) < len {
                counts.store(index(i), sum);
            }
            sum += mine[i];
        }
    }
}
