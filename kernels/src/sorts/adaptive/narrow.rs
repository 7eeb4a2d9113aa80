//! A counting sort for keys without values that differ within a window of 16 bits, such as dates,
//! categories, small integers and floats that were rounded to a shorter type.
//!
//! Every block of the survey guesses the same window from the same few keys, and adds its share of the
//! input to a [`Histogram`] until a key falls outside. If none does, [`Fill`] writes the output.

use core::marker::PhantomData;

use super::params::Params;
use super::sample::Sample;
use super::survey::{Flag, Share};
use crate::collective::{BlockScan, Bounds, Sums, fill_in_warp};
use crate::data::{NoValue, SortOrder, Word};
use crate::simt::{Arena, Block, Dims, Global, Plain, Shape, Shared, opaque, strided, warp};

/// The width of a window. A key's *value* is its place in the window.
const BITS: u32 = 16;
const VALUES: u32 = 1 << BITS;

/// Shared memory cannot hold a counter for each value, so a block gives counters to a *page* of
/// values when it first meets one. Floats leave most pages between their two signs empty.
const PAGE: u32 = 128;
const PAGES: u32 = VALUES / PAGE;

/// A block that meets more pages than this gives up.
const FRAMES: u32 = 64;

/// The first counter of one more frame, which takes the counts of pages that have none yet.
const NO_FRAME: u32 = FRAMES * PAGE;

/// The length of [`Narrow::counts`].
pub const COUNTS: u32 = VALUES + PAGES;

/// The scratch of the counting sort. It is null if that is not tried.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Narrow {
    /// The window, once it is guessed.
    pub window: Global<Window>,
    /// Zeroed counts of each value, and then of each page.
    pub counts: Global<u32>,
}

impl Narrow {
    /// For a sort that does not try to count.
    pub const NONE: Self = Self { window: Global::NULL, counts: Global::NULL };

    /// Whether the sort tries to count.
    pub fn is_tried(&self) -> bool {
        !self.window.is_null()
    }
}

/// The keys whose ordinal, shifted right, is one of the 65,536 values from `least` on, and whose own bits
/// below the shift are `low_bits`. Those bits of a float's ordinal would depend on its sign.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Window<K = u128> {
    least: K,
    low_bits: K,
    shift: K,
}

// SAFETY: three integers of one type.
unsafe impl<K: Word> Plain for Window<K> {}

impl<K: Word> Window<K> {
    fn shift(self) -> u32 {
        self.shift.low_u32()
    }

    /// The window around 32 of the input's keys, if they fit one. The whole warp must call this.
    fn guess<S: Shape>(params: &Params, order: &SortOrder) -> Option<Self> {
        let probe = Sample { size: 32, len: params.len(), seed: params.seed };
        let key = params.data.from.keys.cast::<K>().load(probe.position(warp::lane()));
        let first = key.shuffled(|part| warp::shuffle(part, 0));
        // The lowest bit that differs among the keys is the least of those for each.
        let dead = Bounds::of((key ^ first).trailing_zeros()).of_lanes::<S>(32).min;
        let Bounds { min, max } = Bounds::of(order.ordinal(key)).of_lanes::<S>(32);

        let shift = if dead == K::BITS { 0 } else { dead.min(K::BITS - BITS) };
        let (min, span, last) =
            (min >> shift, (max >> shift) - (min >> shift), K::truncate((VALUES - 1).into()));
        (span <= last).then(|| Self {
            least: (min - min.min((last - span) >> 1)).min((K::MAX >> shift) - last),
            low_bits: first ^ first >> shift << shift,
            shift: K::truncate(shift.into()),
        })
    }

    /// The value of each key, and whether any is outside the window.
    fn values<B: Shape>(self, keys: B::Items<K>, order: &SortOrder) -> (B::Items<u32>, bool) {
        let low = (0..B::ITEMS).fold(K::ZERO, |low, i| low | keys[i] ^ self.low_bits);
        let (ordinals, mut high) = (order.ordinals::<K, B>(keys), K::ZERO);
        let values = B::items(|i| {
            let value = (ordinals[i] >> self.shift()).wrapping_sub(self.least);
            high = high | value;
            value.low_u32()
        });
        (values, high >> BITS | low & ((K::ONE << self.shift()) - K::ONE) != K::ZERO)
    }

    fn key(self, value: u32, order: &SortOrder) -> K {
        let key = order.key((self.least + K::truncate(value.into())) << self.shift());
        key >> self.shift() << self.shift() | self.low_bits
    }
}

