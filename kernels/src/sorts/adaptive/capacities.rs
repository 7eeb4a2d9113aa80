//! How long each array of the [`Workspace`](super::workspace::Workspace) can get. The host does not
//! see the keys, so it sizes them all for the worst case.

use super::limits::{Limits, MIN_RANGE_BUCKETS};
use super::workspace::GROUP;
use crate::data::{Rows, Spans};

/// The most elements that a sort can put in each array.
#[derive(Clone, Copy, Debug)]
pub struct Capacities {
    /// The keys in all spans.
    pub keys: u32,
    /// The spans.
    pub spans: u32,
    /// The tiles of the first split.
    pub tiles: u32,
    /// The top-level buckets. There are none unless a span is split twice.
    pub top_buckets: u32,
    /// The sums over groups of rows in the top-level tables.
    pub top_sums: u32,
    /// The pieces of top-level buckets, with the gaps between them.
    pub pieces: u32,
    /// The entries in the top-level tables.
    pub top_table: u64,
    /// The entries in the last level's tables. The top-level tables must follow them in one array:
    /// those are dead after round 0, and later rounds use their memory too.
    pub last_table: u64,
    /// The regions below the top level, in any one round.
    pub regions: u32,
    /// The buckets for the block sort, in any one round.
    pub buckets: u32,
    /// The oversized buckets among them.
    pub oversized: u32,
    /// The pieces to copy back, in any one round.
    pub copies: u32,
}

impl Capacities {
    /// The capacities for `spans` among `len` keys. Round 0 splits tiles of `tile` keys under the
    /// `first` limits. The `later` limits must have the smallest block capacity of any round.
    pub fn of(spans: Spans, len: u32, tile: u32, first: Limits, later: Limits) -> Self {
        let Rows { count, width, .. } = spans.rows;
        let top_fan_out = if width > first.one_split { first.top(width).most } else { 0 };
        let (keys, tiles, top_spans, top_buckets);
        if spans.are_listed() {
            (keys, tiles) = (len, len / tile + count);
            top_spans = count.min((len - 1) / first.one_split);
            top_buckets = (top_spans * top_fan_out).min(2 * (len / first.top_bucket + top_spans));
        } else {
            (keys, tiles) = (count * width, count * width.div_ceil(tile));
            top_spans = if top_fan_out > 0 { count } else { 0 };
            top_buckets = count * top_fan_out;
        }

        let top_tiles = if top_spans > 0 { tiles.min(keys / tile + top_spans) } else { 0 };

        // An oversized bucket is larger than a block, and has at most one short piece.
        let oversized = keys / later.capacity;
        let regions = oversized.max(top_buckets + count);
        // Equality buckets can double the count in round 0. In a later round, a region gets at most
        // `MIN_RANGE_BUCKETS` buckets for each block's worth of keys.
        let first_buckets = keys / first.skewed_bucket + (top_buckets + count) * first.min_buckets;
        let buckets = (2 * first_buckets).max(MIN_RANGE_BUCKETS * (oversized + 1));

        // A region's table has a row for each full tile, and one more.
        let entries = |full_tiles: u32, limits: Limits| {
            let widest = limits.to_finish(width, limits.min_buckets.max(MIN_RANGE_BUCKETS)).most;
            u64::from(full_tiles) * u64::from(widest + 1) + u64::from(buckets + regions)
        };
        let top_table = u64::from(top_tiles) * u64::from(top_fan_out + 1);
        Self {
            keys,
            spans: count,
            tiles,
            top_buckets,
            top_sums: (top_tiles / GROUP + top_spans) * top_fan_out,
            pieces: top_tiles + top_buckets,
            top_table,
            last_table: entries(keys / tile, first)
                .max(entries(oversized, later).saturating_sub(top_table)),
            regions,
            buckets,
            oversized,
            copies: 2 * oversized + top_buckets,
        }
    }
}
