//! Narrows each row down to the few keys that can be among its first `k`.
//!
//! A row is cut into *groups* of consecutive keys, and [`Delegates`] finds each group's *delegate*: the
//! key that sorts first. Whatever the data, the row's first `k` keys lie in the `k` groups whose delegates
//! come first. A sort finds those groups, [`Pick`] copies their keys, and one more sort finishes.
//! Every sort is stable, which gives ties to the lowest index.

use core::marker::PhantomData;

use crate::collective::Bounds;
use crate::data::{Canonical, Integers, Order, Word};
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape, strided};

/// The rows, as both kernels see them.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// How keys compare, on all their bits.
    pub order: Order,
    /// The form in which keys are compared and written.
    pub canonical: Canonical,
    /// The rows, one after another.
    pub keys: Global,
    /// The number of rows.
    pub rows: u32,
    /// The keys in each row.
    pub width: u32,
    /// The base-2 logarithm of a group's length.
    pub group_log: u32,
    /// The number of keys to write for each row.
    pub written: u32,
    /// The output keys.
    pub to: Global,
}

/// Writes the delegate of each group.
pub struct Delegates<K, S>(PhantomData<(K, S)>);

/// The base-2 logarithm of how many lanes share a group, if each lane should get `items` keys.
pub fn lanes_log(group_log: u32, items: u32) -> u32 {
    group_log.saturating_sub(items.ilog2()).min(5)
}

impl<K: Word, S: Shape> Kernel for Delegates<K, S> {
    name!(Delegates<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, params: &Params) {
        let (thread, count) =
            (block.index() * S::THREADS + block.thread(), params.rows * params.written);
        let lanes = 1 << lanes_log(params.group_log, S::ITEMS);
        // Threads past the end repeat the last group, as their warps need them for the shuffles.
        let (number, lane) = (thread / lanes, thread % lanes);
        let (row, group) =
            (number.min(count - 1) / params.written, number.min(count - 1) % params.written);
        let start = group << params.group_log;
        let keys = params.keys.cast::<K>().skip(row * params.width + start);
        let len = (params.width - start).min(1 << params.group_log);

        let mut bounds = Bounds::default();
        for first in strided(lane, len, lanes * S::ITEMS) {
            let batch = S::items(|i| keys.load((first + i * lanes).min(len - 1)));
            let batch = params.canonical.keys::<K, S>(batch);
            (0..S::ITEMS).for_each(|i| bounds.include(Bounds::of(params.order.ordinal(batch[i]))));
        }
        let least = bounds.of_lanes::<S>(lanes).min;
        if lane == 0 && number < count {
            params.to.cast().store(number, params.order.key(least));
        }
    }
}

/// The parameters of [`Pick`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct PickParams {
    /// The keys.
    pub rows: Params,
    /// For each row, the numbers of the groups to copy. If null, group 0 is copied.
    pub chosen: Integers,
    /// The distance in `chosen` from one row to the next.
    pub stride: u32,
    /// Gets the index of each copied key in its row.
    pub indices: Integers,
}

/// Copies some groups of each row, a key in each thread. A short group is padded with the key
/// that sorts last, which a stable sort leaves behind every real one.
pub struct Pick<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Pick<K, S> {
    name!(Pick<K: Word, S: Shape>);
    type Params = PickParams;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, PickParams { rows, chosen, stride, indices }: &PickParams) {
        let target = block.index() * S::THREADS + block.thread();
        let (row, slot) = (target / rows.written, target % rows.written);
        if row < rows.rows {
            let group = chosen.load_or((row * stride + (slot >> rows.group_log)).into(), 0) as u32;
            let index = (group << rows.group_log) + slot % (1 << rows.group_log);
            let key = match index < rows.width {
                true => rows.canonical.key(rows.keys.cast().load(row * rows.width + index)),
                false => rows.order.key(K::MAX),
            };
            rows.to.cast().store(target, key);
            indices.store(target.into(), index.into());
        }
    }
}
