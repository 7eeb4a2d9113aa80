//! Finds the first word in which two rows differ.

use super::column::{CONTINUES, WORD_BYTES};
use super::words::{Cursor, Layout};
use crate::data::Word;
use crate::simt::{Dims, Shape, opaque, warp};

/// The two rows of a comparison are read as two items, so that their loads overlap.
type Both = Dims<1, 2, 0>;

/// The words that a thread compares alone, before its warp helps with a long string.
const WORDS_ALONE: u32 = 32;

/// The words of each string that a lane compares in one step of that help.
const WORDS_PER_LANE: u32 = 4;

/// Where two rows first differ.
#[derive(Clone, Copy)]
pub struct Difference {
    /// It is [`Cursor::END`] if they do not.
    pub cursor: Cursor,
    /// Their words there, which are equal only if the rows are.
    pub words: [u64; 2],
}

impl Difference {
    /// Compares two rows from `cursor` on, before which they agree. The whole warp must call this. A lane
    /// with nothing to compare passes [`Cursor::END`].
    pub fn find(layout: Layout, rows: [u32; 2], cursor: Cursor) -> Self {
        let mut found = Self { cursor, words: [0; 2] };
        loop {
            let mut words_left = opaque(WORDS_ALONE);
            while found.is_open() && words_left > 0 {
                let words = layout.words::<Both>(Both::items(|i| rows[i as usize]), found.cursor);
                found.words = [words[0], words[1]];
                if found.is_open() {
                    found.cursor = layout.after(found.cursor, words[0]);
                }
                words_left -= 1;
            }
            let mut lanes = warp::ballot(found.is_open());
            if lanes == 0 {
                return found;
            }
            while lanes != 0 {
                let lane = lanes.trailing_zeros();
                let cursor = Cursor(found.cursor.0.shuffled(|part| warp::shuffle(part, lane)));
                let rows = [warp::shuffle(rows[0], lane), warp::shuffle(rows[1], lane)];
                let cursor = skip_common_bytes(layout, rows, cursor);
                if warp::lane() == lane {
                    found.cursor = cursor;
                }
                lanes &= lanes - 1;
            }
        }
    }

    fn is_open(self) -> bool {
        self.cursor != Cursor::END && self.words[0] == self.words[1]
    }
}

/// If `cursor` is in a string, moves it on to where the two strings differ or end. Every lane of the warp
/// must pass the same arguments.
fn skip_common_bytes(layout: Layout, rows: [u32; 2], cursor: Cursor) -> Cursor {
    let Some(tail) = layout.tail(cursor) else { return cursor };
    let [starts, ends] = tail.rests::<Both>(Both::items(|i| rows[i as usize]), cursor);
    let mut skipped = 0;
    loop {
        let stops = Dims::<1, { WORDS_PER_LANE as usize }, 0>::items(|i| {
            let bytes = WORD_BYTES * (skipped + u64::from(32 * i + warp::lane()));
            let word = |row| tail.column.text_word(starts[row] + bytes, ends[row]);
            let first = word(0);
            (first != word(1)) | (first & CONTINUES == 0)
        });
        for i in 0..WORDS_PER_LANE {
            let common = warp::ballot(stops[i]).trailing_zeros();
            skipped += u64::from(common);
            if common < 32 {
                return Cursor(cursor.0 + skipped);
            }
        }
    }
}
