//! What the host passes to each kernel of the adaptive sort.

use super::limits::Limits;
use super::narrow::Narrow;
use super::workspace::Workspace;
use crate::data::{KeyValueArrays, SortArgs, Spans};
use crate::simt::Global;

/// The parameters of every adaptive kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The input and the output.
    pub data: SortArgs,
    /// The parts of the input to sort, each on its own.
    pub spans: Spans,
    /// The output arrays. If the caller wants no keys, scratch takes their place.
    pub primary: KeyValueArrays,
    /// Scratch as large as `primary`.
    pub alternate: KeyValueArrays,
    /// Null, or a word that says how far the one span is shifted in those two buffers and in the
    /// output. The input is not shifted. The span must then be split twice.
    pub shift: Global<u32>,
    /// The lists and tables.
    pub work: Workspace,
    /// The counting sort for narrow keys. Only a keys-only sort of one span, in several launches, may
    /// try it.
    pub narrow: Narrow,
    /// How to size buckets.
    pub limits: Limits,
    /// The tile size of both splits of round 0.
    pub split_tile: u32,
    /// The tile size of [`Rounds`](super::rounds::Rounds), which is also the length of each piece
    /// that it copies back.
    pub round_tile: u32,
    /// See [`Sample::seed`](super::Sample::seed).
    pub seed: u32,
    /// Whether `Rounds` starts from the input, which must then be one span. Otherwise it starts from
    /// the oversized buckets that [`Finish`](super::launches::Finish) listed.
    pub one_launch: bool,
    /// Whether to check if the input is already in order. It must be one span, sorted in place.
    pub checks_order: bool,
    /// Whether the sort is keys-only, so that equal keys cannot be told apart.
    pub keys_only: bool,
}

impl Params {
    /// Whether the first launch surveys the input.
    pub fn has_survey(&self) -> bool {
        self.checks_order | self.narrow.is_tried()
    }

    pub(super) fn len(&self) -> u32 {
        self.data.len.get() as u32
    }
}