/// Counts the keys of a narrow input.
#[derive(Clone, Copy)]
pub struct Histogram<K, S> {
    /// For each page, its first counter or [`NO_FRAME`].
    frames: Shared<u32>,
    /// For each page, how many keys have asked for it. The frames in use are counted after those.
    requests: Shared<u32>,
    counters: Shared<u32>,
    types: PhantomData<(K, S)>,
}

impl<K: Word, S: Shape> Histogram<K, S> {
    pub(super) fn carve(arena: &mut Arena) -> Self {
        Self {
            frames: arena.take(PAGES),
            requests: arena.take(PAGES + 1),
            counters: arena.take(NO_FRAME + PAGE),
            types: PhantomData,
        }
    }

    /// Counts a share of the input, or else sets [`Flag::NotNarrow`].
    pub(super) fn run(self, block: Block<S>, params: &Params, share: Share) {
        // A thread has 48 bytes of loads in flight.
        let count = |&window: &Window<K>| match K::BITS {
            ..=32 => self.count::<Dims<1, 12, 0>>(block, params, window, share),
            64 => self.count::<Dims<1, 6, 0>>(block, params, window, share),
            _ => self.count::<Dims<1, 3, 0>>(block, params, window, share),
        };
        let window = Window::guess::<S>(params, &params.data.order.for_values::<NoValue>());
        match window.filter(count) {
            Some(window) => {
                self.add_pages(block, params.narrow.counts);
                if share.index == 0 && block.thread() == 0 {
                    params.narrow.window.cast().store(0u32, window);
                }
            }
            None => block.cover(1).for_each(|_| Flag::NotNarrow.word(params).store_relaxed(1)),
        }
    }

    /// Returns whether all keys of the share were counted. If so, it ends with a barrier. A thread loads
    /// the items of `B` at once.
    fn count<B: Shape>(
        self,
        block: Block<S>,
        params: &Params,
        window: Window<K>,
        share: Share,
    ) -> bool {
        block.cover(NO_FRAME + PAGE).for_each(|counter| self.counters.store(counter, 0));
        block.cover(PAGES).for_each(|page| self.frames.store(page, NO_FRAME));
        block.cover(PAGES + 1).for_each(|page| self.requests.store(page, 0));
        let (keys, len, batch) =
            (params.data.from.keys.cast::<K>(), params.len(), S::THREADS * B::ITEMS);
        for start in strided(share.index * batch, len, share.count * batch) {
            // The last batch is padded with copies of the first key, which are counted in `NO_FRAME`.
            let (first, left) =
                (start + block.thread(), len as i32 - (start + block.thread()) as i32);
            let is_used = |i| ((i * S::THREADS) as i32) < left;
            let loaded = match start + batch <= len {
                true => B::items(|i| keys.skip(first).load(i * S::THREADS)),
                false => {
                    B::items(|i| keys.load(if is_used(i) { first + i * S::THREADS } else { 0 }))
                }
            };
            let is_refuted =
                block.thread() == 0 && Flag::NotNarrow.word(params).load_relaxed() != 0;
            let (values, is_outside) =
                window.values::<B>(loaded, &params.data.order.for_values::<NoValue>());
            if block.any(is_refuted | is_outside) {
                return false;
            }
            let count = |i, counter| {
                self.counters.counter(if is_used(i) { counter } else { NO_FRAME }).increment()
            };
            if !self.count_in_pages::<B>(block, values, count) {
                return false;
            }
        }
        block.sync();
        true
    }

    /// Calls `count` with each item and its counter. Returns false if the frames have run out. Includes
    /// barriers.
    fn count_in_pages<B: Shape>(
        self,
        block: Block<S>,
        values: B::Items<u32>,
        count: impl Fn(u32, u32),
    ) -> bool {
        let frame = |i| self.frames.load(values[i] / PAGE);
        let mut last_frame = 0;
        for i in 0..B::ITEMS {
            let frame = frame(i);
            count(i, frame + values[i] % PAGE);
            last_frame = last_frame.max(frame);
        }
        if !block.any(last_frame == NO_FRAME) {
            return true;
        }

        // Hide the values from LLVM, which would otherwise keep what it derived from them in registers.
        let (values, mut missed) = (B::items(|i| opaque(values[i])), 0u32);
        let frame = |i| self.frames.load(values[i] / PAGE);
        for i in 0..B::ITEMS {
            missed |= u32::from(frame(i) == NO_FRAME) << i;
            self.requests.counter(values[i] / PAGE).increment();
        }
        block.sync();
        let mut has_run_out = false;
        for page in block.cover(PAGES) {
            if self.requests.load(page) > 0 && self.frames.load(page) == NO_FRAME {
                let frame = self.requests.counter(PAGES).fetch_add(1);
                self.frames.store(page, frame * PAGE);
                has_run_out |= frame >= FRAMES;
            }
        }
        if block.any(has_run_out) {
            return false;
        }
        for i in 0..B::ITEMS {
            count(
                i,
                if opaque(missed) >> i & 1 != 0 { frame(i) + values[i] % PAGE } else { NO_FRAME },
            );
        }
        true
    }

