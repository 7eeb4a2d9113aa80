//! Prefix sums, in one pass with decoupled look-back.

use gpusort_kernels::collective::LookBack;
use gpusort_kernels::primitives::scan::Params;
use gpusort_kernels::primitives::segmented_scan::{self, Segments};
use gpusort_kernels::tuning::single::{MARK_SEGMENTS, SCAN, SEGMENTED_SCAN};

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::{Array, Spans};

/// The prefix sums of each span, for integers or floats of 32 or 64 bits.
pub(crate) struct Scan {
    pub from: Array,
    pub to: Array,
    pub initial: u64,
    pub inclusive: bool,
    pub of_floats: bool,
    pub spans: Spans,
}

impl Scan {
    fn params(&self, len: u64, look_back: LookBack<2>) -> Params {
        let Self { from, to, initial, inclusive, .. } = *self;
        Params { from: from.start, to: to.start, len, initial, inclusive, look_back }
    }
}

impl Operation for Scan {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let len = self.from.len as u64;
        if self.of_floats || !matches!(self.spans, Spans::Whole) {
            plan.segmented_scan(self);
        } else if len > 0 {
            let look_back = plan.zeroed(|plan| plan.scan_states(1, self.from.element_bytes, len));
            plan.launch_scan(self, len, look_back);
        }
        Ok(())
    }
}

impl Plan<'_> {
    /// Takes scratch for a look-back that several `launches` share. The caller must zero it.
    pub(super) fn look_back<const CHAINS: u32>(
        &mut self,
        launches: u32,
        tiles: u64,
    ) -> LookBack<CHAINS> {
        LookBack {
            tickets: self.take(launches),
            states: self.take(tiles * u64::from(CHAINS)),
            epoch: 0,
        }
    }

    /// Takes the tile states for `passes` scans of `len` words of `bytes`. They must be zeroed.
    pub(super) fn scan_states(&mut self, passes: u32, bytes: usize, len: u64) -> LookBack<2> {
        self.look_back(passes, tiles(SCAN.of(bytes), len))
    }

    /// Replaces each count by the sum of those before it.
    pub(super) fn prefix_sum(&mut self, counts: Array, len: u64, look_back: LookBack<2>) {
        let scan = Scan {
            from: counts,
            to: counts,
            initial: 0,
            inclusive: false,
            of_floats: false,
            spans: Spans::Whole,
        };
        self.launch_scan(&scan, len, look_back);
    }

    fn segmented_scan(&mut self, scan: &Scan) {
        let Scan { from, of_floats, spans, .. } = *scan;
        let (kernel, len) = (SEGMENTED_SCAN.of(from.element_bytes), from.len as u64);
        let tiles = tiles(kernel, len).max(1);
        let (look_back, segments) = self.zeroed(|plan| {
            let segments = match spans {
                Spans::Segments { offsets } => Segments {
                    offsets: offsets.integers(),
                    count: offsets.len as u32,
                    len: len as u32,
                    heads: plan.take(tiles * u64::from(kernel.tile / 32) + 1),
                    is_refused: plan.take(1u32),
                    faults: plan.faults(),
                },
                _ => Segments::NONE,
            };
            (plan.look_back(1, tiles), segments)
        });
        if segments.count > 0 {
            self.launch(
                &MARK_SEGMENTS,
                segments.count.div_ceil(MARK_SEGMENTS.threads).into(),
                segments,
            );
        }
        let width =
            if let Spans::Rows { width, .. } = spans { width.min(from.len) as u32 } else { 0 };
        let params = segmented_scan::Params {
            scan: scan.params(len, look_back),
            of_floats,
            width,
            segments,
        };
        self.launch(kernel, tiles, params);
    }

    fn launch_scan(&mut self, scan: &Scan, len: u64, look_back: LookBack<2>) {
        let kernel = SCAN.of(scan.from.element_bytes);
        self.launch(kernel, tiles(kernel, len), scan.params(len, look_back));
    }
}
