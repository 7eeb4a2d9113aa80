//! Prefix sums, in one pass with decoupled look-back.

use gpusort_kernels::collective::LookBack;
use gpusort_kernels::primitives::scan::Params;
use gpusort_kernels::tuning::single::SCAN;

use super::planner::{Operation, Plan, tiles};
use crate::Result;
use crate::description::Array;

/// The wrapping prefix sums of integers of 32 or 64 bits.
pub(crate) struct Scan {
    pub from: Array,
    pub to: Array,
    pub initial: u64,
    pub inclusive: bool,
}

impl Operation for Scan {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let len = self.from.len as u64;
        if len > 0 {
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
        let scan = Scan { from: counts, to: counts, initial: 0, inclusive: false };
        self.launch_scan(&scan, len, look_back);
    }

    fn launch_scan(&mut self, scan: &Scan, len: u64, look_back: LookBack<2>) {
        let Scan { from, to, initial, inclusive } = *scan;
        let kernel = SCAN.of(from.element_bytes);
        let params = Params { from: from.start, to: to.start, len, initial, inclusive, look_back };
        self.launch(kernel, tiles(kernel, len), params);
    }
}
