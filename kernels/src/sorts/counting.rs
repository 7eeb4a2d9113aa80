//! The counting sort, for keys-only sorts of 8 or 16 bits. No key moves: [`Tally`] counts each value,
//! [`Scan`](crate::primitives::scan::Scan) finds where its copies go, and [`Fill`] writes them.

use core::marker::PhantomData;

use crate::collective::Tile;
use crate::data::{Len, SortArgs, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, Shared, strided, warp};

/// The parameters of [`Tally`] and [`Fill`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The keys, which are sorted in place.
    pub data: SortArgs,
    /// An entry for each ordinal and one more: zeros for [`Tally`], starts for [`Fill`].
    pub table: Global<u64>,
    /// The vectors that each thread of [`Fill`] writes. They share the cost of its first search.
    pub items: u32,
}

/// The keys as aligned 16-byte vectors. A few keys may lie before the first and after the last.
#[derive(Clone, Copy)]
struct Vectors<K> {
    keys: Global<K>,
    /// The keys before the first vector.
    head: u64,
    count: u64,
    len: u64,
}

impl<K: Word> Vectors<K> {
    const KEYS: u32 = 128 / K::BITS;

    fn of(keys: Global, len: Len) -> Self {
        let (keys, len) = (keys.cast::<K>(), len.get());
        let head = (keys.address().wrapping_neg() % 16 / size_of::<K>() as u64).min(len);
        Self { keys, head, count: (len - head) / u64::from(Self::KEYS), len }
    }

    fn array(self) -> Global<u128> {
        self.keys.skip(self.head).cast()
    }

    /// The index of this thread's key outside the vectors, if it has one.
    fn unaligned_key<S: Shape>(self, block: Block<S>) -> Option<u64> {
        let thread = u64::from(block.thread());
        let skipped = if thread < self.head { 0 } else { self.count * u64::from(Self::KEYS) };
        Some(thread + skipped).filter(|&index| index < self.len)
    }
}

/// Counts each ordinal. Shared memory holds only `COUNTERS` counters, so the blocks form teams, in
/// which each member reads the same keys and counts its own slice of the ordinals.
///
/// The grid must be a whole number of teams, and each team must get fewer than 2^32 keys.
pub struct Tally<K, S, const COUNTERS: u32> {
    counters: Shared<u32>,
    types: PhantomData<(K, S)>,
}

impl<K: Word, S: Shape, const COUNTERS: u32> Tally<K, S, COUNTERS> {
    /// The blocks in a team.
    pub const TEAM: u32 = (1 << K::BITS) / COUNTERS;
}

impl<K: Word, S: Shape, const COUNTERS: u32> Kernel for Tally<K, S, COUNTERS> {
    name!(Tally<K: Word, S: Shape, COUNTERS: u32>);
    type Params = Params;
    type Shape = S;

    fn carve(arena: &mut Arena) -> Self {
        Self { counters: arena.take(COUNTERS), types: PhantomData }
    }

    fn run(self, block: Block<S>, Params { data, table, .. }: &Params) {
        let (team, teams) = (block.index() / Self::TEAM, block.count() / Self::TEAM);
        let lowest = block.index() % Self::TEAM * COUNTERS;
        // Counting raw keys means that the order is applied once for each value, not for each key.
        let count = |key: K| {
            let counter = key.low_u32() ^ lowest;
            if counter < COUNTERS {
                self.counters.counter(counter).increment();
            }
        };
        for counter in block.cover(COUNTERS) {
            self.counters.store(counter, 0);
        }
        block.sync();

        let vectors = Vectors::<K>::of(data.from.keys, data.len);
        for number in strided(team, vectors.count.div_ceil(S::TILE.into()) as u32, teams) {
            let (tile, start) = Tile::numbered(block, number, vectors.count);
            let loaded = tile.read(vectors.array(), start);
            tile.each(|i| {
                (0..Vectors::<K>::KEYS)
                    .for_each(|k| count(K::truncate(loaded[i] >> (k * K::BITS))));
            });
        }
        if let (0, Some(index)) = (team, vectors.unaligned_key(block)) {
            count(vectors.keys.load(index));
        }
        block.sync();

        for counter in block.cover(COUNTERS) {
            let (key, count) =
                (K::truncate((lowest + counter).into()), self.counters.load(counter));
            if count != 0 {
                table.skip(data.order.ordinal(key).low_u32()).fetch_add(count.into());
            }
        }
    }
}

/// Writes the sorted keys, up to a tile of vectors in each block.
pub struct Fill<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Fill<K, S> {
    name!(Fill<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let vectors = Vectors::<K>::of(params.data.to.keys, params.data.len);
        let keys = u64::from(Vectors::<K>::KEYS);
        if let (0, Some(index)) = (block.index(), vectors.unaligned_key(block)) {
            vectors.keys.store(index, Run::new(params).key_at(index));
        }

        let mut run = Run::<K>::new(params);
        let stretch =
            u64::from(block.index() * S::WARPS + block.warp()) * u64::from(32 * params.items);
        for offset in strided(warp::lane(), 32 * params.items, 32) {
            let vector = stretch + u64::from(offset);
            if vector >= vectors.count {
                break;
            }
            let first = vectors.head + vector * keys;
            let mut bits = run.key_at(first).into() * (u128::MAX / K::MAX.into());
            if first + keys > run.end {
                for k in strided(0, Vectors::<K>::KEYS, 1) {
                    bits = bits >> K::BITS
                        | run.key_at(first + u64::from(k)).into() << (128 - K::BITS);
                }
            }
            vectors.array().store(vector, bits);
        }
    }
}

/// The run of equal keys that a thread last wrote.
struct Run<'a, K> {
    params: &'a Params,
    key: K,
    /// The ordinal after the key's.
    next: u32,
    end: u64,
}

impl<'a, K: Word> Run<'a, K> {
    fn new(params: &'a Params) -> Self {
        Self { params, key: K::ZERO, next: 0, end: 0 }
    }

    /// The key at `index` of the output. Indices must not decrease from call to call.
    fn key_at(&mut self, index: u64) -> K {
        if index >= self.end {
            let (starts, mut ordinal) = (self.params.table, self.next);
            // Usually the index is in the very next run. Otherwise a binary search finds its run.
            if starts.load(ordinal + 1) <= index {
                ordinal = 0;
                for step in strided(1, K::BITS + 1, 1) {
                    let probe = ordinal | 1 << (K::BITS - step);
                    ordinal = if starts.load(probe) <= index { probe } else { ordinal };
                }
            }
            self.key = self.params.data.order.key(K::truncate(ordinal.into()));
            (self.next, self.end) = (ordinal + 1, starts.load(ordinal + 1));
        }
        self.key
    }
}
