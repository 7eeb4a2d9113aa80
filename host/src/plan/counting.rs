//! The counting sort, for bare keys of 8 or 16 bits.

use gpusort_kernels::counting::Params;
use gpusort_kernels::tuning::PREFIX_SUM;

use super::radix::counting_blocks;
use super::sort::Sort;
use super::{Plan, tiles};
use crate::Result;

impl Plan<'_> {
    pub(super) fn counting(&mut self, Sort { data, widths }: Sort) -> Result<()> {
        let kernels = self.family(self.tuning().counting, widths)?;
        let (entries, team) = ((1 << (8 * widths.key)) + 1, u64::from(kernels.team));
        let (table, look_back) = self.zeroed(|plan| {
            (plan.take::<u64>(entries), plan.look_back(1, tiles(&PREFIX_SUM, entries)))
        });

        let vectors = (data.len.bound * widths.key as u64).div_ceil(16);
        let teams = counting_blocks(data.len.bound, self.multiprocessors() / team);
        self.launch(
            &kernels.tally,
            team * teams.min(tiles(&kernels.tally, vectors)),
            Params { data, table },
        );
        self.prefix_sum(table, entries, look_back);
        self.launch(&kernels.fill, tiles(&kernels.fill, vectors), Params { data, table });
        Ok(())
    }
}
