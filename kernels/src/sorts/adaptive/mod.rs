//! The adaptive sort: split the keys into buckets that fit a block, then sort each in a block.
//!
//! A split moves no key out of its tile. It orders each tile by bucket, and notes in a table where
//! each bucket's *run* lies. Whoever reads a bucket gathers its runs. So nothing is counted ahead,
//! no block waits for another, every write is contiguous, and a stable split costs no look-back.
//!
//! | Step | One block takes | Reads | Writes |
//! |---|---|---|---|
//! | [`launches::Survey`] | a sample of a span | input | its map |
//! | [`launches::SplitTop`] | a tile | input | home, or spare |
//! | [`plan::Plan`] | a top bucket, now a *segment* | a sample of it | its map and *pieces* |
//! | [`launches::SplitPieces`] | a piece: a tile's worth of runs | home | spare |
//! | [`launches::Finish`] | a bucket | spare | output |
//! | [`rounds::Rounds`] | whatever was too large for a block | spare, home | output |
//!
//! A span that is short enough for one split goes straight to the spare copy, and skips the next
//! two steps. If it is the only span, the last kernel does all the work.

mod cutting;
mod finish;
pub mod launches;
pub mod limits;
mod map;
pub mod plan;
mod presorted;
mod publish;
pub mod rounds;
mod runs;
mod sample;
mod split;
mod survey;
pub mod workspace;

pub use limits::Limits;
pub use sample::Sample;

use crate::data::{KeyValueArrays, SortArgs, Spans};
use presorted::Findings;
use workspace::Workspace;

/// The parameters of every adaptive kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The input and the output.
    pub data: SortArgs,
    /// The parts of it to sort: the first segments.
    pub spans: Spans,
    /// The output arrays, with a stand-in for the keys if they are not wanted.
    pub primary: KeyValueArrays,
    /// Scratch as large as `home`.
    pub alternate: KeyValueArrays,
    /// The lists and tables.
    pub work: Workspace,
    /// How to size buckets.
    pub limits: Limits,
    /// The tile of both splits of round 0.
    pub split_tile: u32,
    /// The tile of [`rounds::Rounds`], and so the length of a stray piece.
    pub stray_len: u32,
    /// See [`Sample::seed`].
    pub seed: u32,
    /// Whether [`rounds::Rounds`] starts from the input, which must be one span, or from what
    /// [`launches::Finish`] left.
    pub one_launch: bool,
    /// Whether the input is one span that is sorted in place, and so is worth checking for order.
    pub checks_order: bool,
    /// Whether the keys are bare, so that equal ones cannot be told apart.
    pub keys_only: bool,
}

impl Params {
    fn len(&self) -> u32 {
        self.data.len.get() as u32
    }

    /// Begins to read what the survey found of the input's order.
    fn findings(&self) -> Findings {
        Findings::load(self)
    }
}
