//! Onesweep (Adinets and Merrill, 2022): a radix sort with eight bits to a pass, from the lowest up.
//!
//! One [`Histogram`] read counts the digits of every pass. A [`Pass`] then learns where its tile's
//! runs go by decoupled look-back, so it reads and writes each key once.
//!
//! The look-back takes 2 KiB for each tile, which is a lot beside narrow keys. So a pass may be
//! divided into *portions*, as in CUB. Each is one launch, and all share the same look-back states.

use core::marker::PhantomData;
use core::ops::Range;

use crate::collective::{LookBack, Ranking, Stage, Tile, restore_order};
use crate::data::{Payload, SortArgs, Word, digit};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, strided};

/// The width of a digit.
pub const BITS: u32 = 8;

/// The values that a digit can have.
pub const RADIX: u32 = 1 << BITS;

/// The look-back states that a thread reads at once.
const WINDOW: usize = 4;

/// The parameters of [`Histogram`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct HistogramParams {
    /// The keys.
    pub data: SortArgs,
    /// [`RADIX`] zeroed totals for each pass.
    pub totals: Global<u64>,
    /// The number of passes.
    pub passes: u32,
    /// The look-back of the passes. This kernel zeroes the states that the actual length needs.
    pub look_back: LookBack<RADIX>,
    /// The keys in a tile of [`Pass`].
    pub pass_tile: u32,
    /// The number of such tiles in a portion.
    pub portion_tiles: u32,
}

/// Counts the digits of all passes. Each block must get fewer than 2^32 keys.
pub struct Histogram<K, S> {
    counters: Shared<u32>,
    types: PhantomData<(K, S)>,
}

impl<K: Word, S: Shape> Kernel for Histogram<K, S> {
    name!(Histogram<K: Word, S: Shape>);
    type Params = HistogramParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { counters: arena.take(K::BITS / BITS * RADIX), types: PhantomData }
    }

    fn run(self, block: Block<S>, params: &HistogramParams) {
        let HistogramParams { data, totals, passes, look_back, pass_tile, portion_tiles } = *params;
        for counter in block.cover(passes * RADIX) {
            self.counters.store(counter, 0);
        }
        block.sync();
        let len = data.len.get();
        let is_used = |&tile: &u32| u64::from(tile) * u64::from(pass_tile) < len;
        block.jobs(portion_tiles).take_while(is_used).for_each(|tile| look_back.clear(block, tile));
        for (tile, start) in Tile::share(block, len) {
            let keys = tile.read(data.from.keys.cast::<K>(), start);
            let ordinals = data.order.ordinals::<K, S>(keys);
            for pass in strided(0, passes, 1) {
                let digits = S::items(|i| digit(ordinals[i], shift(&data, pass), BITS));
                tile.each(|i| self.counters.counter(pass * RADIX + digits[i]).increment());
            }
        }
        block.sync();
        for counter in block.cover(passes * RADIX) {
            totals.skip(counter).fetch_add(self.counters.load(counter).into());
        }
    }
}

fn shift(data: &SortArgs, pass: u32) -> u32 {
    data.order.bits().start + pass * BITS
}

/// The parameters of [`Pass`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PassParams {
    /// The keys.
    pub data: SortArgs,
    /// What [`Histogram`] counted.
    pub totals: Global<u64>,
    /// A chain for each digit.
    pub look_back: LookBack<RADIX>,
    /// Which pass this is.
    pub pass: u32,
    /// The first tile of this launch's portion.
    pub first_tile: u32,
    /// The number of tiles in a portion.
    pub portion_tiles: u32,
    /// Two rows of [`RADIX`]: where each digit's keys of this portion go, unless it is the first, and
    /// where those of the next portion go, which this launch writes.
    pub carries: Global<u64>,
}

/// One portion of a stable pass. The grid may have fewer blocks than there are tiles.
pub struct Pass<K, V, S> {
    stage: Stage<K, V, S>,
    ticket: Shared<u32>,
    /// Each digit's first slot in the tile, and then the tile's length.
    starts: Shared<u32>,
    /// For each digit, what to add to a slot to get its index in the output.
    offsets: Shared<u64>,
}

