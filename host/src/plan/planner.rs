//! A plan under construction, with the helpers that every algorithm uses.

use std::ops::Range;

use gpusort_kernels::data::{Faults, Len};
use gpusort_kernels::kernel::{Entry, Info};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::{Family, Tuning, Widths};

use super::scratch::{Placement, Scratch};
use super::step::Step;
use crate::description::Array;
use crate::{Error, Result};

/// The most blocks in a grid.
const MAX_BLOCKS: u64 = i32::MAX as u64;

/// All that a plan depends on, besides its operation and the address of its scratch.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    /// The device's name, for errors.
    pub name: &'a str,
    pub multiprocessors: u32,
    /// The most shared memory that a block may use.
    pub shared_bytes: u32,
    pub tuning: &'static Tuning,
    /// Chooses which keys the adaptive sort samples. It can change the time, but never the result.
    pub seed: u32,
    /// Where kernels report the errors that they find.
    pub faults: Faults,
}

/// An operation whose arguments have been checked.
pub(crate) trait Operation {
    /// Adds the operation's steps to `plan`.
    fn plan(&self, plan: &mut Plan) -> Result<()>;
}

/// The steps of one operation, and the scratch that they use.
pub(crate) struct Plan<'a> {
    target: Target<'a>,
    scratch: Scratch<'a>,
    steps: Vec<Step>,
}

impl<'a> Plan<'a> {
    pub fn new(
        operation: &dyn Operation,
        target: Target<'a>,
        placement: Placement<'a>,
    ) -> Result<Self> {
        let mut plan = Self { target, scratch: Scratch::new(placement), steps: Vec::new() };
        operation.plan(&mut plan).map(|()| plan)
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The kernel of each launch, in order.
    pub fn kernels(&self) -> Vec<&'static Info> {
        let kernel =
            |step: &Step| if let Step::Launch { kernel, .. } = step { Some(*kernel) } else { None };
        self.steps.iter().filter_map(kernel).collect()
    }

    /// The bytes of scratch that the plan needs under [`Placement::Packed`].
    pub fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    /// The bytes of each scratch array under [`Placement::Separate`].
    pub fn array_bytes(&self) -> impl Iterator<Item = usize> {
        self.scratch.arrays.iter().map(|&(_, bytes)| bytes)
    }

    pub(super) fn tuning(&self) -> &'static Tuning {
        self.target.tuning
    }

    pub(super) fn multiprocessors(&self) -> u64 {
        self.target.multiprocessors.into()
    }

    pub(super) fn seed(&self) -> u32 {
        self.target.seed
    }

    pub(super) fn faults(&self) -> Faults {
        self.target.faults
    }

    /// A grid that fills the device, for a kernel with a grid-stride loop.
    pub(super) fn enough_blocks(&self) -> u64 {
        16 * self.multiprocessors()
    }

    /// A block for each tile, or a grid that ends quickly if a length on the device is zero.
    pub(super) fn blocks_for(&self, kernel: &Info, len: Len) -> u64 {
        let most = if len.on_device.array.is_null() { u64::MAX } else { self.enough_blocks() };
        tiles(kernel, len.bound).min(most)
    }

    /// The families in `all` that sort these widths and fit the device's shared memory, best first.
    pub(super) fn families<F: Family>(
        &self,
        all: &'static [F],
        widths: Widths,
    ) -> impl Iterator<Item = &'static F> + use<F> {
        let limit = self.target.shared_bytes;
        all.iter().filter(move |family| family.widths().cover(widths) && family.fits(limit))
    }

    /// The best such family. A keys-only sort falls back on the kernels for pairs, which skip null values.
    pub(super) fn family<F: Family>(
        &self,
        all: &'static [F],
        widths: Widths,
    ) -> Result<&'static F> {
        let with_values = Widths { value: widths.value.max(4), ..widths };
        self.families(all, widths).chain(self.families(all, with_values)).next().ok_or_else(|| {
            let reason = "a block has too little shared memory";
            Error::UnsupportedDevice { name: self.target.name.into(), reason }
        })
    }

    /// Takes an array of `len` elements of `element_bytes` from the scratch.
    pub(super) fn take_array(&mut self, len: u64, element_bytes: usize) -> Array {
        Array::at(self.scratch.take(len * element_bytes as u64), len as usize, element_bytes)
    }

    /// Takes an array of `len` elements of type `T` from the scratch.
    pub(super) fn take<T>(&mut self, len: impl Into<u64>) -> Global<T> {
        self.take_array(len.into(), size_of::<T>()).start.cast()
    }

    /// Takes an array for the index of each of `len` elements.
    pub(super) fn take_indices(&mut self, len: Len) -> Array {
        self.take_array(len.bound, if len.bound > 1 << 32 { 8 } else { 4 })
    }

    /// Lets later steps reuse the scratch that `steps` take.
    pub(super) fn scoped<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.scratch.used;
        let result = steps(self);
        self.scratch.used = start;
        result
    }

    /// Calls `steps` for each batch of `rows`, where a row counts as `pitch` keys. The batches share
    /// their scratch.
    pub(super) fn in_batches(
        &mut self,
        rows: usize,
        pitch: u64,
        steps: impl Fn(&mut Self, Range<usize>) -> Result<()>,
    ) -> Result<()> {
        let most = (self.tuning().max_batch_keys / pitch.max(1)).max(1) as usize;
        let mut batches = (0..rows).step_by(most).map(|first| first..rows.min(first + most));
        batches.try_for_each(|batch| self.scoped(|plan| steps(plan, batch)))
    }

    /// Zeroes all the arrays that `take` takes, with one memset.
    pub(super) fn zeroed<T>(&mut self, take: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.scratch.mark();
        let arrays = take(self);
        let extents = self.scratch.taken_since(mark).filter(|&(_, bytes)| bytes > 0);
        self.steps.extend(extents.map(|(to, bytes)| Step::Zero { to, bytes }));
        arrays
    }

    pub(super) fn push(&mut self, step: Step) {
        self.steps.push(step);
    }

    pub(super) fn launch<P: Copy>(&mut self, entry: &'static Entry<P>, blocks: u64, params: P) {
        debug_assert!(blocks <= MAX_BLOCKS, "tiles are large enough for any device's memory");
        let (blocks, params) = (blocks.max(1) as u32, Box::new(params));
        self.push(Step::Launch { kernel: entry, blocks, params });
    }
}

/// The number of tiles that `kernel` divides `len` elements into.
pub(super) fn tiles(kernel: &Info, len: u64) -> u64 {
    len.div_ceil(kernel.tile.into())
}
