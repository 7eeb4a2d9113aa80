//! The two radix sorts that go from the lowest digit up.

use gpusort_kernels::collective::LookBack;
use gpusort_kernels::data::SortArgs;
use gpusort_kernels::sorts::{eight_bit, two_bit};

use super::sort::Sort;
use super::{Array, Plan, tiles};
use crate::Result;

impl Plan<'_> {
    pub(super) fn two_bit(&mut self, sort: Sort) -> Result<()> {
        let kernels = self.family(self.tuning().two_bit, sort.widths)?;
        let (passes, blocks) =
            (passes(sort, two_bit::BITS), tiles(&kernels.scatter, sort.data.len.bound));
        let entries = blocks * u64::from(two_bit::RADIX);
        let table = self.take_array(entries, 8);
        let look_back = self.zeroed(|plan| plan.scan_states(passes, 8, entries));

        self.each_pass(sort, passes, |plan, pass, data| {
            let params = two_bit::Params {
                data,
                table: table.start.cast(),
                shift: data.order.bits().start + pass * two_bit::BITS,
            };
            plan.launch(&kernels.count, blocks, params);
            plan.prefix_sum(table, entries, LookBack { pass, ..look_back });
            plan.launch(&kernels.scatter, blocks, params);
        })
    }

    pub(super) fn eight_bit(&mut self, sort: Sort) -> Result<()> {
        let (kernels, len) =
            (self.family(self.tuning().eight_bit, sort.widths)?, sort.data.len.bound);
        let (passes, blocks) = (passes(sort, eight_bit::BITS), tiles(&kernels.pass, len));
        let (totals, look_back) = self
            .zeroed(|plan| (plan.take(passes * eight_bit::RADIX), plan.look_back(passes, blocks)));

        let counters =
            counting_blocks(len, 4 * self.multiprocessors()).min(tiles(&kernels.histogram, len));
        self.launch(
            &kernels.histogram,
            counters,
            eight_bit::HistogramParams { data: sort.data, totals, passes },
        );
        self.each_pass(sort, passes, |plan, pass, data| {
            let look_back = LookBack { pass, ..look_back };
            plan.launch(&kernels.pass, blocks, eight_bit::PassParams { data, totals, look_back });
        })
    }

    /// Scratch for a look-back, which must be zeroed.
    pub(super) fn look_back<const COLUMNS: u32>(
        &mut self,
        passes: u32,
        tiles: u64,
    ) -> LookBack<COLUMNS> {
        LookBack {
            tickets: self.take(passes),
            states: self.take(tiles * u64::from(COLUMNS)),
            pass: 0,
        }
    }

    /// Plans passes that go back and forth between two copies, and end in the output.
    fn each_pass(
        &mut self,
        sort: Sort,
        passes: u32,
        mut plan_pass: impl FnMut(&mut Self, u32, SortArgs),
    ) -> Result<()> {
        let Sort { data, widths } = sort;
        // A pass cannot write where it reads, so in place an odd number is followed by a copy.
        let hops = if data.from.keys == data.to.keys { passes.next_multiple_of(2) } else { passes };
        let alternate = if hops > 1 { self.alternate(sort) } else { data.to };
        let primary = if hops > 2 { self.primary(sort) } else { data.to };

        let mut from = data.from;
        for pass in 0..passes {
            let to = match hops - pass {
                1 => data.to,
                left if left % 2 == 0 => alternate,
                _ => primary,
            };
            plan_pass(self, pass, SortArgs { from, to, ..data });
            from = to;
        }
        for (from, to, element_bytes) in
            [(from.keys, data.to.keys, widths.key), (from.values, data.to.values, widths.value)]
        {
            if from != to {
                self.copy(
                    Array { start: from, element_bytes },
                    Array { start: to, element_bytes },
                    data.len,
                )?;
            }
        }
        Ok(())
    }
}

/// An argsort by no bits still takes one pass, to write its indices.
fn passes(sort: Sort, digit_bits: u32) -> u32 {
    (sort.data.order.bits().len() as u32).div_ceil(digit_bits).max(1)
}

/// `wanted`, or more if a block's share of `len` would overflow its 32-bit counters.
pub(super) fn counting_blocks(len: u64, wanted: u64) -> u64 {
    wanted.max(len.div_ceil(1 << 31))
}
