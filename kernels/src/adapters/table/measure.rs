//! Finds the range of each column, and gives it that many bits in the words of a row.
//!
//! [`Measure`] and [`Place`] run once for each column, in order. For a long table they first run on a
//! sample, which saves one read of the table if the guess holds.
//! [`PackRows`](super::first::PackRows) checks it, and if it fails, all three run again on every row.

use super::column::{CONTINUES, Column};
use super::words::{Extent, Field, Layout};
use crate::collective::{BlockScan, Bounds, Tile};
use crate::data::{Fault, Faults, Len, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// A column that starts after this many words is seldom needed. It is not read here, and takes all the
/// bits of its type.
const MEASURED_WORDS: u32 = 2;

/// A sample's range is widened by at least one part in this many, for the values that it missed.
const SLACK: u128 = 32;

/// The words through which the kernels steer later launches. They start out zero.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Signal {
    /// Set if the offsets of some strings are bad.
    Refused,
    /// One more than the number of the last column in which a string has a tail.
    LongStrings,
    /// Set if the sampled ranges fit one word, so that the guess is worth trying.
    Guessed,
    /// Set if the sampled ranges will not do.
    Missed,
    /// The number of rows to sort, which is zero if the offsets are bad.
    Rows,
    /// That number if the rows are sorted as pairs of first word and index, and otherwise zero.
    Pairs,
    /// That number if each row's index fits below its only word, and otherwise zero.
    Tagged,
}

/// An array with a word for each [`Signal`].
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Signals(pub Global<u32>);

impl Signals {
    /// The length of the array.
    pub const LEN: u32 = Signal::Tagged as u32 + 1;

    /// The word of a signal.
    pub fn word(self, signal: Signal) -> Global<u32> {
        self.0.skip(signal as u32)
    }

    pub(super) fn get(self, signal: Signal) -> u32 {
        self.word(signal).load(0u32)
    }

    pub(super) fn set(self, signal: Signal, value: u32) {
        self.word(signal).store_relaxed(value);
    }
}

/// Which rows the ranges come from.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Attempt {
    /// A sample.
    Guess,
    /// All rows, but only if the guess failed.
    Retry,
    /// All rows.
    Exact,
}

/// What the kernels that make the first words share.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Table {
    /// The fields of each word.
    pub layout: Layout,
    /// The words that steer later launches.
    pub signals: Signals,
    /// The number of rows.
    pub len: Len,
    /// The bits that a row's index needs. It is over 64 if no index is to be put in a key.
    pub index_bits: u32,
    /// Which rows the ranges come from.
    pub attempt: Attempt,
}

impl Table {
    /// Whether this launch is a retry that is not needed.
    pub(super) fn is_idle(&self) -> bool {
        self.attempt == Attempt::Retry && self.signals.get(Signal::Missed) == 0
    }
}

/// The parameters of [`Measure`] and [`Place`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The table.
    pub table: Table,
    /// The column.
    pub column: Column,
    /// Its number.
    pub number: u32,
    /// Whether it is the last column.
    pub is_last: bool,
    /// Every this many rows, one is measured.
    pub step: u32,
    /// The blocks of [`Measure`].
    pub blocks: u32,
    /// For each of those, the bounds of its ordinals, and of those ordinals with their bits reversed.
    /// The second pair has a common prefix as long as the low bits that all ordinals share.
    pub bounds: Global<[Bounds<u128>; 2]>,
    /// Where to report bad offsets.
    pub faults: Faults,
}

impl Params {
    /// The layout of the columns before this one.
    fn extent(&self) -> Extent {
        if self.number == 0 { Extent::EMPTY } else { self.table.layout.extent.load(0u32) }
    }
}

/// Combines two pairs of bounds over the block. Includes barriers.
fn of_block<S: Shape>(
    block: Block<S>,
    scan: BlockScan<S>,
    [ordinals, reversed]: [Bounds<u128>; 2],
) -> [Bounds<u128>; 2] {
    let ordinals = scan.bounds(block, ordinals);
    block.sync();
    [ordinals, scan.bounds(block, reversed)]
}

/// Finds the bounds of a column's values in each block, and checks the offsets of strings.
pub struct Measure<S>(BlockScan<S>);

