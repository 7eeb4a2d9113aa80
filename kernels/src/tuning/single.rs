//! The kernels that have one shape on every card.

#![allow(missing_docs, reason = "each is the kernel of that name")]

use crate::adapters::classify::{self, Classify};
use crate::adapters::fields::{Pack, PackParams, Unpack};
use crate::adapters::interleave::{self, Interleave};
use crate::adapters::numeric::{self, CheckCanonical, Stash, StashParams};
use crate::adapters::ranges::{self, PackRanges};
use crate::adapters::signed_len::{self, CheckLen};
use crate::adapters::table::first::{self, PackRows, Shortlist, WriteOrder};
use crate::adapters::table::measure::{self, Measure, Place};
use crate::adapters::table::merge::{self as merge_ties, MergeTies};
use crate::adapters::table::ties::{self, FindTies, NextKeys};
use crate::adapters::transpose::{self, Transpose};
use crate::adapters::zip::{Zip, ZipParams};
use crate::kernel::{Entry, Info};
use crate::primitives::gather::{self, Gather};
use crate::primitives::merge::{self, Merge};
use crate::primitives::reduce::{self, Reduce};
use crate::primitives::reduce_by_key::{self, ReduceByKey};
use crate::primitives::scan::{self, Scan};
use crate::primitives::search::{self, LowerBound};
use crate::primitives::segmented_scan::{self, MarkSegments, SegmentedScan, Segments};
use crate::primitives::select::{self, RunLengths, RunParams, Select};
use crate::simt::Dims;
use crate::sorts::merge_sort::recover::{self, Recover};

/// A kernel for each of some sizes of word.
pub struct BySize<P: 'static>(&'static [(usize, Entry<P>)]);

impl<P> BySize<P> {
    /// The one for words of `bytes`, which must be among the sizes.
    pub fn of(&self, bytes: usize) -> &'static Entry<P> {
        &self.0.iter().find(|(size, _)| *size == bytes).expect("a kernel for this size").1
    }

    fn kernels(&self) -> Vec<&'static Info> {
        self.0.iter().map(|(_, entry)| &**entry).collect()
    }
}

macro_rules! kernels {
    ($($one:ident: $one_params:ty = $kernel:ty;)* --
     $($many:ident: $params:ty = $name:ident { $($word:ty: $shape:ty),* };)*) => {
        $(pub static $one: Entry<$one_params> = Entry::of::<$kernel>();)*
        $(pub static $many: BySize<$params> =
            BySize(&[$((size_of::<$word>(), Entry::of::<$name<$word, $shape>>())),*]);)*

        pub fn kernels() -> Vec<&'static Info> {
            [vec![$(&*$one),*], $($many.kernels()),*].concat()
        }
    };
}

// By the loads that a thread has in flight.
type Four = Dims<8, 4, 64>;
type Eight = Dims<8, 8, 64>;
type Sixteen = Dims<8, 16, 64>;
type Long = Dims<8, 32, 64>;
// For threads that take consecutive words of shared memory, with no bank conflicts.
type Odd = Dims<8, 19, 64>;

kernels! {
    CHECK_LEN: signed_len::Params = CheckLen<Dims<1, 1, 64>>;
    CLASSIFY: classify::Params = Classify<Dims<8, 8, 80>>;
    INTERLEAVE: interleave::Params = Interleave<Four>;
    MARK_SEGMENTS: Segments = MarkSegments<Dims<8, 1, 32>>;
    PACK_RANGES: ranges::Params = PackRanges<Four>;
    RUN_LENGTHS: RunParams = RunLengths<Four>;
    RECOVER: recover::Params = Recover;
    MEASURE: measure::Params = Measure<Dims<8, 6, 80>>;
    PLACE: measure::Params = Place<Dims<8, 1, 128>>;
    PACK_ROWS: first::PackParams = PackRows<Four>;
    SHORTLIST: first::ShortlistParams = Shortlist<Eight>;
    FIND_TIES: ties::FindParams = FindTies<Four>;
    NEXT_KEYS: ties::Ties = NextKeys<Dims<8, 1, 64>>;
    MERGE_TIES: merge_ties::Params = MergeTies<Dims<8, 1, 128>>;
    WRITE_ORDER: first::WriteParams = WriteOrder<Eight>;
    ZIP: ZipParams = Zip<Sixteen>;
    --
    CHECK_CANONICAL: numeric::Params = CheckCanonical { u16: Long, u32: Sixteen, u64: Eight };
    GATHER: gather::Params = Gather { u8: Four, u16: Four, u32: Four, u64: Four, u128: Four };
    LOWER_BOUND: search::Params = LowerBound { u8: Four, u16: Four, u32: Four, u64: Four, u128: Four };
    MERGE: merge::Params = Merge { u8: Odd, u16: Odd, u32: Odd, u64: Dims<8, 13, 64>, u128: Dims<8, 7, 64> };
    PACK: PackParams = Pack { u32: Four, u64: Four, u128: Four };
    REDUCE: reduce::Params = Reduce { u8: Sixteen, u16: Sixteen, u32: Sixteen, u64: Eight, u128: Four };
    REDUCE_BY_KEY: reduce_by_key::Params = ReduceByKey { u32: Dims<8, 19, 64>, u64: Dims<8, 13, 80> };
    SCAN: scan::Params = Scan { u32: Dims<8, 32, 80>, u64: Dims<8, 16, 80> };
    SEGMENTED_SCAN: segmented_scan::Params = SegmentedScan { u32: Dims<8, 31, 64>, u64: Dims<8, 15, 64> };
    SELECT: select::Params = Select { u8: Long, u16: Long, u32: Long, u64: Sixteen, u128: Eight };
    STASH: StashParams = Stash { u16: Sixteen, u32: Sixteen, u64: Eight };
    TRANSPOSE: transpose::Params = Transpose { u8: Sixteen, u16: Sixteen, u32: Sixteen, u64: Eight, u128: Four };
    UNPACK: PackParams = Unpack { u32: Four, u64: Four, u128: Four };
}