    /// Adds the block's counts to those of the whole input.
    fn add_pages(self, block: Block<S>, counts: Global<u32>) {
        for page in strided(block.warp(), PAGES, S::WARPS) {
            let (frame, mut sum) = (self.frames.load(page), 0);
            if frame == NO_FRAME {
                continue;
            }
            for value in strided(warp::lane(), PAGE, 32) {
                let count = self.counters.load(frame + value);
                counts.skip(page * PAGE + value).fetch_add(count);
                sum += count;
            }
            let total = Sums::of_warp(sum, 32).total;
            if warp::lane() == 0 {
                counts.skip(VALUES + page).fetch_add(total);
            }
        }
    }
}

/// Writes the sorted keys of a narrow input. A *job* is one warp's share of a page's keys.
#[derive(Clone, Copy)]
pub struct Fill<K, S> {
    /// For each page and one more, the keys before it in the low half, and the jobs in the high half.
    before: Shared<u64>,
    block_scan: BlockScan<S>,
    key: PhantomData<K>,
}

impl<K: Word, S: Shape> Fill<K, S> {
    pub(super) fn carve(arena: &mut Arena) -> Self {
        Self {
            before: arena.take(PAGES + 1),
            block_scan: BlockScan::carve(arena),
            key: PhantomData,
        }
    }

    pub(super) fn run(self, block: Block<S>, params: &Params) {
        let (counts, keys) = (params.narrow.counts, params.data.to.keys.cast::<K>());
        let window: Window<K> = params.narrow.window.cast().load(0u32);
        // With jobs of this length, most warps get one, and none gets two unless many pages are in use.
        let warps = S::WARPS * block.count();
        let share = params.len().max(1).div_ceil(warps - warps / 32).next_multiple_of(32);
        self.scan_pages(block, counts.skip(VALUES), share);

        let jobs_before = |page| (self.before.load(page) >> 32) as u32;
        for job in strided(block.warp() * block.count() + block.index(), jobs_before(PAGES), warps)
        {
            let mut page = 0;
            for step in strided(1, PAGES.ilog2() + 1, 1) {
                let probe = page + (PAGES >> step);
                page = if jobs_before(probe) <= job { probe } else { page };
            }
            let mut done = self.before.load(page) as u32;
            let first = done + (job - jobs_before(page)) * share;
            for row in strided(page * PAGE, (page + 1) * PAGE, 32) {
                let count = counts.load(row + warp::lane());
                let sums = Sums::of_warp(count, 32);
                let (start, end) = (done + sums.before, done + sums.before + count);
                let (from, to) = (start.max(first), end.min(first + share));
                let key = window.key(row + warp::lane(), &params.data.order);
                let mut lanes = warp::ballot(from < to);
                while lanes != 0 {
                    let of_lane = |word| warp::shuffle(word, lanes.trailing_zeros());
                    fill_in_warp(keys, of_lane(from)..of_lane(to), key.shuffled(of_lane));
                    lanes &= lanes - 1;
                }
                done += sums.total;
            }
        }
    }

    /// Fills `before`, for jobs of `share` keys. Ends with a barrier.
    fn scan_pages(self, block: Block<S>, counts: Global<u32>, share: u32) {
        let mut done = 0;
        for first in strided(0, PAGES + 1, S::THREADS) {
            let page = first + block.thread();
            let count = if page < PAGES { counts.load(page) } else { 0 };
            let mine = u64::from(count.div_ceil(share)) << 32 | u64::from(count);
            let sums = self.block_scan.exclusive_sum(block, mine);
            if page <= PAGES {
                self.before.store(page, done + sums.before);
            }
            done += sums.total;
            block.sync();
        }
    }
}
