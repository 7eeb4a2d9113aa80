//! The sort of an input that is too long for the adaptive sort's two splits: one pass divides it into
//! parts, and the adaptive sort takes one part after another.

use gpusort_kernels::data::{
    Encoding, Integers, KeyValueArrays, Len, MAX_LEN, Order, Rows, SortArgs,
};
use gpusort_kernels::simt::Global;
use gpusort_kernels::sorts::partition::{MAX_PARTS, Params};
use gpusort_kernels::tuning::{Partition, Widths};

use super::adaptive::Part;
use super::buffers::Sort;
use super::planner::{Plan, tiles};
use crate::Result;

/// How an input is divided. See the fields of the same names in [`Params`].
#[derive(Clone, Copy)]
pub(super) struct Division {
    kernels: &'static Partition,
    parts: u32,
    stride: u32,
    capacity: u32,
}

impl Plan<'_> {
    /// How to divide a whole sort into parts, unless it is too short to need that or too long for it.
    pub(super) fn division(&self, Sort { data, widths }: Sort) -> Option<Division> {
        let (tuning, len) = (self.tuning(), data.len.bound);
        let blocks = tiles(&self.families(tuning.adaptive, widths).next()?.finish, len);
        if blocks <= tuning.partition_above.into() {
            return None;
        }
        let parts = blocks.div_ceil(tuning.part_blocks.into()).clamp(2, MAX_PARTS.into());
        let stride = len.div_ceil(parts * u64::from(tuning.part_samples));
        let expected = stride * u64::from(tuning.part_samples);
        // A multiple of 32 keeps every area aligned.
        let capacity =
            (expected + expected * u64::from(tuning.part_slack) / 1000).next_multiple_of(32);
        let kernels = self.families(tuning.partition, widths).next()?;
        // A part ends up to two capacities after its origin.
        (2 * capacity <= MAX_LEN).then_some(Division {
            kernels,
            parts: parts as u32,
            stride: stride as u32,
            capacity: capacity as u32,
        })
    }

    pub(super) fn sort_in_parts(&mut self, sort: Sort, division: Division) -> Result<()> {
        let fallback_len = self.take(1u32);
        self.scoped(|plan| {
            let params = plan.partition(sort, division, fallback_len)?;
            (0..params.parts)
                .try_for_each(|part| plan.scoped(|plan| plan.sort_part(sort, &params, part)))
        })?;
        let on_device = Integers { array: fallback_len.cast(), wide: true };
        self.eight_bit(sort.with_len(Len { on_device, ..sort.data.len }))
    }

    /// Moves the keys and values to the parts' areas.
    fn partition(
        &mut self,
        sort: Sort,
        division: Division,
        fallback_len: Global<u64>,
    ) -> Result<Params> {
        let (Sort { data, widths }, Division { kernels, parts, stride, capacity }) =
            (sort, division);
        let (part_samples, blocks) =
            (self.tuning().part_samples, tiles(&kernels.scatter, data.len.bound));
        let (needs_sorting, counts, look_back) = self.zeroed(|plan| {
            let stable_tiles = if widths.value == 0 { 0 } else { blocks };
            (plan.take(1u32), plan.take(MAX_PARTS), plan.look_back(1, stable_tiles))
        });
        let mut params = Params {
            data,
            parts,
            part_samples,
            stride,
            seed: self.seed(),
            samples: self.take_array((parts * part_samples).into(), widths.key).start,
            sample_numbers: self.take(parts * part_samples),
            needs_sorting,
            areas: data.to,
            capacity,
            counts,
            look_back,
            lengths: self.take(MAX_PARTS),
            shifts: self.take(MAX_PARTS),
            fallback_len,
        };
        self.launch(&kernels.sample, self.enough_blocks(), params);
        self.scoped(|plan| plan.sort_samples(&params, widths.key))?;

        params.areas = self.alternate(sort.with_len(Len::of(params.area_start(parts))));
        self.launch(&kernels.scatter, blocks, params);
        self.launch(&kernels.locate, 1, params);
        Ok(params)
    }

    /// Sorts the samples with their numbers.
    fn sort_samples(&mut self, params: &Params, key_bytes: usize) -> Result<()> {
        let count = params.parts * params.part_samples;
        let from = KeyValueArrays { keys: params.samples, values: Global::NULL, value_bytes: 4 };
        let data = SortArgs {
            order: Order::whole(key_bytes, Encoding::Unsigned, false).for_sort(),
            from,
            to: KeyValueArrays { values: params.sample_numbers.cast(), ..from },
            len: Len::of(count.into()),
            wide_indices: Global::NULL,
        };
        self.rows(
            Sort { data, widths: Widths { key: key_bytes, value: 4, packed: false } },
            Rows::dense(1, count),
        )
    }

    /// Sorts one part, from its area to its place in the output.
    fn sort_part(&mut self, Sort { data, widths }: Sort, params: &Params, part: u32) -> Result<()> {
        let capacity = u64::from(params.capacity);
        let on_device = Integers { array: params.lengths.skip(part).cast(), wide: false };
        let data = SortArgs {
            from: skip(params.areas, params.area_start(part), widths.key),
            to: skip(data.to, params.origin(part), widths.key),
            len: Len { bound: capacity, on_device },
            ..data
        };
        let sort = Sort { data, widths };
        // The first two areas are the alternate buffer. The adaptive sort writes there only after it has
        // read the part's own area, and part 0, which has no shift, leaves the second area alone.
        let primary = self.primary(sort.with_len(Len::of(2 * capacity)));
        self.adaptive_part(
            sort,
            Part { primary, alternate: params.areas, shift: params.shifts.skip(part) },
        )
    }
}

/// The arrays without their first `count` elements. A null array stays null.
fn skip(arrays: KeyValueArrays, count: u64, key_bytes: usize) -> KeyValueArrays {
    let skip = |array: Global, bytes: u64| match array.is_null() {
        true => array,
        false => Global::at(array.address() + count * bytes),
    };
    KeyValueArrays {
        keys: skip(arrays.keys, key_bytes as u64),
        values: skip(arrays.values, arrays.value_bytes.into()),
        ..arrays
    }
}
