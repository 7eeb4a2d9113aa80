//! Turns an operation into launches. Nothing here touches a GPU, so it is the same for all three
//! backends, and the one routine that lays out scratch also sizes it.

mod adaptive;
mod copy;
mod counting;
mod merge;
mod primitives;
mod radix;
mod segmented;
mod sort;
mod table;
mod top_k;

use std::any::Any;

use gpusort_kernels::data::{Integers, Len};
use gpusort_kernels::kernel::{Entry, Info};
use gpusort_kernels::simt::Global;
use gpusort_kernels::tuning::{Family, Tuning, Widths};
pub(crate) use primitives::{Reduction, Selection};
pub use sort::Algorithm;
pub(crate) use sort::{Job, Layout, Payload};
pub(crate) use table::Field;
pub(crate) use top_k::TopK;

use crate::driver::{Backend, Command, ForeignLaunch, Function, Handle};
use crate::memory::Loan;
use crate::{Error, Gpu, Result};

/// Each part of the scratch starts on a cache line.
pub(crate) const ALIGNMENT: u64 = 128;

/// The most blocks in a grid.
const MAX_BLOCKS: u64 = i32::MAX as u64;

/// An array whose element type is known only by its size.
#[derive(Clone, Copy)]
pub(crate) struct Array {
    start: Global,
    element_bytes: usize,
}

impl Array {
    pub fn of(loan: &Loan) -> Self {
        Self { start: Global::at(loan.address), element_bytes: loan.element_bytes }
    }

    /// The array, whose elements must be `u32` or `u64`.
    pub fn integers(self) -> Integers {
        Integers { array: self.start, wide: self.element_bytes == 8 }
    }

    fn skip_bytes(self, bytes: usize) -> Self {
        Self { start: Global::at(self.start.address() + bytes as u64), ..self }
    }
}

enum Step {
    Simple(Command<'static>),
    Foreign(ForeignLaunch),
    Launch { kernel: &'static Info, blocks: u32, cooperative: bool, params: Box<dyn Any> },
}

/// The steps of one operation, and the scratch that they use.
pub(crate) struct Plan<'a> {
    gpu: &'a Gpu,
    faults: gpusort_kernels::data::Faults,
    scratch: u64,
    used: u64,
    peak: u64,
    steps: Vec<Step>,
}

impl<'a> Plan<'a> {
    /// An empty plan, for scratch at any address.
    pub fn new(gpu: &'a Gpu, scratch: u64, faults: gpusort_kernels::data::Faults) -> Self {
        // A plan that is made only for its size still needs addresses that are not null.
        Self {
            gpu,
            faults,
            scratch: scratch.max(1).next_multiple_of(ALIGNMENT),
            used: 0,
            peak: 0,
            steps: Vec::new(),
        }
    }

    pub fn scratch_bytes(&self) -> usize {
        if self.peak == 0 { 0 } else { (self.peak + ALIGNMENT) as usize }
    }

    /// The kernel of each launch.
    pub fn kernels(&self) -> Vec<&'static Info> {
        let kernel =
            |step: &Step| if let Step::Launch { kernel, .. } = step { Some(*kernel) } else { None };
        self.steps.iter().filter_map(kernel).collect()
    }

    /// Queues the steps, given the function of each of [`kernels`](Self::kernels).
    ///
    /// # Safety
    /// The arguments and the scratch that were planned for must be valid, and free of races, until
    /// the steps have run.
    pub unsafe fn queue(
        &self,
        backend: &dyn Backend,
        stream: Handle,
        functions: &[Function],
    ) -> Result<()> {
        let mut launches = 0;
        for step in &self.steps {
            let command = match *step {
                Step::Simple(command) => command,
                Step::Foreign(ref launch) => Command::LaunchForeign(launch),
                Step::Launch { kernel, blocks, cooperative, ref params } => {
                    let (function, params) = (functions[launches], (&raw const **params).cast());
                    let blocks =
                        if cooperative { blocks.min(function.resident_blocks) } else { blocks };
                    launches += 1;
                    Command::Launch { kernel, function, blocks, cooperative, params }
                }
            };
            // SAFETY: the caller's promise.
            unsafe { backend.queue(stream, command)? };
        }
        Ok(())
    }

