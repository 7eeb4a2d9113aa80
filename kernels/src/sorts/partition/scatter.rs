//! The pass that moves each key to the area of its part.
//!
//! A block orders its tile by part, and claims space in each area. It does so by look-back if the
//! order of tiles matters, and by an atomic in a keys-only sort.

use core::ops::Range;

use super::params::{MAX_PARTS, Params};
use crate::collective::{Ranking, Stage, Tag, Tile, copy_in_warp};
use crate::data::{KeyValueArrays, Payload, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Shape, Shared, opaque, warp};

/// The look-back states that a thread reads at once. Tiles are quick, so the walk back is long.
const WINDOW: usize = 16;

/// The boundary between a part and the next: a sampled ordinal, and about where in the input it was.
/// Tiles that start after that position send equal keys to the later part. So parts are balanced
/// however often a key repeats, and equal keys stay in order.
#[derive(Clone, Copy)]
struct Splitter<K> {
    ordinal: K,
    position: u64,
}

impl<K: Word> Splitter<K> {
    /// The splitter after `part`. No key passes that of the last part.
    fn after(params: &Params, part: u32) -> Self {
        if part + 1 >= params.parts {
            return Self { ordinal: K::MAX, position: u64::MAX };
        }
        let rank = (part + 1) * params.part_samples;
        let position = u64::from(params.sample_numbers.load(rank)) * u64::from(params.stride);
        Self { ordinal: params.samples.cast().load(rank), position }
    }

    /// The greatest ordinal that stays before this splitter in the tile at `start`, if any does.
    fn limit(self, start: u64) -> Option<K> {
        match start > self.position {
            true => (self.ordinal > K::ZERO).then(|| self.ordinal - K::ONE),
            false => Some(self.ordinal),
        }
    }
}

/// Scatters one tile in each block.
pub struct Scatter<K, V, S> {
    stage: Stage<K, V, S>,
    ticket: Shared<u32>,
    /// Each splitter's [limit](Splitter::limit) in this tile, or zero if it has none.
    limits: Shared<K>,
    /// The number of splitters that have none. The parts before those get no key of this tile.
    first_part: Shared<u32>,
    /// Each part's first slot in the ordered tile, and then the tile's length.
    starts: Shared<u32>,
    /// The index in the areas of each part's first slot, or [`NO_SPACE`].
    targets: Shared<u64>,
}

/// The target of a run that does not fit its area, and is not written.
const NO_SPACE: u64 = u64::MAX;

impl<K: Word, V: Payload, S: Shape> Kernel for Scatter<K, V, S> {
    name!(Scatter<K: Word, V: Payload, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self {
            stage: Stage::carve(arena, Ranking::<S>::counters(Self::DIGITS, V::STABLE)),
            ticket: arena.take(1),
            limits: arena.take(MAX_PARTS),
            first_part: arena.take(1),
            starts: arena.take(MAX_PARTS + 1),
            targets: arena.take(MAX_PARTS),
        }
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (stage, data) = (self.stage, &params.data);
        if params.needs_sorting.load(0u32) == 0 {
            return;
        }
        let number = match V::STABLE {
            true => params.look_back.claim(block, self.ticket),
            false => block.index(),
        };
        let (tile, start) = Tile::numbered(block, number, data.len.get());
        if tile.len == 0 {
            return;
        }

        // The first warp has a lane for each part. Its loads overlap with those of the keys.
        let splitter = (block.warp() == 0).then(|| Splitter::after(params, warp::lane()));
        let ordinals = data.order.ordinals::<K, S>(stage.load(tile, data.from, start, 0));
        splitter.inspect(|splitter| self.store_limit(splitter.limit(start)));
        block.sync();

        let digits = self.digits(ordinals);
        let on_run = |digit: u32, slots: Range<u32>| {
            if V::STABLE {
                params.look_back.announce(number, digit, (slots.end - slots.start).into());
            }
            if (digit + 1).is_multiple_of(Self::SPREAD) {
                self.starts.store((digit + 1) / Self::SPREAD, slots.end);
            }
        };
        if V::STABLE {
            stage.order_tags(tile, Self::DIGITS, digits, on_run);
        } else {
            let slots = stage.ranking(tile, Self::DIGITS, false).slots(digits, on_run);
            let keys = data.order.keys::<K, S>(ordinals);
            tile.rows(|i| stage.keys.store(slots[i], keys[i]));
        }
        if block.warp() == 0 {
            self.claim_space(params, number);
        }
        block.sync();
        self.write_runs(block, params.areas);
    }
}

