//! The candidates and the jobs that one launch leaves for the next, in global memory.

use super::band::{Band, Source};
use super::job::Job;
use crate::collective::Ranked;
use crate::data::Word;
use crate::simt::{Global, Plain};

/// A band, for keys of any width.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct StoredBand {
    ordinals: [u128; 2],
    indices: [u64; 2],
}

// SAFETY: integers, which fill it.
unsafe impl Plain for StoredBand {}

/// The words of each job in [`Lists::counters`].
#[derive(Clone, Copy)]
pub(super) enum Counted {
    /// The keys in the band, which may be more than the list holds.
    Kept,
    /// The keys of the row that are below the band.
    Below,
    /// The index of the row's first NaN.
    FirstNan,
}

/// For each job, a band and a list of the keys in it, in no defined order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Lists {
    /// The band of each job.
    pub bands: Global<StoredBand>,
    /// [`COUNTERS`](Self::COUNTERS) words for each job.
    pub counters: Global<u32>,
    /// The canonical keys in each list.
    pub keys: Global,
    /// Their indices in the row.
    pub indices: Global<u32>,
    /// The entries that each list has.
    pub capacity: u32,
}

impl Lists {
    /// No lists.
    pub const NONE: Self = Self {
        bands: Global::NULL,
        counters: Global::NULL,
        keys: Global::NULL,
        indices: Global::NULL,
        capacity: 0,
    };

    /// The counters of one job.
    pub const COUNTERS: u32 = 3;

    pub(super) fn exist(&self) -> bool {
        !self.bands.is_null()
    }

    pub(super) fn counter<K>(&self, job: &Job<K>, counted: Counted) -> Global<u32> {
        self.counters.skip(u64::from(job.number) * u64::from(Self::COUNTERS) + counted as u64)
    }

    /// Stores the band that will filter `source`, and empties the list. One thread calls this.
    pub(super) fn begin<K: Word>(&self, job: &Job<K>, source: &Source<K>, band: Band<K>) {
        let cuts = [band.low, band.high];
        let (ordinals, indices) =
            (cuts.map(|cut| cut.ordinal.into()), cuts.map(|cut| cut.position.into()));
        self.bands.store(job.number, StoredBand { ordinals, indices });
        self.counter(job, Counted::Kept).store(0u32, 0);
        self.counter(job, Counted::Below).store(0u32, source.below);
        self.counter(job, Counted::FirstNan).store(0u32, source.first_nan);
    }

    pub(super) fn band<K: Word>(&self, job: &Job<K>) -> Band<K> {
        let StoredBand { ordinals, indices } = self.bands.load(job.number);
        let cut =
            |i: usize| Ranked { ordinal: K::truncate(ordinals[i]), position: indices[i] as u32 };
        Band { low: cut(0), high: cut(1) }
    }

    pub(super) fn store<K: Word>(&self, job: &Job<K>, slot: u32, key: K, index: u32) {
        let place = self.start(job) + u64::from(slot);
        self.keys.cast().store(place, key);
        self.indices.store(place, index);
    }

    /// The job's list, if it is complete and holds the whole window. Otherwise the sample misled, or
    /// there are no lists, and this is the job's row.
    pub(super) fn source<K: Word>(&self, job: &Job<K>) -> Source<K> {
        if !self.exist() {
            return Source::row(job);
        }
        let [len, below, first_nan] = [Counted::Kept, Counted::Below, Counted::FirstNan]
            .map(|counted| self.counter(job, counted).load(0u32));
        let (keys, indices) =
            (self.keys.cast().skip(self.start(job)), self.indices.skip(self.start(job)));
        match len <= self.capacity && job.is_within(below, len) {
            true => Source { keys, indices, len, below, first_nan, ..Source::row(job) },
            false => Source::row(job),
        }
    }

    fn start<K>(&self, job: &Job<K>) -> u64 {
        u64::from(job.number) * u64::from(self.capacity)
    }
}

/// The jobs that were too long for a warp, in no defined order.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LongJobs {
    /// Their number, which starts at zero. It is null if there is no such list.
    pub count: Global<u32>,
    /// The number of each.
    pub numbers: Global<u32>,
    /// The entries that the list has. Only segments that overlap, which is an error, can need more.
    pub capacity: u32,
}

impl LongJobs {
    /// No list.
    pub const NONE: Self = Self { count: Global::NULL, numbers: Global::NULL, capacity: 0 };

    pub(super) fn push(&self, number: u32) {
        let slot = self.count.fetch_add(1);
        if slot < self.capacity {
            self.numbers.store(slot, number);
        }
    }

    /// The job in a slot below the capacity, if it has one. Without a list, slot `i` has job `i`.
    pub(super) fn get(&self, slot: u32) -> Option<u32> {
        if self.count.is_null() {
            return Some(slot);
        }
        (slot < self.count.load(0u32)).then(|| self.numbers.load(slot))
    }
}
