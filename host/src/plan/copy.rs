//! Copies and gathers.

use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::gather::{Params, Strided};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::GATHER;

use super::{Array, Plan, Step, tiles};
use crate::driver::Command;
use crate::{Error, Result};

/// The gather counts an element's units in 32 bits.
const MAX_ELEMENT_BYTES: usize = 1 << 30;

/// Which element of the source each one of the destination takes.
#[derive(Clone, Copy)]
pub(crate) struct Lookup {
    pub indices: Integers,
    /// The length of the source.
    pub bound: u64,
    /// Where to report an index that is not below it.
    pub out_of_range: Global<u32>,
}

impl Lookup {
    /// Indices that are known to be in range.
    pub(super) fn trusted(indices: Integers) -> Self {
        Self { indices, bound: u64::MAX, out_of_range: Global::NULL }
    }
}

impl Plan<'_> {
    /// Copies elements in order. If their sizes differ, copies as much as the smaller holds.
    pub fn copy(&mut self, from: Array, to: Array, len: Len) -> Result<()> {
        let bytes = len.bound as usize * from.element_bytes;
        if from.element_bytes != to.element_bytes || !len.on_device.array.is_null() {
            return self.gather(from, to, len, Lookup::trusted(Integers::NONE));
        }
        if bytes > 0 {
            let (from, to) = (from.start.address(), to.start.address());
            self.steps.push(Step::Simple(Command::Copy { to, from, bytes }));
        }
        Ok(())
    }

    pub fn gather(&mut self, from: Array, to: Array, len: Len, lookup: Lookup) -> Result<()> {
        let bytes = from.element_bytes.min(to.element_bytes);
        if bytes > MAX_ELEMENT_BYTES {
            return Err(Error::UnsupportedElement { bytes, reason: "the limit is 1 GiB" });
        }
        if bytes == 0 || len.bound == 0 {
            return Ok(());
        }
        // The widest unit at which every element of both arrays is aligned.
        let offsets = |array: Array| array.start.address() | array.element_bytes as u64;
        let unit_log = (offsets(from) | offsets(to)).trailing_zeros().min(GATHER.len() as u32 - 1);
        let strided = |array: Array| Strided {
            array: array.start,
            stride: (array.element_bytes >> unit_log) as u32,
        };

        let Lookup { indices, bound: from_len, out_of_range } = lookup;
        let (kernel, units) = (&GATHER[unit_log as usize], (bytes >> unit_log) as u32);
        let params = Params {
            from: strided(from),
            from_len,
            to: strided(to),
            len,
            indices,
            units,
            out_of_range,
        };
        self.launch(kernel, tiles(kernel, len.bound * u64::from(units)), params);
        Ok(())
    }
}
