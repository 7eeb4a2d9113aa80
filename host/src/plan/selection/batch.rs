//! Some rows of a selection, as kernel parameters.

use std::ops::Range;

use gpusort_kernels::data::{Faults, Integers, MAX_LEN, Span};
use gpusort_kernels::primitives::selection::in_warp::LONGEST_WINDOW;
use gpusort_kernels::primitives::selection::{
    MAX_RANKS, MAX_WINDOWS, PerRow, Problem, Results, Values,
};
use gpusort_kernels::tuning::Selection;

use crate::description::{Array, ByRank, Description, Ranks, SortKey, Spans};
use crate::plan::copy::unit_log;

/// Consecutive rows of a selection that has results, with the kernels for its keys.
pub(super) struct Batch<'s> {
    pub selection: &'s ByRank,
    pub kernels: &'static Selection,
    /// It has no windows if the ranks are too many or too scattered for the selection kernels.
    pub problem: Problem,
    /// The length of a row, or the mean length of a segment.
    pub typical_len: u64,
    first_row: usize,
}

/// The distance from one row to the next, or zero for segments.
pub(super) fn pitch(selection: &ByRank) -> u64 {
    match selection.input.spans {
        Spans::Rows { pitch, .. } => pitch.min(selection.input.len) as u64,
        Spans::Segments { .. } => 0,
        _ => selection.width() as u64,
    }
}

impl<'s> Batch<'s> {
    pub fn new(
        selection: &'s ByRank,
        rows: Range<usize>,
        kernels: &'static Selection,
        faults: Faults,
    ) -> Self {
        let (input, pitch) = (&selection.input, pitch(selection));
        let SortKey { array: keys, field } = input.keys[0];
        let per_row = |array: Option<Array>| {
            array.map_or(PerRow::NONE, |array| PerRow {
                counts: array.skip(rows.start).integers(),
                max: array.max_index(),
            })
        };
        let (offsets, typical_len) = match input.spans {
            Spans::Segments { offsets } => {
                (offsets.skip(rows.start).integers(), input.len / input.span_count())
            }
            _ => (Integers::NONE, selection.width()),
        };
        let (windows, window_count) = windows(&selection.ranks).unwrap_or_default();
        let problem = Problem {
            order: field.order(),
            canonical: field.canonical(),
            keys: keys.skip(rows.start * pitch as usize).start,
            len: input.len as u64,
            pitch,
            width: (selection.width() as u64).clamp(1, MAX_LEN) as u32,
            rows: rows.len() as u32,
            offsets,
            lens: per_row(selection.lens),
            ks: per_row(selection.ks),
            faults,
            windows,
            window_count,
            is_plain: window_count == 1 && !selection.is_ragged(),
            wants_last: false,
            propagates_nans: selection.propagates_nans,
        };
        Self { selection, kernels, problem, typical_len: typical_len as u64, first_row: rows.start }
    }

    /// The most ranks that a job has.
    pub fn longest_window(&self) -> u32 {
        self.problem.windows.iter().map(|window| window.len).fold(0, u32::max)
    }

    /// The longest row to plan for. A segment that is longer still is only slower.
    pub fn longest_len(&self) -> u32 {
        (4 * self.typical_len).clamp(1, self.problem.width.into()) as u32
    }

    /// The sort of these rows, which are not segments.
    pub fn input(&self) -> Description {
        let Problem { keys, pitch, width, rows, .. } = self.problem;
        let (pitch, width) = (pitch as usize, width as usize);
        let key = self.selection.input.keys[0];
        let array = Array { start: keys, len: (rows as usize - 1) * pitch + width, ..key.array };
        Description {
            spans: Spans::Rows { width, pitch },
            ..Description::sort(SortKey { array, ..key })
        }
    }

    /// The outputs, from one column on. They list as many of the ranks as they can.
    pub fn results(&self, first_column: usize) -> Results {
        let ByRank { keys, indices, values, counts, .. } = *self.selection;
        let columns = self.selection.columns();
        let first = self.first_row * columns + first_column;
        let listed = match &self.selection.ranks {
            Ranks::First(_) => &[][..],
            Ranks::Listed(ranks) => &ranks[first_column..ranks.len().min(first_column + MAX_RANKS)],
        };
        let values = values.map_or(Values::NONE, |[from, to]| {
            let unit_log = unit_log(from, to).min(3);
            Values {
                from: from.skip(self.first_row * self.problem.pitch as usize).start,
                to: to.skip(first).start,
                units: (from.element_bytes >> unit_log) as u32,
                unit_log,
            }
        });
        Results {
            keys: keys.skip(first).start,
            indices: indices.map_or(Integers::NONE, |indices| indices.skip(first).integers()),
            values,
            counts: counts.map_or(Integers::NONE, |counts| counts.skip(self.first_row).integers()),
            columns: columns as u64,
            ranks: std::array::from_fn(|i| listed.get(i).map_or(0, |&rank| rank as u32)),
            rank_count: listed.len() as u32,
        }
    }
}

/// Windows that cover the ranks, and their number, unless a launch cannot take that many.
fn windows(ranks: &Ranks) -> Option<([Span; MAX_WINDOWS], u32)> {
    let (mut windows, mut sorted) = ([Span::default(); MAX_WINDOWS], [0; MAX_RANKS]);
    let ranks = match ranks {
        Ranks::First(k) => {
            windows[0].len = *k as u32;
            return Some((windows, 1));
        }
        Ranks::Listed(ranks) => ranks,
    };
    let sorted = sorted.get_mut(..ranks.len())?;
    sorted.copy_from_slice(ranks);
    sorted.sort_unstable();
    let mut count = 0;
    for rank in sorted.iter().map(|&rank| rank as u32) {
        if count == 0 || rank - windows[count - 1].start >= LONGEST_WINDOW {
            windows.get_mut(count)?.start = rank;
            count += 1;
        }
        windows[count - 1].len = rank + 1 - windows[count - 1].start;
    }
    Some((windows, count as u32))
}
