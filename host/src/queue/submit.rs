//! Finds an operation's scratch, and submits its plan to the stream.

use std::hash::{BuildHasher, RandomState};

use super::call::Call;
use super::launch::queue_steps;
use crate::driver::{Command, ForeignLaunch};
use crate::plan::{Operation, Placement, Plan, Target};
use crate::runtime::{Memory, Queue};
use crate::{Error, Gpu, Result};

impl Gpu {
    /// Plans an operation for this device.
    pub(crate) fn plan<'a>(
        &'a self,
        operation: &dyn Operation,
        placement: Placement<'a>,
    ) -> Result<Plan<'a>> {
        let device = self.stream.backend().device();
        let target = Target {
            name: &device.name,
            multiprocessors: device.multiprocessors,
            shared_bytes: self.shared_bytes,
            tuning: self.tuning,
            seed: self.sample_seed.unwrap_or_else(|| RandomState::new().hash_one(()) as u32),
            faults: self.faults()?,
        };
        Plan::new(operation, target, placement)
    }

    /// Compiles those of the plan's kernels that are not loaded yet.
    pub(crate) fn load_kernels(&self, plan: &Plan) -> Result<()> {
        self.stream.context.functions(&plan.kernels()).map(drop)
    }

    /// Queues a plan whose memory the caller manages.
    ///
    /// # Safety
    /// Its arrays and its scratch must be valid until it has run, and only this stream may touch them.
    pub(crate) unsafe fn run_plan(&self, plan: &Plan) -> Result<()> {
        // SAFETY: the caller's promise.
        self.with_queue(|queue| unsafe { Call::new(self).submit(plan, queue) })
    }
}

impl Call<'_> {
    /// A plan that is not for running, but only to learn its size or its kernels.
    pub fn dry_plan(&self, operation: &dyn Operation) -> Result<Plan<'_>> {
        self.conflict.check()?;
        self.gpu.plan(operation, Placement::NOWHERE)
    }

    /// Allocates the scratch and loads the kernels, and queues nothing.
    pub fn reserve(&self, operation: &dyn Operation) -> Result<()> {
        self.conflict.check()?;
        self.gpu
            .with_queue(|queue| self.gpu.load_kernels(&self.plan_with_scratch(operation, queue)?))
    }

    /// Plans the operation and queues it. Every array in it must have been lent to this call.
    pub fn run(&self, operation: &dyn Operation) -> Result<()> {
        self.gpu.with_queue(|queue| {
            self.check(queue)?;
            if self.gpu.separate_scratch && self.scratch.is_none() && !queue.is_captured() {
                return self.run_with_separate_arrays(operation, queue);
            }
            let plan = self.plan_with_scratch(operation, queue)?;
            // SAFETY: the plan touches only the checked arguments, and scratch that is large enough.
            unsafe { self.submit(&plan, queue) }
        })
    }

    /// Queues a user's kernel.
    ///
    /// # Safety
    /// It must touch only the buffers that were lent to this call, and write only the outputs.
    pub unsafe fn launch(&self, launch: &ForeignLaunch) -> Result<()> {
        self.gpu.with_queue(|queue| {
            self.check(queue)?;
            // SAFETY: the caller's promise, and the buffers are checked.
            queue.submit(self.loans(), |backend, stream| unsafe {
                backend.queue(stream, Command::LaunchForeign(launch))
            })
        })
    }

    /// Plans for the scratch that there is. Only if that must grow is the plan made again.
    fn plan_with_scratch(&self, operation: &dyn Operation, queue: &mut Queue) -> Result<Plan<'_>> {
        let supplied = self.scratch.map(|scratch| (scratch.start.address(), scratch.bytes()));
        let (address, found) = supplied.unwrap_or(queue.scratch());
        let plan = self.gpu.plan(operation, Placement::Packed(address))?;
        match plan.scratch_bytes() {
            needed if needed <= found => Ok(plan),
            needed if supplied.is_some() => Err(Error::ScratchTooSmall { needed, found }),
            needed => self.gpu.plan(operation, Placement::Packed(queue.grow_scratch(needed)?)),
        }
    }

    /// For tests: makes each scratch array an allocation of its own, so that the emulator and
    /// compute-sanitizer see an access that runs past its end.
    fn run_with_separate_arrays(&self, operation: &dyn Operation, queue: &mut Queue) -> Result<()> {
        let sizes = self.gpu.plan(operation, Placement::Separate(&[]))?;
        let allocate = |bytes| Memory::new(&self.gpu.stream, bytes);
        let arrays = sizes.array_bytes().map(allocate).collect::<Result<Vec<_>>>()?;
        let addresses: Vec<_> = arrays.iter().map(Memory::address).collect();
        let plan = self.gpu.plan(operation, Placement::Separate(&addresses))?;
        // SAFETY: as in `run`, and the arrays are freed in stream order.
        unsafe { self.submit(&plan, queue) }
    }

    /// # Safety
    /// The plan may touch only this call's checked arguments, the queue's scratch, and memory that
    /// stays valid until it has run and that only this stream touches.
    unsafe fn submit(&self, plan: &Plan, queue: &mut Queue) -> Result<()> {
        let functions = self.gpu.stream.context.functions(&plan.kernels())?;
        // SAFETY: the caller's promise. The queue keeps the arguments alive, and orders their uses.
        queue.submit(self.loans(), |backend, stream| unsafe {
            queue_steps(plan, &functions, backend, stream)
        })
    }
}
