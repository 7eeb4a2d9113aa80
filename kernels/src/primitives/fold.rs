//! A segmented scan across a whole grid, in one pass, that gives the same bits on every run.
//!
//! A *head* is a position at which the scan starts again. Within a tile, terms are combined in a
//! fixed order. Between tiles there is a decoupled look-back, which differs from the usual one in that
//! it folds the tiles' totals strictly from left to right. The prefix of a tile is then the same
//! whichever predecessor the look-back starts from, although a sum of floats is not associative.

use core::marker::PhantomData;

use crate::collective::{LookBack, Tile};
use crate::data::Word;
use crate::simt::{Arena, Block, Global, Shape, Shared, give_way, opaque, poll, warp};

/// How two words of 32 or 64 bits are combined.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
pub enum Operator {
    /// The wrapping sum.
    AddIntegers,
    /// The sum as `f32` or `f64`.
    AddFloats,
    /// The lesser, as unsigned integers.
    Least,
}

impl Operator {
    /// Combines a word with a later one.
    pub fn apply<W: Word>(self, a: W, b: W) -> W {
        let wide = |word: W| f64::from_bits(word.into() as u64);
        let float_sum = W::truncate(match W::BITS {
            32 => (f32::from_bits(a.low_u32()) + f32::from_bits(b.low_u32())).to_bits().into(),
            _ => (wide(a) + wide(b)).to_bits().into(),
        });
        let of_integers = if self == Self::Least { a.min(b) } else { a.wrapping_add(b) };
        if self == Self::AddFloats { float_sum } else { of_integers }
    }

    /// Calls `work` with this operator as a constant, so that a loop in it has the code of one operator.
    pub fn as_constant<T>(self, work: impl FnOnce(Self) -> T) -> T {
        match self {
            Self::AddIntegers => work(Self::AddIntegers),
            Self::AddFloats => work(Self::AddFloats),
            Self::Least => work(Self::Least),
        }
    }

    /// The word that leaves any other as it is. For floats that is `-0.0`.
    pub fn identity<W: Word>(self) -> W {
        let of_integers = if self == Self::Least { W::MAX } else { W::ZERO };
        if self == Self::AddFloats { W::ONE << (W::BITS - 1) } else { of_integers }
    }

    /// Replaces every NaN by the same one. Which payload a sum of two NaNs has is up to the compiler,
    /// and so could depend on which block added them.
    fn canonical<W: Word>(self, word: W) -> W {
        let infinity = W::truncate(if W::BITS == 32 { 0xff << 23 } else { 0x7ff << 52 });
        let nan = W::MAX >> 1;
        if (self == Self::AddFloats) & (word & nan > infinity) { nan } else { word }
    }
}

/// The fold of some consecutive terms, from the last head among them.
#[derive(Clone, Copy)]
pub struct Partial<W> {
    value: W,
    has_head: bool,
}

impl<W: Word> Partial<W> {
    /// The fold up to the end of these terms, given the fold up to their start.
    fn after(self, operator: Operator, earlier: W) -> W {
        if self.has_head { self.value } else { operator.apply(earlier, self.value) }
    }

    fn then(self, operator: Operator, later: Self) -> Self {
        Self { value: later.after(operator, self.value), has_head: self.has_head | later.has_head }
    }
}

/// The shared memory of the scan. Each thread holds consecutive terms, as in CUB's blocked
/// arrangement. It must hold an odd number of them below 32, to avoid bank conflicts.
#[derive(Clone, Copy)]
pub struct Fold<W, S> {
    /// A word for each position. The caller may use it once [`begin`](Self::begin) has returned.
    pub staged: Shared<W>,
    warp_values: Shared<W>,
    warp_heads: Shared<u32>,
    carry: Shared<W>,
    shape: PhantomData<S>,
}

impl<W: Word, S: Shape> Fold<W, S> {
    /// Takes the memory.
    pub fn carve(arena: &mut Arena) -> Self {
        let (warp_values, warp_heads) = (arena.take(S::WARPS), arena.take(S::WARPS));
        let (staged, carry) = (arena.take(S::TILE), arena.take(1));
        Self { staged, warp_values, warp_heads, carry, shape: PhantomData }
    }

    /// The position of this thread's first term.
    pub fn first(block: Block<S>) -> u32 {
        opaque(block.thread() * S::ITEMS)
    }

    /// Exchanges the items of a [`Tile`] for this thread's consecutive terms.
    pub fn blocked(self, tile: Tile<S>, striped: S::Items<W>) -> S::Items<W> {
        (0..S::ITEMS).for_each(|i| self.staged.store(tile.position(i), striped[i]));
        warp::sync();
        let first = Self::first(tile.block);
        S::items(|i| self.staged.load(first + i))
    }

    /// The fold of this thread's `terms`, from the last of their `heads`, which has a bit for each.
    pub fn of_thread(operator: Operator, terms: S::Items<W>, heads: u32) -> Partial<W> {
        let value = (0..S::ITEMS).fold(operator.identity(), |value, i| {
            Partial { value: terms[i], has_head: heads >> i & 1 != 0 }.after(operator, value)
        });
        Partial { value, has_head: heads != 0 }
    }

