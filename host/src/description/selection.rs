//! What a top-k or a selection by rank reads and writes.

use smallvec::SmallVec;

use super::array::Array;
use super::sort::Description;
use super::spans::{Axis, Spans};
use crate::checks::{check_counting, check_len, check_short};
use crate::error::{Error, Result};

/// The ranks that are wanted of each row.
#[derive(Clone)]
pub(crate) enum Ranks {
    /// The first `k`, or as many as a row has.
    First(usize),
    /// These, in this order.
    Listed(SmallVec<[usize; 4]>),
}

/// The keys at some ranks of a stable sort of each row. Each output has one element for each row and
/// rank.
#[derive(Clone)]
pub(crate) struct ByRank {
    /// The sort, of one key column.
    pub input: Description,
    pub ranks: Ranks,
    /// A length for each row, on the device. Only a top-k can have this, `ks` or `counts`.
    pub lens: Option<Array>,
    /// A `k` for each row, on the device.
    pub ks: Option<Array>,
    /// Whether a row that has a NaN gives that for every rank. The order is then numeric.
    pub propagates_nans: bool,
    /// Receives the keys.
    pub keys: Array,
    /// Receives their indices.
    pub indices: Option<Array>,
    /// A column with an element for each key, and the array that receives those of the results.
    pub values: Option<[Array; 2]>,
    /// Receives the number of results of each row.
    pub counts: Option<Array>,
}

impl ByRank {
    /// A selection that has no options and no outputs yet.
    pub fn new(input: Description, ranks: Ranks) -> Self {
        let keys = Array::placeholder::<u8>(0);
        let [lens, ks, indices, counts] = [None; 4];
        Self { input, ranks, lens, ks, propagates_nans: false, keys, indices, values: None, counts }
    }

    /// The number of results that each row has space for.
    pub fn columns(&self) -> usize {
        match &self.ranks {
            Ranks::First(k) => *k,
            Ranks::Listed(ranks) => ranks.len(),
        }
    }

    /// The length of each row, or the most that a segment can have.
    pub fn width(&self) -> usize {
        match self.input.spans {
            Spans::Rows { width, .. } | Spans::Axis(Axis { width, .. }) => width,
            _ => self.input.len,
        }
    }

    /// Whether only the device knows how many keys or results each row has.
    pub fn is_ragged(&self) -> bool {
        self.has_segments() || self.lens.is_some() || self.ks.is_some()
    }

    pub fn has_segments(&self) -> bool {
        matches!(self.input.spans, Spans::Segments { .. })
    }

    /// Checks all but the outputs, and returns the length that those must have.
    pub fn result_len(&self) -> Result<usize> {
        let (input, width) = (&self.input, self.width());
        input.spans.check(input.len)?;
        input.spans.check_device_offsets(input.len)?;
        if let Spans::Axis(_) = input.spans.simplest(input.len) {
            check_short("a selection along an axis", input.len)?;
            if self.is_ragged() {
                let second = if self.lens.is_some() { "lens_from" } else { "k_from" };
                return Err(Error::ConflictingOptions { first: "axis", second });
            }
        }
        if !self.has_segments() {
            check_short("a row of a top-k or a selection", width)?;
        }
        match self.ranks {
            Ranks::First(k) if self.has_segments() => _ = check_short("a top-k of a segment", k)?,
            Ranks::First(k) if k > width => return Err(Error::TooFewKeys { k, width }),
            Ranks::First(_) => {}
            Ranks::Listed(ref ranks) => {
                if let Some(&rank) = ranks.iter().find(|&&rank| rank >= width) {
                    return Err(Error::RankOutOfRange { rank, width });
                }
            }
        }
        let rows = input.span_count();
        if let Spans::Axis(_) = input.spans.simplest(input.len) {
            check_short("a selection along an axis", rows.saturating_mul(self.columns()))?;
        }
        for (what, array) in
            [("length buffer", self.lens), ("buffer of ks", self.ks), ("count buffer", self.counts)]
        {
            array.map_or(Ok(()), |array| check_len(what, rows, array.len))?;
        }
        self.counts.map_or(Ok(()), |counts| check_counting(counts.max_index(), self.columns()))?;
        // A length that saturates fits no buffer.
        Ok(rows.saturating_mul(self.columns()))
    }

    /// Checks the whole selection.
    pub fn check(&self) -> Result<()> {
        let len = self.result_len()?;
        check_len("result buffer", len, self.keys.len)?;
        self.indices.map_or(Ok(()), |indices| check_len("index array", len, indices.len))?;
        self.values.map_or(Ok(()), |[from, to]| {
            check_len("values column", self.input.len, from.len)?;
            check_len("buffer for the values", len, to.len)
        })
    }
}
