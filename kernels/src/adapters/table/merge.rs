//! Finishes the groups that are still tied after the last round, however many rounds they would need.
//!
//! This is a bottom-up merge sort of every group at once. In each pass, a row finds its place by a binary
//! search of the neighbouring run. Comparisons start at the group's cursor.

use core::marker::PhantomData;

use super::compare::Difference;
use super::ties::Ties;
use super::words::Cursor;
use crate::collective::{PhaseCounters, Phases};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, warp};

/// The most passes: 31 for 2^31 rows, and one that copies them back.
pub const MAX_PASSES: u32 = 32;

/// The parameters of [`MergeTies`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The rows and their groups. The keys are no longer needed, and serve as the alternate buffer.
    pub ties: Ties,
    /// The counters for [`MAX_PASSES`] phases.
    pub phases: PhaseCounters,
    /// Zeroed. A flag for each pass, which is set if it leaves some group in several runs.
    pub unfinished: Global<u32>,
}

/// Runs all the passes in one launch. A thread takes one row at a time.
pub struct MergeTies<S> {
    mailbox: Shared<u32>,
    shape: PhantomData<S>,
}

impl<S: Shape> Kernel for MergeTies<S> {
    name!(MergeTies<S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { mailbox: arena.take(2), shape: PhantomData }
    }

    fn run(self, block: Block<S>, Params { ties, phases, unfinished }: &Params) {
        if ties.groups.is_empty() {
            return;
        }
        let (len, mut phases) =
            (ties.len.get() as u32, Phases::begin(block, *phases, self.mailbox));
        let (mut from, mut to, mut pass) = (ties.rows, ties.keys.cast::<u32>(), 0);
        loop {
            for tile in phases.share(block, len.div_ceil(S::THREADS)) {
                let place = tile * S::THREADS + block.thread();
                if move_row(ties, [from, to], place, len, pass) {
                    unfinished.skip(pass).store_relaxed(1);
                }
            }
            if to == ties.rows && unfinished.skip(pass).load_relaxed() == 0 {
                return;
            }
            (from, to, pass) = (to, from, pass + 1);
        }
    }
}

/// Moves the row at `place` to where it belongs once its run of `1 << pass` rows is merged with its
/// neighbour. Returns true to one row of each group that is longer than both. The whole warp must call it.
fn move_row(ties: &Ties, [from, to]: [Global<u32>; 2], place: u32, len: u32, pass: u32) -> bool {
    let group = ties.group(place, len);
    let (size, width) = (group.end - group.start, 1 << pass);
    let (row, index) =
        if group.exists() { (from.load(place), place - group.start) } else { (0, 0) };
    let (own_start, is_left) = (index & !(width - 1), index & width == 0);
    let other_start = (own_start ^ width).min(size);
    let other = from.skip(group.start + other_start);

    // The rows of the other run that come before this one. The left run wins ties.
    let (mut low, mut high) = (0, (size - other_start).min(width));
    while warp::ballot(low < high) != 0 {
        let (middle, is_searching) = (low.midpoint(high), low < high);
        let (probe, cursor) =
            if is_searching { (other.load(middle), group.cursor) } else { (0, Cursor::END) };
        let [theirs, mine] = Difference::find(ties.layout, [probe, row], cursor).words;
        if is_searching {
            let is_before = theirs < mine || theirs == mine && !is_left;
            (low, high) = if is_before { (middle + 1, high) } else { (low, middle) };
        }
    }
    if group.exists() {
        to.store(group.start + (index & !width) + low, row);
    }
    index == 0 && size.div_ceil(2) > width
}
