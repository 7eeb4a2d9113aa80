//! The argsort of a table by the words of its rows: one sort of all rows by their first word, and then
//! rounds for the rows that are still tied. See [`gpusort_kernels::adapters::table`].

use gpusort_kernels::adapters::table::column::Column;
use gpusort_kernels::adapters::table::first::{PackParams, ShortlistParams, WriteParams};
use gpusort_kernels::adapters::table::measure::{self, Attempt, Signal, Signals, Table};
use gpusort_kernels::adapters::table::merge::{self, MAX_PASSES};
use gpusort_kernels::adapters::table::ties::{FindParams, Groups, Ties};
use gpusort_kernels::adapters::table::words::{FIELDS_PER_COLUMN, LATER_BITS, Layout};
use gpusort_kernels::collective::{LookBack, PhaseCounters};
use gpusort_kernels::data::{
    Encoding, Integers, KeyValueArrays, Len, MAX_LEN, Order, SortArgs, Word,
};
use gpusort_kernels::kernel::Info;
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::Widths;
use gpusort_kernels::tuning::single::{
    FIND_TIES, MEASURE, MERGE_TIES, NEXT_KEYS, PACK_ROWS, PLACE, SHORTLIST, WRITE_ORDER,
};

use super::buffers::Sort;
use super::copy::check_element;
use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::{Array, ByRank, Description, KeyColumn, Ranks, SortKey, TableOrder};

/// The rows that a guess of the ranges looks at, but at most one in [`LEAST_SAMPLE_STEP`].
const SAMPLES: u64 = 1 << 16;
const LEAST_SAMPLE_STEP: u64 = 16;

/// A limit of up to one in this many rows is met by a selection. A larger one saves too little.
const SELECTED_SHARE: usize = 8;

/// The blocks for each multiprocessor of `Measure` and `MergeTies`, which is about what it holds at once.
const RESIDENT_BLOCKS: u64 = 3;

impl Operation for TableOrder {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        if self.is_plain() {
            return self.description().plan(plan);
        }
        self.columns.iter().try_for_each(|column| check_element(column.key.array.element_bytes))?;
        let len_from = plan.checked_len(self.len_from);
        plan.argsort_by_words(&Self { len_from, ..self.clone() })
    }
}

