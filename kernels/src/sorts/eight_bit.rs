//! The tuned form of the classic sort: eight bits to a pass, and one launch for each.
//!
//! One [`Histogram`] read counts the digits of every pass. A [`Pass`] then learns where its tile's
//! runs go by look-back, so it reads and writes each key once.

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
}

/// Counts the digits of all passes. No block may get 2^32 keys.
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

    fn run(self, block: Block<S>, &HistogramParams { data, totals, passes }: &HistogramParams) {
        for counter in block.cover(passes * RADIX) {
            self.counters.store(counter, 0);
        }
        block.sync();
        let len = data.len.get();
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
    /// Also says which pass this is.
    pub look_back: LookBack<RADIX>,
}

/// One stable pass, with a block for each tile.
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
            stage: Stage::carve(arena, Ranking::<S>::room(RADIX, true)),
            ticket: arena.take(1),
            starts: arena.take(RADIX + 1),
            offsets: arena.take(RADIX),
        }
    }

    fn run(self, block: Block<S>, params: &PassParams) {
        let (stage, PassParams { data, look_back, .. }) = (self.stage, params);
        let number = look_back.claim(block, self.ticket);
        let (tile, start) = Tile::numbered(block, number, data.len.get());
        if tile.len == 0 {
            return;
        }
        let shift = shift(data, look_back.pass);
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
            stage.scatter(tile, data.to, self.offsets);
        } else {
            let slots = stage.ranking(tile, RADIX, true).slots(digits, on_run);
            tile.rows(|i| stage.keys.store(slots[i], ordinals[i]));
            // Later passes tell apart any bare keys that agree on the bits sorted so far.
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
}

impl<K: Word, V: Payload, S: Shape> Pass<K, V, S> {
    /// Fills `offsets`. Ends with a barrier.
    fn find_offsets(&self, block: Block<S>, params: &PassParams, number: u32) {
        let totals = params.totals.skip(params.look_back.pass * RADIX);
        let mut smaller = 0;
        for first in strided(0, RADIX, S::THREADS) {
            let digit = first + block.thread();
            // The first tile starts each digit's running sum after all smaller digits.
            let mut initial = 0;
            if number == 0 {
                let total = if digit < RADIX { totals.load(digit) } else { 0 };
                let sums = self.stage.block_scan.exclusive_sum(block, total);
                (initial, smaller) = (smaller + sums.before, smaller + sums.total);
            }
            if digit < RADIX {
                let (start, end) = (self.starts.load(digit), self.starts.load(digit + 1));
                let target = params.look_back.resolve(number, digit, (end - start).into(), initial);
                self.offsets.store(digit, target.wrapping_sub(start.into()));
            }
            block.sync();
        }
    }
}