    /// Adds the launch of a user's kernel.
    pub fn launch_foreign(&mut self, launch: ForeignLaunch) {
        self.steps.push(Step::Foreign(launch));
    }

    fn tuning(&self) -> &'static Tuning {
        self.gpu.tuning
    }

    fn multiprocessors(&self) -> u64 {
        self.gpu.stream.backend().device().multiprocessors.into()
    }

    /// A grid that fills the device, for a kernel whose blocks loop over their work.
    fn enough_blocks(&self) -> u64 {
        16 * self.multiprocessors()
    }

    /// Those of `all` that sort these widths, and fit this device.
    fn families<F: Family>(
        &self,
        all: &'static [F],
        widths: Widths,
    ) -> impl Iterator<Item = &'static F> + use<F> {
        let limit = self.gpu.shared_bytes;
        all.iter().filter(move |family| family.widths() == widths && family.fits(limit))
    }

    /// The best of them. A kernel that moves values can also do without.
    fn family<F: Family>(&self, all: &'static [F], widths: Widths) -> Result<&'static F> {
        let with_values = Widths { value: widths.value.max(4), ..widths };
        self.families(all, widths).chain(self.families(all, with_values)).next().ok_or_else(|| {
            let reason = "a block has too little shared memory";
            Error::UnsupportedDevice { name: self.gpu.name().into(), reason }
        })
    }

    /// Room in the scratch for `len` elements of `element_bytes`.
    fn take_array(&mut self, len: u64, element_bytes: usize) -> Array {
        let start = Global::at(self.scratch + self.used);
        self.used += (len * element_bytes as u64).next_multiple_of(ALIGNMENT);
        self.peak = self.peak.max(self.used);
        Array { start, element_bytes }
    }

    fn take<T>(&mut self, len: impl Into<u64>) -> Global<T> {
        self.take_array(len.into(), size_of::<T>()).start.cast()
    }

    /// Room for the index of each of `len` elements.
    fn take_indices(&mut self, len: Len) -> Array {
        self.take_array(len.bound, if len.bound > 1 << 32 { 8 } else { 4 })
    }

    /// Lets later steps reuse the scratch that `steps` take.
    fn scoped<T>(&mut self, steps: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.used;
        let result = steps(self);
        self.used = start;
        result
    }

    /// Zeroes, in one step, all the scratch that `carve` takes.
    fn zeroed<T>(&mut self, carve: impl FnOnce(&mut Self) -> T) -> T {
        let start = self.used;
        let carved = carve(self);
        let bytes = (self.used - start) as usize;
        self.steps.push(Step::Simple(Command::Zero { to: self.scratch + start, bytes }));
        carved
    }

    fn launch<P: Copy>(&mut self, entry: &'static Entry<P>, blocks: u64, params: P) {
        debug_assert!(blocks <= MAX_BLOCKS, "tiles are large enough for any device's memory");
        let (blocks, params) = (blocks.max(1) as u32, Box::new(params));
        self.steps.push(Step::Launch { kernel: entry, blocks, cooperative: false, params });
    }

    /// Launches as many of `blocks` as can run at once.
    fn launch_cooperative<P: Copy>(&mut self, entry: &'static Entry<P>, blocks: u32, params: P) {
        self.steps.push(Step::Launch {
            kernel: entry,
            blocks,
            cooperative: true,
            params: Box::new(params),
        });
    }
}

/// The tiles that `kernel` needs for `len` elements.
fn tiles(kernel: &Info, len: u64) -> u64 {
    len.div_ceil(kernel.tile.into())
}