impl<S: Shape> Kernel for Measure<S> {
    name!(Measure<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(BlockScan::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let is_measured = params.extent().words <= MEASURED_WORDS;
        if params.table.is_idle() || !is_measured && !params.column.has_strings() {
            return;
        }
        let bounds = match params.column.bytes {
            16 => Self::scan::<u128>(block, params, is_measured),
            _ => Self::scan::<u64>(block, params, is_measured),
        };
        let bounds = of_block(block, self.0, bounds);
        if block.thread() == 0 {
            params.bounds.store(block.index(), bounds);
        }
    }
}

impl<S: Shape> Measure<S> {
    /// The bounds of this thread's share of the rows.
    fn scan<K: Word>(block: Block<S>, params: &Params, is_measured: bool) -> [Bounds<u128>; 2] {
        let (column, signals) = (&params.column, params.table.signals);
        let count = (params.table.len.get() as u32).div_ceil(params.step);
        let (mut bounds, mut in_all, mut in_none) = (Bounds::<K>::default(), K::MAX, K::MAX);
        let mut is_bad = false;
        for (tile, first) in Tile::share(block, count.into()) {
            let rows = S::items(|i| (first as u32 + tile.position(i)).min(count - 1) * params.step);
            if K::BITS == 64 && column.has_strings() {
                let [starts, ends] = column.offsets::<S>(rows);
                (0..S::ITEMS)
                    .for_each(|i| is_bad |= (starts[i] > ends[i]) | (ends[i] > column.text_len));
            }
            if is_measured {
                let (ordinals, valid) =
                    (column.ordinals::<K, S>(rows), column.are_valid::<S>(rows));
                (0..S::ITEMS).filter(|&i| valid[i]).for_each(|i| {
                    bounds.include(Bounds::of(ordinals[i]));
                    (in_all, in_none) = (in_all & ordinals[i], in_none & (ordinals[i] ^ K::MAX));
                });
            }
        }
        if is_bad {
            signals.set(Signal::Refused, 1);
            params.faults.report(Fault::BadOffsets);
        }
        if bounds.min > bounds.max {
            return [Bounds::default(); 2];
        }
        let (in_all, in_any): (u128, u128) = (in_all.into(), (in_none ^ K::MAX).into());
        if column.has_strings() && in_any as u64 & CONTINUES != 0 {
            signals.set(Signal::LongStrings, params.number + 1);
        }
        [
            Bounds { min: bounds.min.into(), max: bounds.max.into() },
            Bounds { min: in_all.reverse_bits(), max: in_any.reverse_bits() },
        ]
    }
}

/// Appends a column's fields to the layout, in one block. After the last column, it chooses the sort.
pub struct Place<S>(BlockScan<S>);

impl<S: Shape> Kernel for Place<S> {
    name!(Place<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(BlockScan::carve(arena))
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (table, column, mut extent) = (&params.table, params.column, params.extent());
        if table.is_idle() {
            return;
        }
        let is_measured = extent.words <= MEASURED_WORDS;
        let mut bounds = [Bounds::default(); 2];
        for number in block.cover(if is_measured { params.blocks } else { 0 }) {
            let [ordinals, reversed] = params.bounds.load(number);
            bounds[0].include(ordinals);
            bounds[1].include(reversed);
        }
        // The barriers also put every thread's reads before thread 0's writes.
        let bounds = of_block(block, self.0, bounds);
        if block.thread() > 0 {
            return;
        }
        let (layout, is_guess) = (table.layout, table.attempt == Attempt::Guess);
        let (base, from, width) =
            if is_measured { window(bounds, is_guess) } else { (0, 0, column.bits()) };
        if !column.validity.is_null() {
            layout.append(
                &mut extent,
                Field { column, role: Field::NULL_BIT, ..Field::default() },
                1,
            );
        }
        // A column that seems constant in a sample needs a field of no bits, to be checked.
        if width > 0 || is_guess {
            let field = Field { column, role: Field::VALUE, base, from, ..Field::default() };
            layout.append(&mut extent, field, width);
        }
        let has_tail = !is_measured || table.signals.get(Signal::LongStrings) == params.number + 1;
        if column.has_strings() && has_tail {
            layout.append_tail(&mut extent, column);
        }
        if extent.fields == 0 {
            // Undo what a failed guess left here.
            layout.starts.store(1u32, 0);
        }
        layout.extent.store(0u32, extent);
        if params.is_last {
            choose_sort(table, extent);
        }
    }
}

/// Returns `(base, from, width)`, such that each ordinal is `base` plus a number of `width` bits that is
/// shifted left by `from`. A guess has its sample in the middle of that window.
fn window([ordinals, reversed]: [Bounds<u128>; 2], is_guess: bool) -> (u128, u32, u32) {
    if ordinals.min >= ordinals.max {
        return (ordinals.max, 0, 0);
    }
    let from = (reversed.min ^ reversed.max).leading_zeros();
    let range = (ordinals.max - ordinals.min) >> from;
    if !is_guess {
        return (ordinals.min, from, range.significant_bits());
    }
    let width = range.saturating_add(range / SLACK).significant_bits();
    let below = (((u128::MAX >> (128 - width)) - range) / 2).min(ordinals.min >> from);
    (ordinals.min - (below << from), from, width)
}

fn choose_sort(&Table { signals, len, index_bits, attempt, .. }: &Table, extent: Extent) {
    let rows = if signals.get(Signal::Refused) == 0 { len.get() as u32 } else { 0 };
    let is_tagged = extent.words == 1 && extent.free_bits >= index_bits;
    signals.set(Signal::Rows, rows);
    signals.set(Signal::Pairs, if is_tagged { 0 } else { rows });
    signals.set(Signal::Tagged, if is_tagged { rows } else { 0 });
    if attempt == Attempt::Guess {
        // Only the first word is made for every row, so only its fields can be checked.
        signals.set(Signal::Guessed, (extent.words == 1).into());
        signals.set(Signal::Missed, (extent.words > 1).into());
    }
}
