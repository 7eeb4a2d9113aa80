//! What a selection writes.

use super::band::for_each_bit;
use super::job::{Job, Problem};
use crate::collective::Ranked;
use crate::data::{Integers, Word};
use crate::simt::{Global, strided};

/// The most ranks that one launch can list.
pub const MAX_RANKS: usize = 32;

/// A column of the caller's, whose elements are copied along with the selected keys.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Values {
    /// An element for each key.
    pub from: Global,
    /// An element for each result.
    pub to: Global,
    /// The words in an element, or zero if there are no values.
    pub units: u32,
    /// The base-2 logarithm of a word's size, which is at most 8 bytes.
    pub unit_log: u32,
}

impl Values {
    /// No values.
    pub const NONE: Self = Self { from: Global::NULL, to: Global::NULL, units: 0, unit_log: 0 };

    fn copy(&self, from: u64, to: u64) {
        let (from, to) = (from * u64::from(self.units), to * u64::from(self.units));
        for unit in strided(0, self.units, 1) {
            with_unit!(self.unit_log, U in 0: u8, 1: u16, 2: u32, _: u64 => {
                let word: U = self.from.cast().skip(from).load(unit);
                self.to.cast().skip(to).store(unit, word);
            })
        }
    }
}

/// The outputs, each with `columns` elements for each row.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Results {
    /// Gets the keys.
    pub keys: Global,
    /// Gets their indices in the row, unless it is null.
    pub indices: Integers,
    /// Gets their values.
    pub values: Values,
    /// Gets the number of results of each row of a top-k, unless it is null.
    pub counts: Integers,
    /// The distance from the results of one row to those of the next.
    pub columns: u64,
    /// The rank that each column wants.
    pub ranks: [u32; MAX_RANKS],
    /// The number of ranks in that list. It is zero for a top-k, in which column `i` wants rank `i`.
    pub rank_count: u32,
}

impl Results {
    /// Writes `key` to each column that wants `rank`.
    pub(super) fn write<K: Word>(
        &self,
        problem: &Problem,
        job: &Job<K>,
        rank: u32,
        key: Ranked<K>,
    ) {
        if self.rank_count == 0 {
            return self.write_column(problem, job, rank, key);
        }
        let wants = |column: usize| u32::from(self.ranks[column] == rank) << column;
        let columns = (0..MAX_RANKS).fold(0, |mask, column| mask | wants(column));
        let listed = u32::MAX >> (32 - self.rank_count);
        for_each_bit(columns & listed, |column| self.write_column(problem, job, column, key));
    }

    pub(super) fn write_column<K: Word>(
        &self,
        problem: &Problem,
        job: &Job<K>,
        column: u32,
        Ranked { ordinal, position }: Ranked<K>,
    ) {
        let place = u64::from(job.row) * self.columns + u64::from(column);
        // A zero or a NaN in the numeric order has lost its own bits, and is read again.
        let mut key = problem.order.key(ordinal);
        if !problem.canonical.is_identity() && (key == K::ZERO || key == K::MAX >> 1) {
            key = job.keys.load(position);
        }
        self.keys.cast().store(place, key);
        if !self.indices.array.is_null() {
            self.indices.store(place, position.into());
        }
        if self.values.units > 0 {
            self.values.copy(job.start + u64::from(position), place);
        }
    }

    /// Writes the number of the row's results. One thread calls this.
    pub(super) fn write_count<K>(&self, job: &Job<K>) {
        if !self.counts.array.is_null() {
            self.counts.store(job.row.into(), job.window.len.into());
        }
    }
}