    /// Returns the fold of the tile's terms before this thread's, given [the fold of its
    /// own](Self::of_thread). Includes a barrier, after which warp 0 looks back from tile `number`.
    pub fn begin(
        self,
        block: Block<S>,
        operator: Operator,
        (look_back, number): (LookBack<2>, u32),
        Partial { mut value, has_head }: Partial<W>,
    ) -> Partial<W> {
        let (identity, lane) = (operator.identity::<W>(), warp::lane());
        let with_heads = warp::ballot(has_head);
        let nearest_head = 31 - (with_heads & (warp::lower_lanes() << 1) | 1).leading_zeros();
        for step in 0..5 {
            let earlier = value.shuffled(|part| warp::shuffle_up(part, 1 << step));
            value = Partial { value, has_head: lane - nearest_head < 1 << step }
                .after(operator, earlier);
        }
        if lane == 31 {
            self.warp_values.store(block.warp(), value);
            self.warp_heads.store(block.warp(), with_heads);
        }
        let previous = value.shuffled(|part| warp::shuffle_up(part, 1));
        let earlier_lanes = Partial {
            value: if lane == 0 { identity } else { previous },
            has_head: with_heads & warp::lower_lanes() != 0,
        };
        block.sync();

        let mut total = Partial { value: identity, has_head: false };
        let mut earlier_warps = total;
        for warp in 0..S::WARPS {
            earlier_warps = if warp == block.warp() { total } else { earlier_warps };
            let (value, has_head) = (self.warp_values.load(warp), self.warp_heads.load(warp) != 0);
            total = total.then(operator, Partial { value, has_head });
        }
        if block.warp() == 0 {
            let carry = States(look_back.states).resolve(operator, number, total);
            if lane == 0 {
                self.carry.store(0, carry);
            }
        }
        earlier_warps.then(operator, earlier_lanes)
    }

    /// The fold of all terms before this thread's, from the last head. A barrier must separate this
    /// from [`begin`](Self::begin), whose result is `within_tile`.
    pub fn finish(self, operator: Operator, within_tile: Partial<W>) -> W {
        within_tile.after(operator, self.carry.load(0))
    }
}

/// The status of a tile that has published the fold of its own terms.
const PARTIAL: u32 = 1;
/// The status of a tile that has published the fold up to its end.
const COMPLETE: u32 = 2;

/// Two zeroed words for each tile. Each has a status above 32 bits of a value, so a reader that finds
/// the same status in both has both halves of one value, with no fence.
#[derive(Clone, Copy)]
struct States(Global<u64>);

impl States {
    /// Publishes the `total` of `tile`, and returns the fold before it. A whole warp calls this.
    fn resolve<W: Word>(self, operator: Operator, tile: u32, total: Partial<W>) -> W {
        let is_complete = total.has_head | (tile == 0);
        self.publish(tile, if is_complete { COMPLETE } else { PARTIAL }, total.value);
        if tile == 0 {
            return operator.identity();
        }
        let before = operator.canonical(self.fold_before(operator, tile));
        if !is_complete {
            self.publish(tile, COMPLETE, operator.apply(before, total.value));
        }
        before
    }

    /// Walks back in windows of 32 tiles until one of them is complete, and folds forwards from there.
    fn fold_before<W: Word>(self, operator: Operator, tile: u32) -> W {
        let (mut end, mut folded, mut has_started) = (tile, W::ZERO, false);
        while end <= tile {
            let (complete, value) = self.wait_for_window::<W>(end);
            let value_of = |lane| value.shuffled(|part| warp::shuffle(part, lane));
            has_started |= complete != 0;
            if complete >> 31 != 0 {
                folded = value_of(31);
            } else if has_started {
                for lane in 0..32 {
                    let has_head = complete >> lane & 1 != 0;
                    folded = Partial { value: value_of(lane), has_head }.after(operator, folded);
                }
            }
            end = if has_started { end + 32 } else { end - 32 };
        }
        folded
    }

    /// Reads the 32 tiles before `end`, a lane for each, until all after the last complete one have
    /// published. Returns a bit for each that is complete, and this lane's value.
    fn wait_for_window<W: Word>(self, end: u32) -> (u32, W) {
        // Lanes that would be before tile 0 read that tile too, which is never partial.
        let tile = (end + warp::lane()).saturating_sub(32);
        loop {
            let low = self.word(tile, 0).load_relaxed();
            let high = if W::BITS == 64 { self.word(tile, 1).load_relaxed() } else { low };
            let status = if low >> 32 == high >> 32 { (low >> 32) as u32 } else { 0 };
            let (complete, missing) = (warp::ballot(status == COMPLETE), warp::ballot(status == 0));
            if missing <= complete {
                return (complete, W::truncate((high << 32 | low & 0xffff_ffff).into()));
            }
            poll();
        }
    }

    fn publish<W: Word>(self, tile: u32, status: u32, value: W) {
        let half = warp::lane();
        if half < W::BITS / 32 {
            give_way();
            let bits = (value >> (32 * half)).low_u32();
            self.word(tile, half).store_relaxed(u64::from(status) << 32 | u64::from(bits));
        }
    }

    fn word(self, tile: u32, half: u32) -> Global<u64> {
        self.0.skip(2 * u64::from(tile) + u64::from(half))
    }
}

/// The `S::ITEMS` bits from bit `first` on, in a bitmap whose words `word` reads. It reads one word
/// past the one that has bit `first`.
pub fn bits_at<S: Shape>(first: u32, word: impl Fn(u32) -> u32) -> u32 {
    let pair = u64::from(word(first / 32 + 1)) << 32 | u64::from(word(first / 32));
    (pair >> (first % 32)) as u32 & ((1 << S::ITEMS) - 1)
}
