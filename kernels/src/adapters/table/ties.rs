//! One round of sorting the rows that are still tied.
//!
//! [`FindTies`] lists the groups of equal keys, [`NextKeys`] gives their rows new keys, and the host queues
//! a segmented sort of those. Rows keep their places in one array throughout.
//!
//! A new key is the row's next word, unless that equals the word of the group's middle row, the *pivot*.
//! It then says how far the two rows agree. So one round skips a common prefix of any length and
//! finishes all copies of the pivot, and no round reads again the words that an earlier one skipped.

use core::marker::PhantomData;

use super::compaction::Compaction;
use super::compare::Difference;
use super::words::{Cursor, LATER_BITS, Layout};
use crate::collective::{LookBack, Tile};
use crate::data::Len;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The top three bits of a key, in the order of the rows. The other bits hold what each comment says.
mod class {
    /// The row's word, which is less than the pivot's.
    pub const LESS: u64 = 0;
    /// The later cursor at which the row is less than the pivot.
    pub const LESS_LATER: u64 = 1;
    /// [`Cursor::END`](super::Cursor::END), as the row equals the pivot.
    pub const EQUAL: u64 = 2;
    /// The later cursor at which the row is greater than the pivot, inverted.
    pub const GREATER_LATER: u64 = 3;
    /// The row's word, which is greater than the pivot's.
    pub const GREATER: u64 = 4;
}

/// The bits of a key below its class.
const PAYLOAD: u64 = (1 << LATER_BITS) - 1;

/// The group number of a row that is in its final place.
const PLACED: u32 = u32::MAX;

/// A list of the groups of tied rows.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Groups {
    /// Zeroed until the list is made. The number of `offsets`.
    pub offset_count: Global<u32>,
    /// The start and the end of each group, ascending.
    pub offsets: Global<u32>,
    /// For each group, the first word that its rows may not share.
    pub cursors: Global<Cursor>,
}

impl Groups {
    /// Stands for the one group of all rows, which has been sorted by the first word.
    pub const ALL_ROWS: Self =
        Self { offset_count: Global::NULL, offsets: Global::NULL, cursors: Global::NULL };

    pub(super) fn is_empty(self) -> bool {
        self.offset_count.load(0u32) == 0
    }
}

/// One group of tied rows.
#[derive(Clone, Copy)]
pub(super) struct Group {
    pub start: u32,
    pub end: u32,
    pub cursor: Cursor,
}

impl Group {
    /// The group of a row that is not tied.
    const NONE: Self = Self { start: 0, end: 0, cursor: Cursor::END };

    pub fn exists(self) -> bool {
        self.end > 0
    }
}

/// The rows in their order so far.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Ties {
    /// The fields of each word.
    pub layout: Layout,
    /// The number of places.
    pub len: Len,
    /// The row at each place.
    pub rows: Global<u32>,
    /// The key at each place.
    pub keys: Global<u64>,
    /// The number of each place's group in `groups`.
    pub numbers: Global<u32>,
    /// The groups.
    pub groups: Groups,
    /// A group that starts at this place or later needs no sorting.
    pub limit: u32,
}

impl Ties {
    /// The group that `place` is in. It may be past the length.
    pub(super) fn group(&self, place: u32, len: u32) -> Group {
        let number = if place < len { self.numbers.load(place) } else { PLACED };
        if number == PLACED {
            return Group::NONE;
        }
        let [start, end] = self.groups.offsets.cast::<[u32; 2]>().load(number);
        if start >= self.limit {
            self.numbers.store(place, PLACED);
            return Group::NONE;
        }
        Group { start, end, cursor: self.groups.cursors.load(number) }
    }

    /// The first word that may differ among the rows that got `key` at `cursor`.
    fn cursor_after(&self, cursor: Cursor, key: u64) -> Cursor {
        match key >> LATER_BITS {
            _ if cursor == Cursor::START => self.layout.after(cursor, key),
            class::LESS | class::GREATER => self.layout.after(cursor, key & PAYLOAD),
            class::GREATER_LATER => Cursor(!key & PAYLOAD),
            _ => Cursor(key & PAYLOAD),
        }
    }
}

/// The parameters of [`FindTies`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FindParams {
    /// The rows, with the groups that have just been sorted.
    pub ties: Ties,
    /// Gets the groups that are left.
    pub left: Groups,
    /// The running count of those.
    pub look_back: LookBack<1>,
}

