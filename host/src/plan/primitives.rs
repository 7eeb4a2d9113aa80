//! Scans, reductions, selections and searches.

use gpusort_kernels::Function;
use gpusort_kernels::collective::LookBack;
use gpusort_kernels::data::{Encoding, Fault, Integers, Len, Order};
use gpusort_kernels::kernel::{Entry, Kernel};
use gpusort_kernels::primitives::reduce::{self, Term};
use gpusort_kernels::primitives::{scan, search, select};
use gpusort_kernels::tuning::single::{LOWER_BOUND, REDUCE, RUN_LENGTHS, SCAN, SELECT};
use gpusort_kernels::user::map;

use super::copy::unit_log;
use super::{Array, Plan, tiles};

/// What a reduction adds up for each element.
#[derive(Clone, Copy)]
pub(crate) enum Reduction {
    Sum,
    Count { equal_to: u128 },
    CountSet,
    CountDescents(Order),
}

/// Which elements a selection takes.
#[derive(Clone, Copy)]
pub(crate) enum Selection {
    Flagged(Array),
    /// Those, and then all others.
    FlaggedFirst(Array),
    /// The first of each run of equal ones. This gets the runs' lengths.
    Runs(Integers),
}

impl Plan<'_> {
    /// Scratch for `passes` scans of `len` words, which must be zeroed.
    pub(super) fn scan_states(&mut self, passes: u32, bytes: usize, len: u64) -> LookBack<2> {
        self.look_back(passes, tiles(SCAN.of(bytes), len))
    }

    /// Replaces each count by the sum of those before it.
    pub(super) fn prefix_sum(&mut self, counts: Array, len: u64, look_back: LookBack<2>) {
        self.launch_scan([counts; 2], len, 0, false, look_back);
    }

    pub fn scan(&mut self, from: Array, to: Array, len: u64, initial: u64, inclusive: bool) {
        if len > 0 {
            let look_back = self.zeroed(|plan| plan.scan_states(1, from.element_bytes, len));
            self.launch_scan([from, to], len, initial, inclusive, look_back);
        }
    }

    fn launch_scan(
        &mut self,
        arrays: [Array; 2],
        len: u64,
        initial: u64,
        inclusive: bool,
        look_back: LookBack<2>,
    ) {
        let (kernel, [from, to]) =
            (SCAN.of(arrays[0].element_bytes), arrays.map(|array| array.start));
        self.launch(
            kernel,
            tiles(kernel, len),
            scan::Params { from, to, len, initial, inclusive, look_back },
        );
    }

    pub fn reduce(&mut self, from: Array, len: u64, reduction: Reduction, total: Integers) {
        let any_order = Order::new(8, Encoding::Unsigned, false, 0..0);
        let (term, needle, order, len) = match reduction {
            Reduction::Sum => (Term::Value, 0, any_order, len),
            Reduction::Count { equal_to } => (Term::Equal, equal_to, any_order, len),
            Reduction::CountSet => (Term::Unequal, 0, any_order, len),
            Reduction::CountDescents(order) => (Term::Descent, 0, order, len.saturating_sub(1)),
        };
        let kernel = REDUCE.of(from.element_bytes);
        self.clear(total);
        let params = reduce::Params { order, needle, from: from.start, len, term, total };
        self.launch(kernel, tiles(kernel, len).min(self.enough_blocks()), params);
    }

    pub fn select(
        &mut self,
        from: Array,
        to: Array,
        len: u64,
        selection: Selection,
        count: Integers,
    ) {
        if len == 0 {
            return self.clear(count);
        }
        let (flags, indices) = match selection {
            Selection::Flagged(flags) | Selection::FlaggedFirst(flags) => (flags, Integers::NONE),
            Selection::Runs(_) => (from, self.take_indices(Len::of(len)).integers()),
        };
        let keeps_all = matches!(selection, Selection::FlaggedFirst(_));
        if keeps_all {
            self.reduce(flags, len, Reduction::CountSet, count);
        }
        let (kernel, unit_log) = (SELECT.of(flags.element_bytes), unit_log(from, to));
        let params = select::Params {
            flags: flags.start,
            marks_changes: matches!(selection, Selection::Runs(_)),
            from: from.start,
            to: to.start,
            unit_log,
            units: (from.element_bytes >> unit_log) as u32,
            len,
            count,
            keeps_all,
            indices,
            look_back: self.zeroed(|plan| plan.look_back(1, tiles(kernel, len))),
        };
        self.launch(kernel, tiles(kernel, len), params);
        if let Selection::Runs(lengths) = selection {
            let params = select::RunParams {
                starts: indices,
                count: Len { bound: len, on_device: count },
                lengths,
            };
            self.launch(&RUN_LENGTHS, tiles(&RUN_LENGTHS, len).min(self.enough_blocks()), params);
        }
    }

    pub fn lower_bound(&mut self, key_bytes: usize, params: search::Params) {
        let kernel = LOWER_BOUND.of(key_bytes);
        self.launch(kernel, tiles(kernel, params.count), params);
    }

    pub fn transform<F: Function<Output: bytemuck::Pod>>(
        &mut self,
        from: Array,
        to: Array,
        len: u64,
        function: F,
    ) {
        self.map::<map::Transform<F>, F>(from, to.integers(), len, function, u64::MAX);
    }

    pub fn count_if<F: Function<Output = bool>>(
        &mut self,
        from: Array,
        len: u64,
        function: F,
        total: Integers,
    ) {
        self.clear(total);
        self.map::<map::CountIf<F>, F>(from, total, len, function, self.enough_blocks());
    }

    fn map<K: Kernel<Params = map::Params<F>>, F: Function>(
        &mut self,
        from: Array,
        to: Integers,
        len: u64,
        function: F,
        most_blocks: u64,
    ) {
        let kernel = const { &Entry::of_user::<K, 1>(F::CODE, 0) };
        let panicked = self.faults.word(Fault::Panicked);
        let params = map::Params { panicked, from: from.start, len, to, function };
        self.launch(kernel, tiles(kernel, len).min(most_blocks), params);
    }
}
