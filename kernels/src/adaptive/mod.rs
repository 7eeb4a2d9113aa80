//! The adaptive sort: split the keys into buckets that fit a block, then sort each in a block.
//!
//! A split moves no key out of its tile. It orders each tile by bucket, and notes in a table where
//! each bucket's *run* lies. Whoever reads a bucket gathers its runs. So nothing is counted ahead,
//! no block waits for another, every write is contiguous, and a stable split costs no look-back.
//!
//! | Step | One block takes | Reads | Writes |
//! |---|---|---|---|
//! | [`launches::Survey`] | a sample of the input | input | the top map |
//! | [`launches::SplitTop`] | a tile | input | home |
//! | [`plan::Plan`] | a top bucket, now a *segment* | a sample of it | its map and *pieces* |
//! | [`launches::SplitPieces`] | a piece: a tile's worth of runs | home | spare |
//! | [`launches::Finish`] | a bucket | spare | output |
//! | [`rounds::Rounds`] | whatever was too large for a block | spare, home | output |
//!
//! An input small enough for one split needs only the last kernel.

mod cutting;
mod finish;
pub mod launches;
mod map;
pub mod plan;
mod presorted;
pub mod rounds;
mod runs;
mod sample;
mod split;
mod survey;
pub mod workspace;

pub use sample::position as sample_position;

use crate::data::{Columns, Transfer};
use presorted::Direction;
use workspace::{Limits, Workspace};

/// The parameters of every adaptive kernel.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The input and the output, of at most [`MAX_LEN`] keys.
    pub data: Transfer,
    /// The output arrays, with a stand-in for the keys if they are not wanted.
    pub home: Columns,
    /// Scratch as large as `home`.
    pub spare: Columns,
    /// The lists and tables.
    pub work: Workspace,
    /// How to size buckets.
    pub limits: Limits,
    /// The tile of [`rounds::Rounds`], and so the length of a stray piece.
    pub stray_len: u32,
    /// Whether [`rounds::Rounds`] starts from the input, or from what [`launches::Finish`] left.
    pub one_split: bool,
    /// Whether the keys are bare, so that equal ones cannot be told apart.
    pub bare: bool,
}

/// Positions are 32-bit, with room to step past the end.
pub const MAX_LEN: u64 = 1 << 31;

impl Params {
    fn len(&self) -> u32 {
        self.data.len.get() as u32
    }

    /// The order that the survey found the input in, if it needs no splitting.
    fn presorted(&self) -> Option<Direction> {
        let holds = |&direction: &Direction| self.work.breaks(direction).load(0u32) == 0;
        if self.data.from != self.data.to {
            return None;
        }
        Some(Direction::Ascending).filter(holds).or(Some(Direction::Descending).filter(holds))
    }
}
