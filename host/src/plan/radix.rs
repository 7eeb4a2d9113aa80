//! The two least-significant-digit radix sorts.

use gpusort_kernels::collective::{LookBack, MAX_EPOCHS};
use gpusort_kernels::data::SortArgs;
use gpusort_kernels::simt::Global;
use gpusort_kernels::sorts::eight_bit::{self, HistogramParams, PassParams, RADIX};
use gpusort_kernels::sorts::two_bit;

use super::buffers::Sort;
use super::planner::{Plan, tiles};
use crate::Result;
use crate::description::Array;

/// The blocks for each multiprocessor in a pass whose length is on the device. They loop over the
/// tiles, so a short length does not pay for a grid that covers the whole buffer.
const LOOPING_BLOCKS: u64 = 48;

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
            plan.prefix_sum(table, entries, LookBack { epoch: pass, ..look_back });
            plan.launch(&kernels.scatter, blocks, params);
        })
    }

    pub(super) fn eight_bit(&mut self, sort: Sort) -> Result<()> {
        let (kernels, len) = (self.family(self.tuning().eight_bit, sort.widths)?, sort.data.len);
        let (passes, pass_tiles) = (passes(sort, eight_bit::BITS), tiles(&kernels.pass, len.bound));
        let portions = self.portions(sort, pass_tiles).min(MAX_EPOCHS / passes);
        let portion_tiles = pass_tiles.div_ceil(portions.into()) as u32;
        let (totals, tickets) =
            self.zeroed(|plan| (plan.take(passes * RADIX), plan.take(passes * portions)));
        let states = self.take(u64::from(portion_tiles) * u64::from(RADIX));
        let (look_back, carries) =
            (LookBack { tickets, states, epoch: 0 }, self.take((portions + 1) * RADIX));

        let (histogram, pass_tile) = (&kernels.histogram, kernels.pass.tile);
        let blocks = counting_blocks(len.bound, 4 * self.multiprocessors());
        self.launch(
            histogram,
            blocks.min(tiles(histogram, len.bound)),
            HistogramParams {
                data: sort.data,
                totals,
                passes,
                look_back,
                pass_tile,
                portion_tiles,
            },
        );
        let most_blocks = match len.on_device.array.is_null() {
            true => u64::MAX,
            false => LOOPING_BLOCKS * self.multiprocessors(),
        };
        self.each_pass(sort, passes, |plan, pass, data| {
            for portion in 0..portions {
                let params = PassParams {
                    data,
                    totals,
                    look_back: LookBack { epoch: pass * portions + portion, ..look_back },
                    pass,
                    first_tile: portion * portion_tiles,
                    portion_tiles,
                    carries: carries.skip(portion * RADIX),
                };
                plan.launch(&kernels.pass, most_blocks.min(portion_tiles.into()), params);
            }
        })
    }

    /// How many launches a pass needs, so that its look-back stays small beside the data.
    fn portions(&self, sort: Sort, tiles: u64) -> u32 {
        let data_bytes = sort.data.len.bound * u64::from(sort.element_bytes());
        let state_bytes = tiles * u64::from(RADIX) * size_of::<u64>() as u64;
        state_bytes.div_ceil((data_bytes / 8 + self.tuning().look_back_bytes).max(1)).max(1) as u32
    }

    /// Plans passes that alternate between the primary and the alternate buffer, and end in the output.
    fn each_pass(
        &mut self,
        sort: Sort,
        passes: u32,
        mut plan_pass: impl FnMut(&mut Self, u32, SortArgs),
    ) -> Result<()> {
        let Sort { data, widths } = sort;
        // A pass cannot write where it reads, so an in-place sort with an odd number of passes ends
        // with a copy.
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
            let wide_indices = if hops - pass == 1 { data.wide_indices } else { Global::NULL };
            plan_pass(self, pass, SortArgs { from, to, wide_indices, ..data });
            from = to;
        }
        for (from, to, element_bytes) in [
            (from.keys, data.to.keys, widths.key),
            (from.values, data.to.values, data.to.value_bytes as usize),
        ] {
            if from != to {
                let len = data.len.bound as usize;
                let [from, to] =
                    [from, to].map(|start| Array::at(start.address(), len, element_bytes));
                self.copy(from, to, data.len)?;
            }
        }
        Ok(())
    }
}

/// An argsort by no bits still takes one pass, to write its indices.
fn passes(sort: Sort, digit_bits: u32) -> u32 {
    (sort.data.order.bits().len() as u32).div_ceil(digit_bits).max(1)
}

/// The grid of a histogram: `wanted` blocks, or more if a block's 32-bit counters could overflow.
pub(super) fn counting_blocks(len: u64, wanted: u64) -> u64 {
    wanted.max(len.div_ceil(1 << 31))
}
