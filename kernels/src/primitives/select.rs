//! Stream compaction: copies the marked elements, in order and in one pass.

use core::marker::PhantomData;

use crate::collective::{BlockScan, LookBack, Sums, Tile};
use crate::data::{Canonical, Integers, Len, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, opaque, warp};

/// The parameters of [`Select`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The form in which words are compared with the previous word.
    pub canonical: Canonical,
    /// A word for each element.
    pub flags: Global,
    /// If true, an element is marked when its word differs from the previous word. If false, it is
    /// marked when its word is not zero.
    pub marks_changes: bool,
    /// The elements.
    pub from: Global,
    /// Gets the marked ones.
    pub to: Global,
    /// Elements are copied in units. This is the base-2 logarithm of a unit's size in bytes.
    pub unit_log: u32,
    /// The units in an element: at most 2^16.
    pub units: u32,
    /// The number of elements.
    pub len: u64,
    /// Gets the number that are marked.
    pub count: Integers,
    /// Whether this is a partition: `count` is then an input, and the unmarked elements are written
    /// after the marked ones.
    pub keeps_all: bool,
    /// If there is such an array, it gets the index of each marked element.
    pub indices: Integers,
    /// If there is such an array, it gets the number of each element's run, at the element's origin.
    pub run_numbers: Integers,
    /// For each element, its index in `run_numbers`. If there is no such array, that is its own index.
    pub origins: Integers,
    /// A state for each tile.
    pub look_back: LookBack<1>,
}

/// Compacts one tile in each block.
pub struct Select<F, S> {
    block_scan: BlockScan<S>,
    ticket: Shared<u32>,
    carry: Shared<u64>,
    /// The tile's marked positions, followed by its unmarked ones.
    positions: Shared<u16>,
    flag: PhantomData<F>,
}

impl<F: Word, S: Shape> Kernel for Select<F, S> {
    name!(Select<F: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        let (block_scan, ticket, carry) = (BlockScan::carve(arena), arena.take(1), arena.take(1));
        Self { block_scan, ticket, carry, positions: arena.take(S::TILE), flag: PhantomData }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let number = params.look_back.claim(block, self.ticket);
        let (tile, start) = Tile::numbered(block, number, params.len);
        let marks = Self::marks(tile, params, start);
        let sums = self.block_scan.exclusive_sum(block, marks.count_ones());
        if block.thread() == 0 {
            params.look_back.announce(number, 0, sums.total.into());
        }
        self.list_positions(tile, marks, sums);
        if block.warp() == 0 {
            let before = params.look_back.resolve_in_warp(number, 0, sums.total.into());
            block.cover(1).for_each(|_| self.carry.store(0, before));
        }
        block.sync();

        let (before, marked) = (self.carry.load(0), sums.total);
        if number + 1 == block.count() && !params.keeps_all {
            block.cover(1).for_each(|_| params.count.store(0, before + u64::from(marked)));
        }
        if !params.indices.array.is_null() {
            for slot in block.cover(marked) {
                let index = start + u64::from(self.positions.load(slot));
                params.indices.store(before + u64::from(slot), index);
            }
        }
        if !params.run_numbers.array.is_null() {
            let earlier_warps = before + u64::from(warp::shuffle(sums.before, 0));
            Self::number_runs(tile, params, start, marks, earlier_warps);
        }
        for part in 0..1 + u32::from(params.keeps_all) {
            let (slots, target) = match part {
                0 => (0..marked, before),
                _ => (marked..tile.len, params.count.load_or(0, 0) + start - before),
            };
            with_unit!(params.unit_log, U => self.copy::<U>(block, params, start, &slots, target));
        }
    }
}

