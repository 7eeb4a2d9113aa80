//! Sorts of floats in their numeric order, as sorts of their canonical forms in the total order.
//!
//! Most inputs have only canonical keys. One read finds that out, and leaves the length in one of two
//! words on the device and zero in the other. The steps for each case take their length from its word,
//! so those of the other case do nothing, and the host never waits.

use gpusort_kernels::adapters::numeric::{
    CHECK_WORDS, IF_CANONICAL, IF_NOT_CANONICAL, Params, StashParams,
};
use gpusort_kernels::collective::LookBack;
use gpusort_kernels::data::Len;
use gpusort_kernels::kernel::Info;
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::single::{CANONICALIZE, STASH};

use super::planner::{Plan, tiles};
use crate::Result;
use crate::description::{Array, Description, KeysOut, SortKey};

impl Plan<'_> {
    /// Sorts by one aligned column of floats, which is not empty.
    pub(super) fn sort_numeric(&mut self, sort: &Description) -> Result<()> {
        if matches!(sort.keys_out, KeysOut::InPlace) {
            return self.numeric_in_place(sort);
        }
        if (sort.keys[0].array.bytes() as u64) < self.tuning().least_checked_bytes {
            return self.numeric_by_copy(sort);
        }
        let lengths = self.zeroed(|plan| plan.take(CHECK_WORDS));
        self.canonicalize(sort, Global::NULL, lengths);
        let only = |case| Description { len_from: Some(word(lengths, case)), ..sort.clone() };
        self.scoped(|plan| plan.sort(&in_total_order(&only(IF_CANONICAL))))?;
        self.numeric_by_copy(&only(IF_NOT_CANONICAL))
    }

    /// Makes the keys canonical for the sort, and then restores their bits.
    fn numeric_in_place(&mut self, sort: &Description) -> Result<()> {
        let SortKey { array: keys, field } = sort.keys[0];
        let (kernel, bound) = (STASH.of(field.bytes), keys.len as u64);
        let (lengths, look_back) =
            self.zeroed(|plan| (plan.take(CHECK_WORDS), plan.look_back(2, tiles(kernel, bound))));
        let (originals, len) = (
            self.take_array(bound, field.bytes).start,
            keys.len_or(Some(word(lengths, IF_NOT_CANONICAL))),
        );
        let params = |restores: bool| StashParams {
            canonical: field.canonical(),
            keys: keys.start,
            len,
            originals,
            restores,
            look_back: LookBack { epoch: restores.into(), ..look_back },
        };
        self.canonicalize(sort, Global::NULL, lengths);
        self.launch(kernel, self.blocks_for(kernel, len), params(false));
        self.sort(&in_total_order(sort))?;
        self.launch(kernel, self.blocks_for(kernel, len), params(true));
        Ok(())
    }

    /// Sorts a copy of keys that must not be written.
    fn numeric_by_copy(&mut self, sort: &Description) -> Result<()> {
        let (keys, len) = (sort.keys[0].array, sort.device_len());
        let KeysOut::Into(output) = sort.keys_out else {
            let copy = self.take_array(len.bound, keys.element_bytes);
            self.canonicalize(sort, copy.start, Global::NULL);
            return self.sort(&in_total_order(&reading(sort, copy)));
        };
        // The output must stay as it is outside the segments, so those are sorted in scratch.
        let has_gaps = sort.spans.are_segments();
        let copy = if has_gaps { self.take_array(len.bound, keys.element_bytes) } else { output };
        self.copy(keys, copy, len)?;
        let in_place = Description { keys_out: KeysOut::InPlace, ..reading(sort, copy) };
        self.scoped(|plan| plan.numeric_in_place(&in_place))?;
        if !has_gaps {
            return Ok(());
        }
        // A sort by no bits copies exactly the segments.
        let keys = [SortKey::unsigned(copy)].into();
        self.sort(&Description { keys, bits: Some(0..0), indices: None, ..sort.clone() })
    }

    /// Copies the canonical keys to `to`, or if that is null, checks the keys and fills `lengths`.
    fn canonicalize(&mut self, sort: &Description, to: Global, lengths: Global<u64>) {
        let (SortKey { array, field }, len) = (sort.keys[0], sort.device_len());
        let kernel = CANONICALIZE.of(field.bytes);
        let params = Params { canonical: field.canonical(), from: array.start, len, to, lengths };
        self.launch(kernel, self.blocks_for(kernel, len), params);
    }

    /// A block for each tile, or a grid that ends quickly if a length on the device is zero.
    fn blocks_for(&self, kernel: &Info, len: Len) -> u64 {
        let most = if len.on_device.array.is_null() { u64::MAX } else { self.enough_blocks() };
        tiles(kernel, len.bound).min(most)
    }
}

fn word(lengths: Global<u64>, number: u32) -> Array {
    Array::at(lengths.skip(number).address(), 1, size_of::<u64>())
}

fn in_total_order(sort: &Description) -> Description {
    let mut sort = sort.clone();
    sort.keys[0].field.float_order = None;
    sort
}

/// The same sort, of other `keys`.
fn reading(sort: &Description, keys: Array) -> Description {
    let mut sort = sort.clone();
    sort.keys[0].array = keys;
    sort
}
