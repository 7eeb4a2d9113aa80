//! The kernels that together make one sort, for one width of key and value.

#![allow(missing_docs, reason = "each field is the kernel of that name")]

use crate::data::{NoValue, Payload, Word};
use crate::kernel::{Entry, Info};
use crate::primitives::selection::filter::{self, Filter};
use crate::primitives::selection::in_block::{self, InBlock};
use crate::primitives::selection::in_warp::{self, InWarp};
use crate::primitives::selection::pick::{self, Pick};
use crate::simt::{Dims, Shape};
use crate::sorts::adaptive::launches::{Finish, SampleSpans, SplitPieces, SplitTop};
use crate::sorts::adaptive::plan::PlanPieces;
use crate::sorts::adaptive::rounds::Rounds;
use crate::sorts::adaptive::{self};
use crate::sorts::block_sort::{self, BlockSort};
use crate::sorts::partition::locate::Locate;
use crate::sorts::partition::{self, sample, scatter};
use crate::sorts::warp_sort::{self, WarpSort};
use crate::sorts::{counting, eight_bit, two_bit};

/// The bytes in a key, and in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Widths {
    pub key: usize,
    pub value: usize,
    /// Whether the values may be [packed](crate::collective::PackedValues).
    pub packed: bool,
}

impl Widths {
    const fn of<K, V: Payload>() -> Self {
        Self { key: size_of::<K>(), value: size_of::<V>(), packed: V::MAY_BE_PACKED }
    }

    /// Whether kernels for these widths can do a sort of those.
    pub fn cover(self, sort: Self) -> bool {
        (self.key, self.value) == (sort.key, sort.value) && self.packed >= sort.packed
    }
}

/// What all families have in common.
pub trait Family: 'static {
    /// The keys and values that it sorts.
    fn widths(&self) -> Widths;
    /// Its kernels.
    fn kernels(&self) -> impl Iterator<Item = &Info>;

    /// Whether all of them can do with this much shared memory.
    fn fits(&self, shared_bytes: u32) -> bool {
        self.kernels().all(|kernel| (kernel.shared_bytes)() <= shared_bytes)
    }
}

macro_rules! family {
    ($name:ident { $($kernel:ident: $params:ty),* } $($extra:tt)*) => {
        #[derive(Clone, Copy)]
        pub struct $name {
            widths: Widths,
            $(pub $kernel: Entry<$params>,)*
            $($extra)*
        }

        impl Family for $name {
            fn widths(&self) -> Widths {
                self.widths
            }

            fn kernels(&self) -> impl Iterator<Item = &Info> {
                [$(&*self.$kernel),*].into_iter()
            }
        }
    };
}

family!(TwoBit { count: two_bit::Params, scatter: two_bit::Params });

impl TwoBit {
    pub const fn of<K: Word, V: Payload, S: Shape>() -> Self {
        Self {
            widths: Widths::of::<K, V>(),
            count: Entry::of::<two_bit::Count<K, S>>(),
            scatter: Entry::of::<two_bit::Scatter<K, V, S>>(),
        }
    }
}

family!(EightBit { histogram: eight_bit::HistogramParams, pass: eight_bit::PassParams });

impl EightBit {
    pub const fn of<K: Word, V: Payload, S: Shape>() -> Self {
        Self {
            widths: Widths::of::<K, V>(),
            histogram: Entry::of::<eight_bit::Histogram<K, Dims<8, 16, 128>>>(),
            pass: Entry::of::<eight_bit::Pass<K, V, S>>(),
        }
    }
}

family!(Counting { tally: counting::Params, fill: counting::Params } pub team: u32);

impl Counting {
    pub const fn of<K: Word, S: Shape, const COUNTERS: u32>() -> Self {
        Self {
            widths: Widths::of::<K, NoValue>(),
            tally: Entry::of::<counting::Tally<K, S, COUNTERS>>(),
            fill: Entry::of::<counting::Fill<K, Dims<8, 8, 32>>>(),
            team: counting::Tally::<K, S, COUNTERS>::TEAM,
        }
    }
}

family!(OneWarp { sort: warp_sort::Params });

impl OneWarp {
    pub const fn of<K: Word, V: Payload, S: Shape>() -> Self {
        Self { widths: Widths::of::<K, V>(), sort: Entry::of::<WarpSort<K, V, S>>() }
    }

    /// The longest span that it sorts.
    pub fn capacity(&self) -> u32 {
        self.sort.tile / (self.sort.threads / 32)
    }
}

family!(OneBlock { sort: block_sort::Params });

impl OneBlock {
    pub const fn of<K: Word, V: Payload, S: Shape>() -> Self {
        Self { widths: Widths::of::<K, V>(), sort: Entry::of::<BlockSort<K, V, S>>() }
    }
}

family!(Adaptive {
    sample: adaptive::Params,
    split_top: adaptive::Params,
    plan: adaptive::Params,
    split_pieces: adaptive::Params,
    finish: adaptive::Params,
    rounds: adaptive::Params
});

impl Adaptive {
    /// The tile of `Sample` is the largest sample, and those of `Bucket` and `Round` are a bucket's
    /// capacity. The kernel of `Round` contains every step, so it compiles quickly only if each
    /// thread has few keys.
    pub const fn of<
        K: Word,
        V: Payload,
        Sample: Shape,
        Split: Shape,
        Bucket: Shape,
        Round: Shape,
    >() -> Self {
        Self {
            widths: Widths::of::<K, V>(),
            sample: Entry::of::<SampleSpans<K, Sample>>(),
            split_top: Entry::of::<SplitTop<K, V, Split>>(),
            plan: Entry::of::<PlanPieces<K, Sample>>(),
            split_pieces: Entry::of::<SplitPieces<K, V, Split>>(),
            finish: Entry::of::<Finish<K, V, Bucket>>(),
            rounds: Entry::of::<Rounds<K, V, Round>>(),
        }
    }
}

family!(Partition {
    sample: partition::Params,
    scatter: partition::Params,
    locate: partition::Params
});

impl Partition {
    pub const fn of<K: Word, V: Payload, S: Shape>() -> Self {
        Self {
            widths: Widths::of::<K, V>(),
            sample: Entry::of::<sample::Sample<K, Dims<8, 4, 64>>>(),
            scatter: Entry::of::<scatter::Scatter<K, V, S>>(),
            locate: Entry::of::<Locate>(),
        }
    }
}

family!(Selection {
    in_warp: in_warp::Params,
    in_small_block: in_block::Params,
    in_block: in_block::Params,
    filter: filter::Params,
    pick: pick::Params
});

impl Selection {
    /// `V` is always [`NoValue`]: values are copied only for the results, whatever their size.
    pub const fn of<
        K: Word,
        V: Payload,
        Warps: Shape,
        Small: Shape,
        Large: Shape,
        Reader: Shape,
    >() -> Self {
        Self {
            widths: Widths::of::<K, V>(),
            in_warp: Entry::of::<InWarp<K, Warps>>(),
            in_small_block: Entry::of::<InBlock<K, Small>>(),
            in_block: Entry::of::<InBlock<K, Large>>(),
            filter: Entry::of::<Filter<K, Reader>>(),
            pick: Entry::of::<Pick<K, Dims<8, 1, 32>>>(),
        }
    }

    /// The longest row that a warp takes.
    pub fn warp_capacity(&self) -> u32 {
        self.in_warp.tile / (self.in_warp.threads / 32)
    }
}
