//! Makes sure that a merge sort loses no element when its comparator fails.
//!
//! The first pass writes a tile only once it has sorted it, and no later pass writes where it reads.
//! Each launch, or *step*, has [`Faults`] of its own. After a failure, every later step copies them to
//! its own and does nothing else. The input of the first failed step is therefore intact.

use crate::data::{Fault, Faults};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Dims, Global, Shape};

/// The faults that a step can report. They are the first of [`Fault`], so a step needs only two words.
const FAULTS: [Fault; 2] = [Fault::Panicked, Fault::Inconsistent];
const WORDS: u32 = FAULTS.len() as u32;

/// How many zeroed words this many steps need.
pub fn words(steps: u32) -> u32 {
    steps * WORDS
}

/// The faults of a step, among those words.
pub fn faults_of(words: Global<u32>, step: u32) -> Faults {
    Faults(words.skip(step * WORDS))
}

fn are_set(faults: Faults) -> [bool; 2] {
    FAULTS.map(|fault| faults.word(fault).load(0u32) != 0)
}

/// Copies the faults in `from` to `to`. Returns whether there were any.
fn forward(from: Faults, to: Faults) -> bool {
    let are_set = are_set(from);
    (0..FAULTS.len()).filter(|&i| are_set[i]).for_each(|i| to.report(FAULTS[i]));
    are_set[0] | are_set[1]
}

/// Copies the previous step's faults to `own`. Returns whether it had any.
pub(super) fn inherit_faults(own: Faults) -> bool {
    forward(Faults(Global::at(own.0.address() - u64::from(4 * WORDS))), own)
}

/// The parameters of [`Recover`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The steps' words.
    pub words: Global<u32>,
    /// The number of steps.
    pub steps: u32,
    /// A bit for each step that reads the alternate buffer.
    pub reads_alternate: u64,
    /// The alternate buffer.
    pub alternate: Global<u8>,
    /// The caller's buffer.
    pub primary: Global<u8>,
    /// The size of either.
    pub bytes: u64,
    /// Where to report a failure.
    pub faults: Faults,
}

/// Reports any failure to the host. If the failed step read the alternate buffer, this copies that
/// buffer back to the caller's.
pub struct Recover;

type Threads = Dims<8, 1, 32>;

impl Kernel for Recover {
    name!(Recover);
    type Params = Params;
    type Shape = Threads;

    fn carve(_: &mut Arena) -> Self {
        Self
    }

    fn run(self, block: Block<Threads>, params: &Params) {
        let faults = |step| faults_of(params.words, step);
        if !forward(faults(params.steps - 1), params.faults) {
            return;
        }
        let failed = (0..params.steps)
            .take_while(|&step| matches!(are_set(faults(step)), [false, false]))
            .count();
        let mut at = u64::from(block.index() * Threads::THREADS + block.thread());
        while params.reads_alternate >> failed & 1 != 0 && at < params.bytes {
            params.primary.store(at, params.alternate.load(at));
            at += u64::from(block.count() * Threads::THREADS);
        }
    }
}
