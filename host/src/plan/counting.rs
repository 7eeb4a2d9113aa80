//! The counting sort, for keys-only sorts of 8 or 16 bits.

use gpusort_kernels::sorts::counting::Params;

use super::buffers::Sort;
use super::planner::{Plan, tiles};
use super::radix::counting_blocks;
use crate::Result;

impl Plan<'_> {
    pub(super) fn counting(&mut self, Sort { data, widths }: Sort) -> Result<()> {
        let kernels = self.family(self.tuning().counting, widths)?;
        let (entries, team) = ((1 << (8 * widths.key)) + 1, u64::from(kernels.team));
        let (table, look_back) =
            self.zeroed(|plan| (plan.take_array(entries, 8), plan.scan_states(1, 8, entries)));

        let vectors = (data.len.bound * widths.key as u64).div_ceil(16);
        let teams = counting_blocks(data.len.bound, self.multiprocessors() / team);
        // A thread searches the table for each distinct key that it writes. So it gets several vectors
        // only when there are enough threads to fill the device.
        let threads = u64::from(kernels.fill.threads);
        let most = u64::from(kernels.fill.tile) / threads;
        let items = (vectors / (8 * self.multiprocessors() * threads)).clamp(1, most);
        let params = Params { data, table: table.start.cast(), items: items as u32 };
        self.launch(&kernels.tally, team * teams.min(tiles(&kernels.tally, vectors)), params);
        self.prefix_sum(table, entries, look_back);
        self.launch(&kernels.fill, vectors.div_ceil(items * threads), params);
        Ok(())
    }
}
