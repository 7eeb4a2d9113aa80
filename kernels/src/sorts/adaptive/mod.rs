//! The adaptive sort: split the keys into buckets that fit a block, then sort each in a block.
//!
//! It is a sample sort, with the splitter tree of Sanders and Winkel's super scalar sample sort and
//! the equality buckets of IPS⁴o (Axtmann, Witt, Ferizovic and Sanders).
//!
//! A split moves no key out of its tile. It orders each tile by bucket, and records in a *run
//! table* where each bucket's run lies. The block that reads a bucket gathers its runs. So there is
//! no histogram pass and no look-back, every write is contiguous, and the split is stable.
//!
//! | Kernel | One block takes | Reads | Writes |
//! |---|---|---|---|
//! | [`launches::SampleSpans`] | a sample of a span | input | its splitters |
//! | [`launches::SplitTop`] | a tile | input | primary buffer |
//! | [`plan::PlanPieces`] | a top-level bucket | a sample of it | its splitters and *pieces* |
//! | [`launches::SplitPieces`] | a piece: a tile's worth of runs | primary | alternate |
//! | [`launches::Finish`] | a bucket | alternate | output |
//! | [`rounds::Rounds`] | buckets that were too large for a block | alternate, primary | output |
//!
//! A span that is short enough for one split goes straight to the alternate buffer, and skips the
//! next two kernels. If it is the only span, the last kernel does all the work.
//!
//! While one block samples a whole input, the others survey it. If it is in order already, or
//! [`narrow`], the kernels in between end at once.

#[cfg(not(target_arch = "nvptx64"))]
pub mod capacities;
mod classifier;
mod finish;
mod gather;
pub mod launches;
pub mod limits;
pub mod narrow;
mod params;
mod pieces;
pub mod plan;
mod presorted;
mod publish;
pub mod rounds;
mod sample;
mod sampler;
mod split;
mod survey;
pub mod workspace;

pub use limits::Limits;
pub use params::Params;
pub use sample::Sample;
pub(crate) use sample::random_bits;
