//! Copies, gathers and scatters.

use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::primitives::gather::{Lookup, Params, Strided};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::single::GATHER;

use super::{Array, Plan, Step, tiles};
use crate::driver::Command;
use crate::{Error, Result};

/// Kernels count the units of an element in 32 bits.
pub(super) fn check_element(bytes: usize) -> Result<()> {
    let too_large = Error::UnsupportedElement { bytes, reason: "the limit is 1 GiB" };
    if bytes <= 1 << 30 { Ok(()) } else { Err(too_large) }
}

/// The logarithm of the widest unit at which every element of both arrays is aligned.
pub(super) fn unit_log(a: Array, b: Array) -> u32 {
    let offsets = |array: Array| array.start.address() | array.element_bytes as u64;
    (offsets(a) | offsets(b) | 16).trailing_zeros()
}

impl Plan<'_> {
    /// Copies elements in order. If their sizes differ, copies as much as the smaller holds.
    pub fn copy(&mut self, from: Array, to: Array, len: Len) -> Result<()> {
        let bytes = len.bound as usize * from.element_bytes;
        if from.element_bytes != to.element_bytes || !len.on_device.array.is_null() {
            return self.gather(from, to, len, Lookup::IN_ORDER);
        }
        if bytes > 0 {
            let (from, to) = (from.start.address(), to.start.address());
            self.steps.push(Step::Simple(Command::Copy { to, from, bytes }));
        }
        Ok(())
    }

    pub fn gather(&mut self, from: Array, to: Array, len: Len, lookup: Lookup) -> Result<()> {
        check_element(from.element_bytes.min(to.element_bytes))?;
        self.move_units(from, to, len, lookup);
        Ok(())
    }

    /// Writes each element's index to it.
    pub(super) fn count_up(&mut self, indices: Array, len: Len) {
        self.move_units(Array { start: Global::NULL, ..indices }, indices, len, Lookup::IN_ORDER);
    }

    /// Zeroes one integer.
    pub(super) fn clear(&mut self, Integers { array, wide }: Integers) {
        let bytes = if wide { 8 } else { 4 };
        self.steps.push(Step::Simple(Command::Zero { to: array.address(), bytes }));
    }

    fn move_units(&mut self, from: Array, to: Array, len: Len, lookup: Lookup) {
        let (bytes, unit_log) = (from.element_bytes.min(to.element_bytes), unit_log(from, to));
        if bytes == 0 || len.bound == 0 {
            return;
        }
        let [from, to] = [from, to].map(|array| Strided {
            array: array.start,
            stride: (array.element_bytes >> unit_log) as u32,
        });
        let (kernel, units) = (GATHER.of(1 << unit_log), (bytes >> unit_log) as u32);
        let most = if len.on_device.array.is_null() { u64::MAX } else { self.enough_blocks() };
        let blocks = tiles(kernel, len.bound * u64::from(units)).min(most);
        self.launch(kernel, blocks, Params { from, to, len, units, lookup });
    }
}
