//! What the first launch finds out about the whole input, while one of its blocks samples.
//!
//! Each check starts from a guess, and stops when a block finds a key that refutes it. So an input
//! with no shortcut costs each block one or two loads.

use super::params::Params;
use crate::simt::Global;

/// Which of the blocks that survey the input this is.
#[derive(Clone, Copy)]
pub struct Share {
    pub index: u32,
    pub count: u32,
}

impl Share {
    /// The share of `job` among `jobs`, of which job 0 samples.
    pub fn of(job: u32, jobs: u32) -> Self {
        Self { index: job - 1, count: jobs - 1 }
    }
}

/// A word of the workspace that starts at zero, and that any block may set.
#[derive(Clone, Copy)]
pub enum Flag {
    NotAscending,
    NotDescending,
    NotNarrow,
    OrderedTiles,
    /// In a sort of one launch, the sample is not uniform. [`Findings`] does not load this one.
    Skewed,
}

impl Flag {
    pub fn word(self, params: &Params) -> Global<u32> {
        params.work.flags().skip(self as u32)
    }
}

/// A kind of input that needs no split.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shortcut {
    Ascending,
    /// Strictly so, unless the sort is keys-only: reversing would change the order of ties.
    Descending,
    /// The keys differ in so few bits that [`narrow`](super::narrow) sorts them.
    Narrow,
}

/// The flags. Loading them does not stall the warp until they are used.
pub struct Findings {
    checks_order: bool,
    checks_width: bool,
    flags: u128,
}

impl Findings {
    pub fn load(params: &Params) -> Self {
        Self {
            checks_order: params.checks_order,
            checks_width: params.narrow.is_tried(),
            flags: params.work.flags().cast().load(0u32),
        }
    }

    fn has(&self, flag: Flag) -> bool {
        (self.flags >> (32 * flag as u32)) as u32 != 0
    }

    pub fn shortcut(&self) -> Option<Shortcut> {
        let holds = |is_checked: bool, refuted| is_checked & !self.has(refuted);
        (holds(self.checks_order, Flag::NotAscending).then_some(Shortcut::Ascending))
            .or(holds(self.checks_order, Flag::NotDescending).then_some(Shortcut::Descending))
            .or(holds(self.checks_width, Flag::NotNarrow).then_some(Shortcut::Narrow))
    }

    /// Whether the first split is in place, and its sample mostly ascends. Many tiles are then in the
    /// order of their buckets already.
    pub fn has_ordered_tiles(&self) -> bool {
        self.has(Flag::OrderedTiles)
    }
}