impl<F: Word, S: Shape> Select<F, S> {
    /// A bit for each of this thread's items that is marked.
    fn marks(tile: Tile<S>, params: &Params, start: u64) -> u32 {
        let (array, canonical) = (params.flags.cast::<F>(), &params.canonical);
        let flags = tile.read(array, start);
        if !params.marks_changes {
            let mut marks = 0;
            tile.each(|i| marks |= u32::from(flags[i] != F::ZERO) << i);
            marks
        } else if matches!(F::BITS, 16..=64) && !canonical.is_identity() {
            Self::changes(tile, array, start, flags, |word| canonical.float(word))
        } else {
            Self::changes(tile, array, start, flags, |word| word)
        }
    }

    /// A bit for each of this thread's `words` whose `form` differs from that of the word before it.
    fn changes(
        tile: Tile<S>,
        array: Global<F>,
        start: u64,
        words: S::Items<F>,
        form: impl Fn(F) -> F,
    ) -> u32 {
        let mut marks = 0;
        tile.each(|i| {
            let index = tile.index(start, i);
            let previous = array.load(index.saturating_sub(1));
            marks |= u32::from((index == 0) | (form(words[i]) != form(previous))) << i;
        });
        marks
    }

    fn list_positions(&self, tile: Tile<S>, marks: u32, sums: Sums<u32>) {
        let mut earlier_rows = warp::shuffle(sums.before, 0);
        tile.rows(|i| {
            let (is_marked, position) = (marks >> i & 1 != 0, tile.position(i));
            let row = warp::ballot(is_marked);
            let rank = earlier_rows + warp::rank(row);
            earlier_rows += row.count_ones();
            let slot = if is_marked { rank } else { sums.total + position - rank };
            self.positions.store(slot, position as u16);
        });
    }

    /// Writes the number of each element's run. `runs` of them start before this warp's elements.
    fn number_runs(tile: Tile<S>, params: &Params, start: u64, marks: u32, mut runs: u64) {
        // The loop is not unrolled, because its writes take the time.
        for i in 0..opaque(S::ITEMS) {
            let row = warp::ballot(marks >> i & 1 != 0);
            if tile.position(i) < tile.len {
                let number = runs + u64::from(warp::rank(row) + (marks >> i & 1)) - 1;
                let index = tile.index(start, i);
                params.run_numbers.store(params.origins.load_or(index, index), number);
            }
            runs += u64::from(row.count_ones());
        }
    }

    /// Copies the elements that are listed in `slots`, to `target` and on.
    fn copy<U: Word>(
        &self,
        block: Block<S>,
        params: &Params,
        start: u64,
        slots: &core::ops::Range<u32>,
        target: u64,
    ) {
        let (units, len) = (params.units, (slots.end - slots.start) * params.units);
        let from = params.from.cast::<U>().skip(start * u64::from(units));
        let to = params.to.cast::<U>().skip(target * u64::from(units));
        let position = |slot| u32::from(self.positions.load(slots.start + slot));
        let write = |at, unit| to.store(at, unit);
        if units == 1 {
            block.copy_batched::<16, _>(len, to.skew(), |at| from.load(position(at)), write);
        } else {
            block.copy_batched::<16, _>(
                len,
                to.skew(),
                |at| from.load(position(at / units) * units + at % units),
                write,
            );
        }
    }
}

/// The parameters of [`RunLengths`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct RunParams {
    /// Where each run starts.
    pub starts: Integers,
    /// The number of runs. Its bound is the number of elements, at which the last run ends.
    pub count: Len,
    /// Gets the length of each.
    pub lengths: Integers,
}

/// Turns the starts of runs into their lengths.
pub struct RunLengths<S>(PhantomData<S>);

impl<S: Shape> Kernel for RunLengths<S> {
    name!(RunLengths<S: Shape>);
    type Params = RunParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, &RunParams { starts, count, lengths }: &RunParams) {
        let runs = count.get();
        for (tile, first) in Tile::share(block, runs) {
            let start = |run| if run < runs { starts.load_or(run, 0) } else { count.bound };
            let found = S::items(|i| start(tile.index(first, i) + 1) - start(tile.index(first, i)));
            tile.each(|i| lengths.store(tile.index(first, i), found[i]));
        }
    }
}
