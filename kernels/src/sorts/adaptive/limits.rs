//! How many buckets to make.

/// With this many samples for each bucket, few overflow.
pub const AMPLE_SAMPLES: u32 = 28;

/// The sizes of bucket to aim for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Limits {
    /// The most keys that a block can finish.
    pub capacity: u32,
    /// The mean size to aim for where keys are spread evenly. The room to spare absorbs chance.
    pub even_bucket: u32,
    /// The same, within a span that is skewed as a whole. It may slope too gently to show there.
    pub sloped_bucket: u32,
    /// The mean size to aim for where keys are skewed. Cuts from a sample make sizes vary.
    pub uneven_bucket: u32,
    /// The samples to take for each such bucket.
    pub samples: u32,
    /// The most buckets in a segment: from [`SURE_WAYS`](super::workspace::SURE_WAYS) to
    /// [`MAX_BUCKETS`](crate::collective::MAX_BUCKETS).
    pub max_buckets: u32,
    /// The least number of buckets to make of a span that is split once.
    pub min_buckets: u32,
    /// Spans that are longer than this are split twice.
    pub one_split: u32,
    /// The size to aim for in the first of those splits.
    pub top_bucket: u32,
}

/// How many buckets a segment should get, by the kind of its map.
#[derive(Clone, Copy)]
pub struct Ways {
    /// If its keys are spread evenly.
    pub even: u32,
    /// If they are not, before heavy keys get buckets of their own.
    pub uneven: u32,
    /// The most, with those.
    pub most: u32,
    /// Whether it is part of a segment that was even, and so gets the benefit of a doubt.
    pub is_likely_even: bool,
}

impl Limits {
    /// The ways for the first of two splits of `len` keys.
    pub fn top(self, len: u32) -> Ways {
        let ways = len.div_ceil(self.top_bucket);
        self.ways(ways, ways)
    }

    /// The ways that let `len` keys be finished, and no fewer than `least`.
    pub fn to_finish(self, len: u32, least: u32) -> Ways {
        if len <= self.capacity && least <= 1 {
            return Ways { even: 1, uneven: 1, most: 1, is_likely_even: false };
        }
        let ways = |bucket| len.div_ceil(bucket).max(least);
        self.ways(ways(self.even_bucket), ways(self.uneven_bucket))
    }

    fn ways(self, even: u32, uneven: u32) -> Ways {
        let capped = |ways: u32| ways.min(self.max_buckets);
        Ways {
            even: capped(even),
            uneven: capped(uneven),
            most: capped(2 * uneven),
            is_likely_even: false,
        }
    }
}