impl<K: Word, V: Payload, S: Shape> Kernel for Pass<K, V, S> {
    name!(Pass<K: Word, V: Payload, S: Shape>);
    type Params = PassParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            stage: Stage::carve(arena, Ranking::<S>::counters(RADIX, true)),
            ticket: arena.take(1),
            starts: arena.take(RADIX + 1),
            offsets: arena.take(RADIX),
        }
    }

    fn run(self, block: Block<S>, params: &PassParams) {
        let tiles = params.data.len.get().div_ceil(S::TILE.into()) as u32;
        // The barrier in `claim` also ends the previous tile's use of shared memory.
        for _ in block.jobs(tiles.saturating_sub(params.first_tile).min(params.portion_tiles)) {
            self.move_tile(block, params, params.look_back.claim(block, self.ticket));
        }
    }
}

impl<K: Word, V: Payload, S: Shape> Pass<K, V, S> {
    /// Moves the keys of the portion's tile `number`.
    fn move_tile(&self, block: Block<S>, params: &PassParams, number: u32) {
        let (stage, PassParams { data, look_back, .. }) = (self.stage, params);
        let (tile, start) = Tile::numbered(block, params.first_tile + number, data.len.get());
        let shift = shift(data, params.pass);
        let keys = stage.load(tile, data.from, start, 0);
        let ordinals = data.order.ordinals::<K, S>(keys);
        let digits = S::items(|i| digit(ordinals[i], shift, BITS));
        let on_run = |digit, slots: Range<u32>| {
            look_back.announce(number, digit, (slots.end - slots.start).into());
            self.starts.store(digit, slots.start);
            if digit == RADIX - 1 {
                self.starts.store(RADIX, slots.end);
            }
        };

        if V::STABLE {
            stage.order_tags(tile, RADIX, digits, on_run);
            self.find_offsets(block, params, number);
            stage.scatter(tile, data, self.offsets);
        } else {
            let slots = stage.ranking(tile, RADIX, true).slots(digits, on_run);
            tile.rows(|i| stage.keys.store(slots[i], ordinals[i]));
            // Without values, only the order by the bits sorted so far has to be kept.
            restore_order(tile, stage.keys, |ordinal| ordinal << (K::BITS - BITS - shift));
            self.find_offsets(block, params, number);
            tile.each(|i| {
                let ordinal = stage.keys.load(tile.position(i));
                let target =
                    self.offsets.load(digit(ordinal, shift, BITS)).wrapping_add(tile.index(0, i));
                data.to.keys.cast().store(target, data.order.key(ordinal));
            });
        }
    }

    /// Fills `offsets`. Ends with a barrier.
    fn find_offsets(&self, block: Block<S>, params: &PassParams, number: u32) {
        let totals = params.totals.skip(params.pass * RADIX);
        let mut smaller = 0;
        for first in strided(0, RADIX, S::THREADS) {
            let digit = first + block.thread();
            // The first tile starts each digit's running sum after all smaller digits.
            let mut initial = 0;
            if number == 0 && params.first_tile > 0 {
                initial = params.carries.load(digit.min(RADIX - 1));
            } else if number == 0 {
                let total = if digit < RADIX { totals.load(digit) } else { 0 };
                let sums = self.stage.block_scan.exclusive_sum(block, total);
                (initial, smaller) = (smaller + sums.before, smaller + sums.total);
            }
            if digit < RADIX {
                let (start, end) = (self.starts.load(digit), self.starts.load(digit + 1));
                let count = u64::from(end - start);
                let target = params.look_back.resolve::<WINDOW>(number, digit, count, initial);
                if number + 1 == params.portion_tiles {
                    params.carries.store(RADIX + digit, target + count);
                }
                self.offsets.store(digit, target.wrapping_sub(start.into()));
            }
            block.sync();
        }
    }
}
