//! Reads keys, and tests them against a band.

use super::items::{Items, MAX_LOADS, vectors};
use super::job::{Job, NO_INDEX, Problem, precedes};
use crate::collective::Ranked;
use crate::data::{Canonical, Word};
use crate::simt::{Block, Global, Shape, highest_bit, opaque, strided};
use crate::sorts::adaptive::random_bits;

/// The keys from `low` up to, but not including, `high`.
#[derive(Clone, Copy)]
pub(super) struct Band<K> {
    pub low: Ranked<K>,
    pub high: Ranked<K>,
}

impl<K: Word> Band<K> {
    /// Every key.
    pub const ALL: Self = Self {
        low: Ranked { ordinal: K::ZERO, position: 0 },
        high: Ranked { ordinal: K::MAX, position: NO_INDEX },
    };
}

/// The keys that can still be in a job's window: its row, or a list of candidates.
#[derive(Clone, Copy)]
pub(super) struct Source<K> {
    /// The keys. Those of a list are canonical.
    pub keys: Global<K>,
    /// The index of each candidate in the row. It is null if the source is the row.
    pub indices: Global<u32>,
    pub len: u32,
    /// The number of the row's keys that come before all of these.
    pub below: u32,
    /// The index of the row's first NaN, if an earlier read looked for one and found it.
    pub first_nan: u32,
    /// If this is above one, the source is a sample of the row, with one key of each so many.
    pub stride: u32,
    /// Chooses those keys.
    pub seed: u32,
}

/// A random one of the `stride` positions in a stratum.
pub(super) fn stratified(seed: u32, stratum: u32, stride: u32) -> u32 {
    let offset = (u64::from(random_bits(seed, stratum)) * u64::from(stride)) >> 32;
    stratum.wrapping_mul(stride).wrapping_add(offset as u32)
}

/// Consecutive positions of a source, which a block reads at once. Its threads take turns at vectors
/// of `1 << vector_log` keys, and each thread numbers its own keys from zero: those are its *items*.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub start: u32,
    len: u32,
    vector_log: u32,
}

/// What one thread has counted, over all the parts that it has read.
pub(super) struct Tally {
    /// The keys below the band.
    pub below: u32,
    /// The least index of a NaN, if NaNs propagate.
    pub first_nan: u32,
}

/// The most keys in a part that is read in vectors.
const fn part_len<K, S: Shape>() -> u32 {
    S::THREADS * vectors::<K, S>() * (16 / size_of::<K>() as u32)
}

impl Part {
    /// How far one of a thread's items is from the start of the part.
    pub fn offset<S: Shape>(self, block: Block<S>, item: u32) -> u32 {
        (block.thread() << self.vector_log) + self.step::<S>(item)
    }

    /// How far an item is from the same thread's first.
    pub fn step<S: Shape>(self, item: u32) -> u32 {
        item + (item & u32::MAX << self.vector_log) * (S::THREADS - 1)
    }

    /// A bit for each of the thread's items whose offset is below `end`.
    fn items_before<S: Shape>(self, block: Block<S>, end: u32) -> u64 {
        let round = S::THREADS << self.vector_log;
        let in_last = (end % round).saturating_sub(block.thread() << self.vector_log);
        let count = ((end / round) << self.vector_log) + in_last.min(1 << self.vector_log);
        !u64::MAX.unbounded_shl(count)
    }
}

impl<K: Word> Source<K> {
    const VECTOR_LOG: u32 = (16 / size_of::<K>()).ilog2();

    /// The whole row of `job`.
    pub fn row(job: &Job<K>) -> Self {
        let (keys, len, indices) = (job.keys, job.len, Global::NULL);
        Self { keys, indices, len, below: 0, first_nan: NO_INDEX, stride: 1, seed: 0 }
    }

    /// Where in `keys` the key at a position is.
    fn locate(&self, position: u32) -> u32 {
        if self.stride > 1 { stratified(self.seed, position, self.stride) } else { position }
    }

    fn is_row(&self) -> bool {
        self.indices.is_null()
    }

    /// The key at a position, with its index. It is not yet an ordinal, so that the load need not wait.
    pub fn load(&self, position: u32) -> Ranked<K> {
        let position = self.locate(position);
        let index = if self.is_row() { position } else { self.indices.load(position) };
        Ranked { ordinal: self.keys.load(position), position: index }
    }

    /// The ordinals at `N` positions, with their indices.
    pub fn get<const N: usize>(&self, problem: &Problem, positions: [u32; N]) -> [Ranked<K>; N] {
        let positions = positions.map(|position| self.locate(position));
        let mut keys = positions.map(|position| self.keys.load(position));
        let indices =
            if self.is_row() { positions } else { positions.map(|at| self.indices.load(at)) };
        if !problem.canonical.is_identity() {
            keys = keys.map(|key| problem.canonical.float(key));
        }
        core::array::from_fn(|i| Ranked {
            ordinal: problem.order.ordinal(keys[i]),
            position: indices[i],
        })
    }

