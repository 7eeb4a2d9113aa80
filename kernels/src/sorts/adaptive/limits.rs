//! How many buckets to make.

/// With this many samples for each bucket, few buckets overflow a block.
pub const AMPLE_SAMPLES: u32 = 28;

/// A round that splits by the exact key range makes at least this many buckets.
pub const MIN_RANGE_BUCKETS: u32 = 8;

/// The bucket sizes to aim for.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Limits {
    /// The most keys that a block can sort.
    pub capacity: u32,
    /// The mean bucket size for uniform keys. It is below the capacity, as sizes vary by chance.
    pub uniform_bucket: u32,
    /// The same, for a region that looks uniform inside a span that is skewed. Its density may have
    /// a slope that is too gentle for the sample to show.
    pub sloped_bucket: u32,
    /// The mean bucket size for skewed keys. Sampled splitters make the sizes vary widely.
    pub skewed_bucket: u32,
    /// The oversampling factor: how many samples to take for each such bucket.
    pub samples: u32,
    /// The most buckets that one split makes: from [`MIN_RANGE_BUCKETS`] to
    /// [`MAX_BUCKETS`](crate::collective::MAX_BUCKETS).
    pub max_buckets: u32,
    /// The fewest buckets to make of a span that is split once.
    pub min_buckets: u32,
    /// Spans that are longer than this are split twice.
    pub one_split: u32,
    /// The mean bucket size in the first of those splits.
    pub top_bucket: u32,
}

/// How many buckets a region should get. That depends on what its sample shows.
#[derive(Clone, Copy)]
pub struct FanOut {
    /// The count if its keys are uniform.
    pub uniform: u32,
    /// The count if they are skewed, without the equality buckets.
    pub skewed: u32,
    /// The greatest count, with the equality buckets.
    pub most: u32,
    /// Whether the region is a bucket of a uniform span. It then passes a looser test.
    pub is_likely_uniform: bool,
}

impl Limits {
    /// The fan-out for the first of two splits of `len` keys.
    pub fn top(self, len: u32) -> FanOut {
        let buckets = len.div_ceil(self.top_bucket);
        self.fan_out(buckets, buckets)
    }

    /// The fan-out that makes buckets which fit a block from `len` keys. It is at least `least`.
    pub fn to_finish(self, len: u32, least: u32) -> FanOut {
        if len <= self.capacity && least <= 1 {
            return FanOut { uniform: 1, skewed: 1, most: 1, is_likely_uniform: false };
        }
        let buckets = |size| len.div_ceil(size).max(least);
        self.fan_out(buckets(self.uniform_bucket), buckets(self.skewed_bucket))
    }

    fn fan_out(self, uniform: u32, skewed: u32) -> FanOut {
        let capped = |buckets: u32| buckets.min(self.max_buckets);
        FanOut {
            uniform: capped(uniform),
            skewed: capped(skewed),
            most: capped(2 * skewed),
            is_likely_uniform: false,
        }
    }
}
