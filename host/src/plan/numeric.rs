//! Long sorts of floats in their numeric order, with no values.
//!
//! The stable kernels sort in the numeric order themselves. The faster keys-only kernels know only the
//! total order, which is the same if all keys are canonical, as they mostly are. One read finds that
//! out, and leaves the length in one of two words on the device and zero in the other. The steps for each
//! case take their length from its word, so those of the other case do nothing, and the host never waits.

use gpusort_kernels::adapters::numeric::{
    CHECK_WORDS, IF_CANONICAL, IF_NOT_CANONICAL, Params, StashParams,
};
use gpusort_kernels::collective::LookBack;
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::single::{CHECK_CANONICAL, STASH};

use super::planner::{Plan, tiles};
use crate::Result;
use crate::description::{Array, Description, KeysOut, SortKey};

impl Plan<'_> {
    /// Whether a sort is numeric, and would be faster by [`sort_numeric_keys`](Self::sort_numeric_keys).
    pub(super) fn suits_keys_only_kernels(&self, sort: &Description) -> bool {
        sort.keys[0].field.is_numeric()
            && sort.len as u64 >= self.tuning().least_checked_keys.max(1)
            && in_total_order(sort).is_keys_only()
            // The copy of the keys would overwrite the gaps in the output.
            && (matches!(sort.keys_out, KeysOut::InPlace) || !sort.spans.has_gaps())
    }

    pub(super) fn sort_numeric_keys(&mut self, sort: &Description) -> Result<()> {
        let KeysOut::Into(output) = sort.keys_out else {
            return self.sort_and_restore(sort, sort.keys[0].array);
        };
        // A stable sort of 16-bit keys would be several times slower than their counting sort.
        if (sort.len as u64) < self.tuning().least_uncopied_keys || output.element_bytes == 2 {
            return self.sort_and_restore(sort, output);
        }
        let lengths = self.zeroed(|plan| plan.take(CHECK_WORDS));
        self.check_canonical(sort, Global::NULL, lengths);
        let only = |case| Description { len_from: Some(word(lengths, case)), ..sort.clone() };
        self.scoped(|plan| plan.sort(&in_total_order(&only(IF_CANONICAL))))?;
        self.sort_keys_alone(&only(IF_NOT_CANONICAL))
    }

    /// Copies the keys to the output, `keys`, unless they are there. Makes them canonical for a sort in
    /// place, and then restores their bits.
    fn sort_and_restore(&mut self, sort: &Description, keys: Array) -> Result<()> {
        let SortKey { array: input, field } = sort.keys[0];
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
        let copy = if keys.start == input.start { Global::NULL } else { keys.start };
        self.check_canonical(sort, copy, lengths);
        self.launch(kernel, self.blocks_for(kernel, len), params(false));
        let mut in_place = Description { keys_out: KeysOut::InPlace, ..in_total_order(sort) };
        in_place.keys[0].array = keys;
        self.sort(&in_place)?;
        self.launch(kernel, self.blocks_for(kernel, len), params(true));
        Ok(())
    }

    /// Checks the keys and fills `lengths`. It also copies them to `copy`, unless that is null.
    fn check_canonical(&mut self, sort: &Description, copy: Global, lengths: Global<u64>) {
        let (SortKey { array, field }, len) = (sort.keys[0], sort.device_len());
        let kernel = CHECK_CANONICAL.of(field.bytes);
        let params = Params { canonical: field.canonical(), keys: array.start, len, copy, lengths };
        self.launch(kernel, self.blocks_for(kernel, len), params);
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