impl Plan<'_> {
    /// Whether [`argsort_by_words`](Self::argsort_by_words) can take a plain table of `len` rows, and
    /// saves more than its launches cost.
    pub(super) fn repays_measuring(&self, len: usize) -> bool {
        (self.tuning().long_table..=MAX_LEN).contains(&(len as u64))
    }

    pub(super) fn argsort_by_words(&mut self, order: &TableOrder) -> Result<()> {
        let (bound, indices) = (order.len as u64, order.indices);
        if indices.len == 0 {
            return Ok(());
        }
        let len = Len { bound, on_device: order.len_from.map_or(Integers::NONE, Array::integers) };
        if order.columns.is_empty() {
            self.count_up(indices, Len { bound: indices.len as u64, ..len });
            return Ok(());
        }
        let selects = indices.len <= order.len / SELECTED_SHARE;
        let keys = self.take_array(bound, 8);
        let table = self.pack_rows(&order.columns, len, keys, selects);
        let is_direct = indices.len == order.len && indices.element_bytes == 4;
        let rows = if is_direct { indices } else { self.take_array(bound, 4) };

        let [all, pairs, tagged] = [Signal::Rows, Signal::Pairs, Signal::Tagged]
            .map(|signal| counter(table.signals.word(signal)));
        let sort = |keys, len| Description { len_from: Some(len), ..sort_of(keys) };
        let (keys, sorted, tagged_keys) = if selects {
            let (kept, count) = self.shortlist(keys, all, indices.len, rows)?;
            self.scoped(|plan| plan.sort(&sort(kept, count).with_values([rows])))?;
            (kept, count, Global::NULL)
        } else {
            self.scoped(|plan| {
                plan.sort(&Description { indices: Some(rows), ..sort(keys, pairs) })
            })?;
            if self.repays_measuring(order.len) {
                self.scoped(|plan| plan.sort(&sort(keys, tagged)))?;
            }
            (keys, all, keys.start.cast())
        };
        self.break_ties(order, table.layout, keys, rows, sorted)?;

        let (rows, limit) = (rows.start.cast(), indices.len as u32);
        let params =
            WriteParams { table, keys: tagged_keys, rows, indices: indices.integers(), limit };
        self.launch(&WRITE_ORDER, self.looping_blocks(&WRITE_ORDER, limit.into()), params);
        Ok(())
    }

    /// Lays out the words of a row, and writes each row's first word to `keys`.
    fn pack_rows(&mut self, columns: &[KeyColumn], len: Len, keys: Array, pads: bool) -> Table {
        let most_fields = FIELDS_PER_COLUMN * columns.len() as u32;
        let (signals, starts) =
            self.zeroed(|plan| (Signals(plan.take(Signals::LEN)), plan.take(most_fields + 2)));
        let layout = Layout { extent: self.take(1u32), fields: self.take(most_fields), starts };
        let is_long = self.repays_measuring(keys.len);
        let index_bits = if is_long { (len.bound - 1).significant_bits() } else { u32::MAX };
        let table = Table { layout, signals, len, index_bits, attempt: Attempt::Exact };

        // All the offsets of strings must be read anyway, to check them.
        let guesses = is_long && columns.iter().all(|column| column.text.is_none());
        let attempts =
            if guesses { &[Attempt::Guess, Attempt::Retry][..] } else { &[Attempt::Exact] };
        let most_blocks = RESIDENT_BLOCKS * self.multiprocessors();
        let (bounds, faults) = (self.take(most_blocks), self.faults());
        for &attempt in attempts {
            let table = Table { attempt, ..table };
            let step = if attempt == Attempt::Guess {
                (len.bound / SAMPLES).max(LEAST_SAMPLE_STEP)
            } else {
                1
            };
            let blocks = tiles(&MEASURE, len.bound.div_ceil(step)).min(most_blocks);
            for (number, column) in columns.iter().enumerate() {
                let params = measure::Params {
                    table,
                    column: for_kernels(column),
                    number: number as u32,
                    is_last: number + 1 == columns.len(),
                    step: step as u32,
                    blocks: blocks as u32,
                    bounds,
                    faults,
                };
                self.launch(&MEASURE, blocks, params);
                self.launch(&PLACE, 1, params);
            }
            let params = PackParams { table, keys: keys.start.cast(), pads };
            self.launch(&PACK_ROWS, self.looping_blocks(&PACK_ROWS, len.bound), params);
        }
        table
    }

    /// Finds the `limit` least of `len` keys, with all that tie with them. Returns those keys and their
    /// count, and writes their rows to `rows`.
    fn shortlist(
        &mut self,
        keys: Array,
        len: Array,
        limit: usize,
        rows: Array,
    ) -> Result<(Array, Array)> {
        let threshold = self.take_array(1, 8);
        let last = ByRank::new(sort_of(keys), Ranks::Listed([limit - 1].into_iter().collect()));
        self.scoped(|plan| ByRank { keys: threshold, ..last }.plan(plan))?;

        let kept = self.take_array(keys.len as u64, 8);
        let tiles = tiles(&SHORTLIST, keys.len as u64);
        let (count, look_back) = self.zeroed(|plan| (plan.take(1u32), plan.look_back(1, tiles)));
        let params = ShortlistParams {
            keys: keys.start.cast(),
            len: len.start.cast(),
            threshold: threshold.start.cast(),
            kept_keys: kept.start.cast(),
            kept_rows: rows.start.cast(),
            count,
            look_back,
        };
        self.launch(&SHORTLIST, tiles.min(self.enough_blocks()), params);
        Ok((kept, counter(count)))
    }

    /// Sorts the runs of equal keys among the first `len` by the later words of their rows.
    fn break_ties(
        &mut self,
        order: &TableOrder,
        layout: Layout,
        keys: Array,
        rows: Array,
        len: Array,
    ) -> Result<()> {
        let (bound, needed) = (order.len as u64, later_words(&order.columns));
        if needed == 0 || bound < 2 {
            return Ok(());
        }
        // A round costs a dozen launches even if no row is tied, which only a long table can afford often.
        let rounds = needed.min((bound.ilog2() / 2).saturating_sub(2));
        let look_back = self.zeroed(|plan| plan.look_back(rounds + 1, tiles(&FIND_TIES, bound)));
        let offset_counts = self.zeroed(|plan| plan.take::<u32>(rounds + 1));
        // Each group has at least two rows. A round reads one list, and writes the other.
        let lists = [(); 2].map(|()| (self.take(bound), self.take(bound / 2)));
        let mut ties = Ties {
            layout,
            len: keys.len_or(Some(len)),
            rows: rows.start.cast(),
            keys: keys.start.cast(),
            numbers: self.take(bound),
            groups: Groups::ALL_ROWS,
            limit: order.indices.len as u32,
        };
        for round in 0..needed.min(rounds + 1) {
            let (offsets, cursors) = lists[round as usize % 2];
            let left = Groups { offset_count: offset_counts.skip(round), offsets, cursors };
            let params =
                FindParams { ties, left, look_back: LookBack { epoch: round, ..look_back } };
            self.launch(&FIND_TIES, self.looping_blocks(&FIND_TIES, bound), params);
            ties.groups = left;
            if round == rounds {
                self.merge_ties(ties);
                break;
            }
            self.launch(&NEXT_KEYS, self.looping_blocks(&NEXT_KEYS, bound), ties);
            self.scoped(|plan| plan.sort_groups(ties))?;
        }
        Ok(())
    }

    /// Sorts the rows of each group by their keys.
    fn sort_groups(&mut self, Ties { keys, rows, len, groups, .. }: Ties) -> Result<()> {
        let arrays = KeyValueArrays { keys: keys.cast(), values: rows.cast(), value_bytes: 4 };
        let order = Order::whole(8, Encoding::Unsigned, false).for_sort();
        let data = SortArgs {
            order,
            from: arrays,
            to: arrays,
            len: Len::of(len.bound),
            wide_indices: Global::NULL,
        };
        let sort = Sort { data, widths: Widths { key: 8, value: 4, packed: false } };
        let count = Len { bound: len.bound, on_device: counter(groups.offset_count).integers() };
        self.segments(sort, Integers { array: groups.offsets.cast(), wide: false }, count, true)
    }

    fn merge_ties(&mut self, ties: Ties) {
        let [tickets, finished, unfinished] =
            self.zeroed(|plan| [(); 3].map(|()| plan.take(MAX_PASSES + 1)));
        let params =
            merge::Params { ties, phases: PhaseCounters { tickets, finished }, unfinished };
        let blocks =
            tiles(&MERGE_TIES, ties.len.bound).min(RESIDENT_BLOCKS * self.multiprocessors());
        self.launch(&MERGE_TIES, blocks, params);
    }

    /// The grid of a kernel that loops over the tiles of `len` elements.
    fn looping_blocks(&self, kernel: &Info, len: u64) -> u64 {
        tiles(kernel, len).min(self.enough_blocks())
    }
}

