//! Which thread holds which keys of a tile.

use super::Bounds;
use crate::data::Word;
use crate::simt::{Block, Global, Plain, Shape, opaque, strided, warp};

/// Up to `S::TILE` consecutive positions, dealt out to the threads of a block.
///
/// This is CUB's warp-striped arrangement. Each warp takes a consecutive stretch, in rows of 32, and
/// a thread's item `i` is its lane of row `i`. So a row is one coalesced access, and warps past the
/// end of a short tile are idle. At most one warp is partly in use. It pads its unused items with
/// harmless values, so that the other warps need no bounds check for each item.
#[derive(Clone, Copy)]
pub struct Tile<S> {
    /// The block that holds it.
    pub block: Block<S>,
    /// The number of positions in use.
    pub len: u32,
    /// The position of this thread's item 0.
    first: u32,
}

impl<S: Shape> Tile<S> {
    /// Positions that a warp takes.
    pub const STRETCH: u32 = 32 * S::ITEMS;

    /// A tile with `len` positions in use.
    pub fn new(block: Block<S>, len: u32) -> Self {
        Self { block, len, first: opaque(block.warp() * Self::STRETCH + warp::lane()) }
    }

    /// The tile that starts at `start` in an array of `len`. It is empty past the end.
    pub fn starting_at(block: Block<S>, start: u64, len: u64) -> Self {
        Self::new(block, len.saturating_sub(start).min(S::TILE.into()) as u32)
    }

    /// Tile `number` of an array of `len`, and where it starts.
    pub fn numbered(block: Block<S>, number: u32, len: u64) -> (Self, u64) {
        let start = u64::from(number) * u64::from(S::TILE);
        (Self::starting_at(block, start, len), start)
    }

    /// This block's share of the tiles of an array of `len`, which the grid covers together.
    pub fn share(block: Block<S>, len: u64) -> impl Iterator<Item = (Self, u64)> {
        let count = len.div_ceil(S::TILE.into()) as u32;
        block.jobs(count).map(move |number| Self::numbered(block, number, len))
    }

    /// The position of this thread's item `i`.
    pub fn position(self, i: u32) -> u32 {
        self.first + 32 * i
    }

    /// The array index of this thread's item `i`, if the tile starts at `start`.
    pub fn index(self, start: u64, i: u32) -> u64 {
        // Widening before the last addition lets the rows share one address register.
        start + u64::from(self.first) + u64::from(32 * i)
    }

    /// The same tile, but opaque to the compiler, which then recomputes the positions and does not
    /// keep earlier ones in registers.
    pub fn afresh(self) -> Self {
        Self { first: opaque(self.first), ..self }
    }

    /// Whether this thread's item `i` is in use.
    pub fn has(self, i: u32) -> bool {
        (32 * i as i32) < self.len as i32 - self.first as i32
    }

    /// Whether this thread's warp has any item in use, which makes it *busy*.
    pub fn warp_is_busy(self) -> bool {
        self.block.warp() * Self::STRETCH < self.len
    }

    fn warp_is_full(self) -> bool {
        (self.block.warp() + 1) * Self::STRETCH <= self.len
    }

    /// Calls `visit` for all of a busy warp's items, padding included.
    pub fn rows(self, visit: impl FnMut(u32)) {
        if self.warp_is_busy() {
            (0..S::ITEMS).for_each(visit);
        }
    }

    /// Calls `visit` for the items that are in use.
    pub fn each(self, mut visit: impl FnMut(u32)) {
        if !S::COMPACT && self.warp_is_full() {
            (0..S::ITEMS).for_each(visit);
        } else {
            let tile = self.afresh();
            tile.rows(|i| _ = tile.has(i).then(|| visit(i)));
        }
    }

    /// Replaces a busy warp's unused items by `padding(their position)`.
    pub fn pad<T: Copy>(self, mut items: S::Items<T>, padding: impl Fn(u32) -> T) -> S::Items<T> {
        if !self.warp_is_full() {
            let tile = self.afresh();
            tile.rows(|i| {
                items[i] = if tile.has(i) { items[i] } else { padding(tile.position(i)) }
            });
        }
        items
    }

    /// A value for each of a busy warp's items, and the default for the other warps'.
    pub fn map<T: Copy + Default>(self, value: impl FnMut(u32) -> T) -> S::Items<T> {
        if self.warp_is_busy() { S::items(value) } else { S::items(|_| T::default()) }
    }

    /// Reads the tile that starts at `start` in `array`, padded with copies of its first element.
    pub fn read<T: Plain>(self, array: Global<T>, start: u64) -> S::Items<T> {
        let array = array.skip(start);
        if !S::COMPACT && self.warp_is_full() {
            S::items(|i| array.load(self.index(0, i)))
        } else {
            let tile = self.afresh();
            tile.map(|i| array.load(if tile.has(i) { tile.position(i) } else { 0 }))
        }
    }

    /// The bounds of this thread's ordinals, whose padding must be copies of others.
    pub fn bounds<K: Word>(self, ordinals: S::Items<K>) -> Bounds<K> {
        let mut bounds = Bounds::default();
        self.rows(|i| bounds.include(Bounds::of(ordinals[i])));
        bounds
    }

    /// Writes `value_at(position)` to each position of `array`. Rows are shifted by the array's
    /// [skew](Global::skew), so that each is aligned.
    pub fn write<T: Plain>(self, array: Global<T>, value_at: impl Fn(u32) -> T) {
        let head = (array.skew().wrapping_neg() % 32).min(self.len);
        let thread = self.block.thread();
        if thread < head {
            array.store(thread, value_at(thread));
        }
        if S::COMPACT {
            return strided(head + thread, self.len, S::THREADS)
                .for_each(|at| array.store(at, value_at(at)));
        }
        let (body, first) = (self.shortened(head), opaque(head + self.first));
        body.each(|i| array.skip(first).store(32 * i, value_at(first + 32 * i)));
    }

    /// The tile without its last `count` positions.
    pub fn shortened(self, count: u32) -> Self {
        Self { len: self.len.saturating_sub(count), ..self }
    }
}
