//! Copies, gathers and scatters.

use gpusort_kernels::data::{Flags, Integers, Len};
use gpusort_kernels::primitives::gather::{Lookup, Params, Strided};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::single::GATHER;

use super::planner::{Operation, Plan};
use super::step::Step;
use crate::description::Array;
use crate::{Error, Result};

/// A copy between two arrays of one length.
pub(crate) struct CopyArray {
    pub from: Array,
    pub to: Array,
}

impl Operation for CopyArray {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        plan.copy(self.from, self.to, self.to.len_or(None))
    }
}

/// A gather or a scatter by a caller's indices, which the kernel checks.
#[derive(Clone, Copy)]
pub(crate) struct CopyByIndex {
    pub from: Array,
    pub to: Array,
    pub indices: Array,
    /// Whether the indices point into `to`, and not into `from`.
    pub scatters: bool,
    pub flags: Option<Array>,
    pub len_from: Option<Array>,
}

impl Operation for CopyByIndex {
    fn plan(&self, plan: &mut Plan) -> Result<()> {
        let Self { from, to, indices, scatters, flags, len_from } = *self;
        let len = if scatters { to.len } else { from.len } as u64;
        let len_from = plan.checked_len(len_from);
        let lookup = Lookup {
            indices: indices.integers(),
            scatters,
            // The kernel reads a negative index as one above the maximum of its type.
            bound: len.min(indices.max_index().saturating_add(1)),
            flags: flags.map_or(Flags::NONE, |flags| Flags {
                array: flags.start,
                size_log: flags.element_bytes.ilog2(),
            }),
            faults: plan.faults(),
        };
        plan.gather(from, to, indices.len_or(len_from), lookup)
    }
}

/// Checks the size of an element, whose words the kernels count in 32 bits.
pub(super) fn check_element(bytes: usize) -> Result<()> {
    let too_large = Error::UnsupportedElement { bytes, reason: "the limit is 1 GiB" };
    if bytes <= 1 << 30 { Ok(()) } else { Err(too_large) }
}

/// The logarithm of the widest word, of up to 16 bytes, that both arrays can be copied in.
pub(super) fn unit_log(a: Array, b: Array) -> u32 {
    let offsets = |array: Array| array.start.address() | array.element_bytes as u64;
    (offsets(a) | offsets(b) | 16).trailing_zeros()
}

impl Plan<'_> {
    /// Copies elements in order. If their sizes differ, copies as much as the smaller holds.
    pub(super) fn copy(&mut self, from: Array, to: Array, len: Len) -> Result<()> {
        let bytes = len.bound as usize * from.element_bytes;
        if from.element_bytes != to.element_bytes || !len.on_device.array.is_null() {
            return self.gather(from, to, len, Lookup::IN_ORDER);
        }
        if bytes > 0 {
            let (from, to) = (from.start.address(), to.start.address());
            self.push(Step::Copy { to, from, bytes });
        }
        Ok(())
    }

    pub(super) fn gather(
        &mut self,
        from: Array,
        to: Array,
        len: Len,
        lookup: Lookup,
    ) -> Result<()> {
        check_element(from.element_bytes.min(to.element_bytes))?;
        self.move_units(from, to, len, lookup);
        Ok(())
    }

    /// Fills `indices` with 0, 1, 2 and so on.
    pub(super) fn count_up(&mut self, indices: Array, len: Len) {
        self.move_units(Array { start: Global::NULL, ..indices }, indices, len, Lookup::IN_ORDER);
    }

    /// Zeroes one integer.
    pub(super) fn clear(&mut self, Integers { array, wide }: Integers) {
        let bytes = if wide { 8 } else { 4 };
        self.push(Step::Zero { to: array.address(), bytes });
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
        let blocks = self.blocks_for(kernel, Len { bound: len.bound * u64::from(units), ..len });
        self.launch(kernel, blocks, Params { from, to, len, units, lookup });
    }
}