/// Divides each sorted group into runs of equal keys, and lists the runs whose rows may still differ.
pub struct FindTies<S>(Compaction<S>);

/// A place in a run of equal keys.
#[derive(Clone, Copy)]
struct Member {
    /// Whether the place was in a group before this round.
    was_tied: bool,
    is_first: bool,
    is_last: bool,
    /// It is [`Cursor::END`] if the run needs no more sorting.
    cursor: Cursor,
}

impl Member {
    fn at(ties: &Ties, place: u32, group: Group) -> Self {
        if !group.exists() {
            return Self { was_tied: false, is_first: false, is_last: false, cursor: Cursor::END };
        }
        let key = ties.keys.load(place);
        let is_first = place == group.start || ties.keys.load(place - 1) != key;
        let is_last = place + 1 == group.end || ties.keys.load(place + 1) != key;
        let cursor =
            if is_first & is_last { Cursor::END } else { ties.cursor_after(group.cursor, key) };
        Self { was_tied: true, is_first, is_last, cursor }
    }

    fn is_tied(self) -> bool {
        self.cursor != Cursor::END
    }
}

impl<S: Shape> Kernel for FindTies<S> {
    name!(FindTies<S: Shape>);
    type Params = FindParams;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self(Compaction::carve(arena))
    }

    fn run(self, block: Block<S>, &FindParams { ref ties, left, look_back }: &FindParams) {
        let (len, is_first_round) = (ties.len.get() as u32, ties.groups.offsets.is_null());
        if if is_first_round {
            ties.layout.extent.load(0u32).words == 1
        } else {
            ties.groups.is_empty()
        } {
            return;
        }
        let group = |place| match is_first_round && place < len {
            true => Group { start: 0, end: len, cursor: Cursor::START },
            false => ties.group(place, len),
        };
        while let Some((tile, first)) = self.0.claim(block, look_back, len) {
            let places = S::items(|i| first + tile.position(i));
            let members = S::items(|i| Member::at(ties, places[i], group(places[i])));
            let starts_group = S::items(|i| members[i].is_first & members[i].is_tied());
            let (earlier, count) = self.0.rank(tile, first, look_back, starts_group);
            (0..S::ITEMS).filter(|&i| members[i].was_tied).for_each(|i| {
                let (member, place) = (members[i], places[i]);
                if !member.is_tied() {
                    return ties.numbers.store(place, PLACED);
                }
                let number = earlier[i] - u32::from(!member.is_first);
                ties.numbers.store(place, number);
                if member.is_first {
                    left.offsets.store(2 * number, place);
                    left.cursors.store(number, member.cursor);
                } else if member.is_last {
                    left.offsets.store(2 * number + 1, place + 1);
                }
            });
            if first + tile.len == len && block.thread() == 0 {
                left.offset_count.store(0u32, 2 * count);
            }
        }
    }
}

/// Makes the next key of each tied row. A thread takes one row at a time.
pub struct NextKeys<S>(PhantomData<S>);

impl<S: Shape> Kernel for NextKeys<S> {
    name!(NextKeys<S: Shape>);
    type Params = Ties;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, ties: &Ties) {
        const { assert!(S::ITEMS == 1) };
        let len = if ties.groups.is_empty() { 0 } else { ties.len.get() };
        for (tile, first) in Tile::share(block, len) {
            let place = first as u32 + tile.position(0);
            let group = ties.group(place, len as u32);
            let rows = match group.exists() {
                true => [ties.rows.load(place), ties.rows.load(group.start.midpoint(group.end))],
                false => [0; 2],
            };
            // Comparing the pivot with itself would read all of it.
            let from = if rows[0] == rows[1] { Cursor::END } else { group.cursor };
            let Difference { cursor, words: [word, pivot] } =
                Difference::find(ties.layout, rows, from);
            let (class, payload) = match (cursor == group.cursor, word < pivot) {
                _ if cursor == Cursor::END => (class::EQUAL, cursor.0),
                (true, true) => (class::LESS, word),
                (false, true) => (class::LESS_LATER, cursor.0),
                (false, false) => (class::GREATER_LATER, !cursor.0 & PAYLOAD),
                (true, false) => (class::GREATER, word),
            };
            if group.exists() {
                ties.keys.store(place, class << LATER_BITS | payload);
            }
        }
    }
}
