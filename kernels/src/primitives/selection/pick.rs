//! Writes the results of rows whose order a sort has found.

use core::marker::PhantomData;

use super::job::{Job, Problem, look_up};
use super::results::Results;
use crate::collective::Ranked;
use crate::data::Word;
use crate::kernel::Kernel;
use crate::simt::{Arena, Block, Global, Shape};

/// The parameters of [`Pick`].
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Params {
    /// The rows, with one window that covers all the wanted ranks.
    pub problem: Problem,
    /// Gets the results.
    pub results: Results,
    /// For each row, the index of the key at each rank. It is null if each row has one key.
    pub order: Global<u32>,
    /// The distance in `order` from one row to the next.
    pub stride: u64,
    /// The number of columns to write of each row.
    pub columns: u32,
}

/// Writes one result in each thread.
pub struct Pick<K, S>(PhantomData<(K, S)>);

impl<K: Word, S: Shape> Kernel for Pick<K, S> {
    name!(Pick<K: Word, S: Shape>);
    type Params = Params;
    type Shape = S;

    fn carve(_: &mut Arena) -> Self {
        Self(PhantomData)
    }

    fn run(self, block: Block<S>, Params { problem, results, order, stride, columns }: &Params) {
        let thread = block.index() * S::THREADS + block.thread();
        let (row, column) = (thread / columns, thread % columns);
        if row >= problem.rows {
            return;
        }
        let job = problem.job::<K>(row);
        if column == 0 {
            results.write_count(&job);
        }
        let key = |rank: u32| {
            let place = u64::from(row) * stride + u64::from(rank);
            let position = if order.is_null() { 0 } else { order.load(place) };
            Ranked { ordinal: problem.ordinal(job.keys.load(position)), position }
        };
        let rank = if results.rank_count == 0 { column } else { look_up(results.ranks, column) };
        if rank < job.window.len {
            let nan = problem.propagates_nans.then(|| first_nan(problem, &job, key)).flatten();
            results.write_column(problem, &job, column, key(nan.unwrap_or(rank)));
        }
    }
}

/// The rank of the row's first NaN, by a binary search. The NaNs are at one end, in their input order.
fn first_nan<K: Word>(
    problem: &Problem,
    job: &Job<K>,
    key: impl Fn(u32) -> Ranked<K>,
) -> Option<u32> {
    let (mut low, mut high) = (0, job.len - 1);
    if key(low).ordinal != problem.nan() && key(high).ordinal != problem.nan() {
        return None;
    }
    while low < high {
        let middle = low + (high - low) / 2;
        (low, high) =
            if key(middle).ordinal < problem.nan() { (middle + 1, high) } else { (low, middle) };
    }
    Some(low)
}
