//! Keeps a merge sort's data whole when its comparator fails.
//!
//! No pass writes where it reads. Each step has a word that is set if it fails, and then passed on
//! by every later step, which does nothing else. So the input of the first failed pass is intact.

use crate::data::{Fault, Faults};
use crate::kernel::{Dims, Kernel};
use crate::simt::{Arena, Block, Global};

/// What a block adds to its step's word if the comparator contradicts itself. A panic stores a one.
pub(super) const INCONSISTENT: u32 = 2;

/// Passes on any failure of the step before the one whose word this is. Returns whether it had one.
pub(super) fn follows_failure(word: Global<u32>) -> bool {
    let failure = Global::<u32>::at(word.address() - 4).load(0u32);
    if failure != 0 {
        word.store_relaxed(failure);
    }
    failure != 0
}

/// A word that stays zero, and then those of a partition and a merge for each pass.
pub fn words(passes: u32) -> u32 {
    1 + 2 * passes
}

/// The words of a pass's partition and of its merge.
pub fn words_of_pass(words: Global<u32>, pass: u32) -> [Global<u32>; 2] {
    [1, 2].map(|step| words.skip(2 * pass + step))
}

/// The parameters of [`Verdict`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The steps' words.
    pub words: Global<u32>,
    /// The number of passes. They write to the spare copy and back in turn.
    pub passes: u32,
    /// The number of elements.
    pub len: u32,
    /// Gets that number if they are now in the spare copy, and else zero.
    pub away: Global<u32>,
    /// Where to report a failure.
    pub faults: Faults,
}

/// Finds where the data is, in one thread.
pub struct Verdict;

impl Kernel for Verdict {
    type Params = Params;
    type Shape = Dims<1, 1, 32>;

    fn carve(_: &mut Arena) -> Self {
        Self
    }

    fn run(self, block: Block<Self::Shape>, params: &Params) {
        if block.thread() > 0 {
            return;
        }
        let failure = |pass| words_of_pass(params.words, pass)[1].load(0u32);
        let done = (0..params.passes).take_while(|&pass| failure(pass) == 0).count() as u32;
        params.away.store(0u32, done % 2 * params.len);
        match failure(params.passes - 1) {
            0 => {}
            failure if failure % INCONSISTENT == 1 => params.faults.report(Fault::Panicked),
            _ => params.faults.report(Fault::Inconsistent),
        }
    }
}