impl<K: Word, V: Payload, S: Shape> Scatter<K, V, S> {
    /// The digits that a part is ranked as. With few parts, the lanes' shared atomics would collide,
    /// so an unstable ranking gives different lanes different digits.
    const SPREAD: u32 = if V::STABLE { 1 } else { 16 };
    const DIGITS: u32 = MAX_PARTS * Self::SPREAD;

    /// Stores the limit of this lane's part. One whole warp calls this.
    fn store_limit(&self, limit: Option<K>) {
        let missing = warp::ballot(limit.is_none());
        self.limits.store(warp::lane(), limit.unwrap_or(K::ZERO));
        if warp::lane() == 0 {
            self.first_part.store(0, missing.count_ones());
            self.starts.store(0, 0);
        }
    }

    /// Finds each key's part by a binary search of the limits, and returns its digit.
    fn digits(&self, ordinals: S::Items<K>) -> S::Items<u32> {
        // Search positions count bytes, which saves each load a multiplication.
        let (size, limits) = (size_of::<K>() as u32, self.limits.cast::<u8>());
        let (middle, least) = (self.limits.load(MAX_PARTS / 2 - 1), self.first_part.load(0) * size);
        let mut positions =
            S::items(|i| if ordinals[i] > middle { MAX_PARTS / 2 * size } else { 0 });
        for level in S::steps(MAX_PARTS.ilog2() - 1) {
            let step = (MAX_PARTS / 4) >> level;
            for i in 0..S::ITEMS {
                if ordinals[i] > limits.skip(positions[i]).cast().load(step - 1) {
                    // Hide the sum from LLVM, which would turn this predicated add into a select and
                    // an add.
                    positions[i] = opaque(positions[i] + step * size);
                }
            }
        }
        S::items(|i| positions[i].max(least) / size * Self::SPREAD + warp::lane() % Self::SPREAD)
    }

    /// Finds the target of this lane's part.
    fn claim_space(&self, params: &Params, number: u32) {
        let part = warp::lane();
        if part < params.parts {
            let count = u64::from(self.starts.load(part + 1) - self.starts.load(part));
            let mut before = if count > 0 { params.counts.skip(part).fetch_add(count) } else { 0 };
            if V::STABLE {
                before = params.look_back.resolve::<WINDOW>(number, part, count, 0);
            }
            let fits = before + count <= params.capacity.into();
            self.targets
                .store(part, if fits { params.area_start(part) + before } else { NO_SPACE });
        }
    }

    /// Each warp writes an equal share of the slots, run by run, in rows that are aligned in the area.
    fn write_runs(&self, block: Block<S>, to: KeyValueArrays) {
        let (stage, share) = (self.stage, block.warp() * Tile::<S>::STRETCH);
        let start = self.starts.load(warp::lane()).max(share);
        let end = self.starts.load(warp::lane() + 1).min(share + Tile::<S>::STRETCH);
        let mut parts = warp::ballot(start < end);
        while parts != 0 {
            let part = parts.ilog2();
            parts ^= 1 << part;
            let first = warp::shuffle(start, part);
            let len = warp::shuffle(end, part) - first;
            let target = match self.targets.load(part) {
                NO_SPACE => continue,
                target => target + u64::from(first - self.starts.load(part)),
            };
            let (keys, values) = (to.keys.cast().skip(target), to.values.cast().skip(target));
            let place = |at| {
                if V::STABLE { Tag::position(stage.words.load(first + at)) } else { first + at }
            };
            let read = |at| {
                let place = place(at);
                (stage.keys.load(place), stage.values.load(place))
            };
            copy_in_warp(len, keys.skew(), read, |at, (key, value)| {
                keys.store(at, key);
                if to.values_are_words::<V>() {
                    values.store(at, value);
                }
            });
            if let Some(values) = to.packed_values::<V>() {
                let route = |at| Some((place(at), target + u64::from(at)));
                values.store((warp::lane(), 32), stage.values, len, route);
            }
        }
    }
}