fn sort_of(keys: Array) -> Description {
    Description::sort(SortKey::unsigned(keys))
}

/// A word on the device, as a length for other operations.
fn counter(word: Global<u32>) -> Array {
    Array::at(word.address(), 1, 4)
}

/// The most words that a row can have after its first.
fn later_words(columns: &[KeyColumn]) -> u32 {
    if columns.iter().any(|column| column.text.is_some()) {
        return u32::MAX;
    }
    let bits =
        |column: &KeyColumn| 8 * column.key.field.bytes as u32 + u32::from(column.nulls.is_some());
    columns.iter().map(bits).sum::<u32>().saturating_sub(u64::BITS).div_ceil(LATER_BITS)
}

fn for_kernels(&KeyColumn { key: SortKey { array, field }, text, nulls }: &KeyColumn) -> Column {
    Column {
        values: array.skip_bytes(field.offset).start,
        text: text.map_or(Global::NULL, |text| text.start.cast()),
        // Kernels read a negative offset as one above the maximum of its type.
        text_len: text.map_or(0, |text| array.max_index().min(text.len as u64)),
        validity: nulls
            .map_or(Global::NULL, |nulls| nulls.bitmap.skip_bytes(nulls.offset / 8).start.cast()),
        infinity: if field.is_numeric() { field.infinity << (64 - 8 * field.bytes) } else { 0 },
        validity_bit: nulls.map_or(0, |nulls| nulls.offset as u32 % 8),
        stride: array.element_bytes as u32,
        bytes: field.bytes as u32,
        kind: if text.is_some() { Column::STRINGS } else { field.encoding as u32 },
        descending: field.descending.into(),
        nulls_first: nulls.is_some_and(|nulls| nulls.are_first).into(),
    }
}