    /// Reads the share of the source that falls to one `member` of a `team` of blocks. For each part,
    /// calls `keep` with a bit for each of this thread's items that is in `band`.
    pub fn sift<S: Shape>(
        &self,
        block: Block<S>,
        problem: &Problem,
        band: &Band<K>,
        (member, team): (u32, u32),
        mut keep: impl FnMut(Part, u64),
    ) -> Tally {
        let mut tally = Tally { below: 0, first_nan: NO_INDEX };
        let mut count = |part: Part, sifted: Sifted| {
            if problem.propagates_nans && sifted.may_have_nan && tally.first_nan > part.start {
                tally.first_nan = tally.first_nan.min(self.first_nan(block, problem, part));
            }
            tally.below += sifted.below_low.count_ones();
            keep(part, sifted.below_high & !sifted.below_low);
        };
        // A row is read in aligned vectors, except for its two ends.
        let (mut head, mut tail) = (self.len, self.len);
        if self.is_row() && self.stride == 1 && Self::VECTOR_LOG > 0 {
            let to_aligned = (self.keys.address() as u32).wrapping_neg() % 16;
            head = self.len.min(to_aligned / size_of::<K>() as u32);
            tail = self.len - (self.len - head) % (1 << Self::VECTOR_LOG);
            let full = part_len::<K, S>();
            for start in strided(head + member * full, tail, team * full) {
                let part =
                    Part { start, len: full.min(tail - start), vector_log: Self::VECTOR_LOG };
                count(part, self.sift_vectors(block, problem, part, band));
            }
        }
        let full = S::THREADS * MAX_LOADS as u32;
        let in_head = head.div_ceil(full);
        for number in strided(member, in_head + u32::from(tail < self.len), team) {
            let (start, end) =
                if number < in_head { (number * full, head) } else { (tail, self.len) };
            let part = Part { start, len: full.min(end - start), vector_log: 0 };
            count(part, self.sift_scalars(block, problem, part, band));
        }
        tally
    }

    fn sift_scalars<S: Shape>(
        &self,
        block: Block<S>,
        problem: &Problem,
        part: Part,
        band: &Band<K>,
    ) -> Sifted {
        // Hide the thread from LLVM, which would hold every offset in a register throughout the kernel.
        let thread = opaque(block.thread());
        let offset = |i: usize| i as u32 * S::THREADS + thread;
        let position = |i| part.start + offset(i).min(part.len - 1);
        let keys = self.get::<MAX_LOADS>(problem, core::array::from_fn(position));
        let (mut below_low, mut below_high, mut may_have_nan) = (0u32, 0u32, false);
        for (i, &key) in keys.iter().enumerate() {
            let is_valid = offset(i) < part.len;
            below_low |= u32::from(is_valid & precedes(key, band.low)) << i;
            below_high |= u32::from(is_valid & precedes(key, band.high)) << i;
            may_have_nan |= self.is_row() & (key.ordinal == problem.nan());
        }
        Sifted { below_low: below_low.into(), below_high: below_high.into(), may_have_nan }
    }

    fn sift_vectors<S: Shape>(
        &self,
        block: Block<S>,
        problem: &Problem,
        part: Part,
        band: &Band<K>,
    ) -> Sifted {
        let mine = self.keys.skip(part.start).cast::<u128>().skip(block.thread());
        let mut valid = u64::MAX;
        let mut items = if part.len == part_len::<K, S>() {
            Items::<K, S>::load(|i| mine.load(i * S::THREADS))
        } else {
            valid = part.items_before(block, part.len);
            let has_vector = |i: u32| valid >> (i << Self::VECTOR_LOG) & 1 != 0;
            Items::load(|i| if has_vector(i) { mine.load(i * S::THREADS) } else { 0 })
        };
        let has_low = precedes(Band::ALL.low, band.low);

        // The two zeros have adjacent ordinals, so only a cut at one of them can tell them apart.
        let is_at_zero = |cut: Ranked<K>| Canonical::is_zero(problem.order.key(cut.ordinal));
        let mut may_have_nan = false;
        if !problem.canonical.is_identity() {
            may_have_nan = items.has_nan(&problem.canonical);
            if may_have_nan | is_at_zero(band.low) | is_at_zero(band.high) {
                items.canonicalize(&problem.canonical);
            }
        }

        // A key that ties with the cut's ordinal precedes it only if its index is lower. In all parts
        // but one, that is the same for every key, and one comparison of each will do.
        let below = |cut: Ranked<K>| {
            let (offset, mut mask) = (cut.position.saturating_sub(part.start), 0);
            if offset > 0 {
                mask = items.compare(&problem.order, cut.ordinal, true);
            }
            if offset < part.len {
                mask &= part.items_before(block, offset);
                if cut.ordinal != K::ZERO {
                    mask |= items.compare(&problem.order, cut.ordinal, false);
                }
            }
            mask & valid & Items::<K, S>::ALL
        };
        let below_low = if has_low { below(band.low) } else { 0 };
        Sifted { below_low, below_high: below(band.high), may_have_nan }
    }

    /// The least index of a NaN among this thread's items.
    fn first_nan<S: Shape>(&self, block: Block<S>, problem: &Problem, part: Part) -> u32 {
        let offsets = (0..).map(|item| part.offset(block, item));
        let mut indices = offsets.take_while(|&offset| offset < part.len).map(|at| part.start + at);
        indices.find(|&index| problem.canonical.is_nan(self.keys.load(index))).unwrap_or(NO_INDEX)
    }
}

/// How a thread's items compare with a band, with a bit for each item.
struct Sifted {
    below_low: u64,
    below_high: u64,
    may_have_nan: bool,
}

/// Calls `visit` with the position of each set bit of `mask`.
pub(super) fn for_each_bit(mut mask: u32, mut visit: impl FnMut(u32)) {
    while mask != 0 {
        let bit = highest_bit(mask);
        visit(bit);
        mask ^= 1 << bit;
    }
}
