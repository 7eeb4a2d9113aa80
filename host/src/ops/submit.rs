//! Checks an operation's arguments, finds its scratch, and queues its plan.

use crate::plan::Plan;
use crate::runtime::{Loan, Queue};
use crate::{Addend, Buffer, Error, Gpu, Result};

/// One argument of an operation.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'a, 'l> {
    name: &'static str,
    loan: &'a Loan<'l>,
    written: bool,
    alignment: usize,
}

impl<'l> Loan<'l> {
    /// As an argument that kernels only read, in whole elements.
    pub(crate) fn input(&self, name: &'static str) -> Argument<'_, 'l> {
        Argument { name, loan: self, written: false, alignment: self.alignment }
    }

    /// As one that they may also write.
    pub(crate) fn output(&self, name: &'static str) -> Argument<'_, 'l> {
        Argument { written: true, ..self.input(name) }
    }
}

impl Argument<'_, '_> {
    /// The same, if it is only copied, in whatever pieces its address allows.
    pub fn opaque(self) -> Self {
        Self { alignment: 1, ..self }
    }
}

/// An operation that is ready to be planned.
pub(crate) struct Operation<'a, 'l> {
    pub gpu: &'a Gpu,
    pub arguments: Vec<Argument<'a, 'l>>,
    /// Scratch from the caller, which is one of the arguments too.
    pub scratch: Option<&'a Loan<'l>>,
    /// Checks its options, and adds its steps to an empty plan.
    pub steps: &'a dyn Fn(&mut Plan) -> Result<()>,
}

impl Gpu {
    /// Queues an operation that uses the stream's scratch.
    pub(crate) fn submit<'a, 'l: 'a>(
        &'a self,
        arguments: impl IntoIterator<Item = Argument<'a, 'l>>,
        steps: impl Fn(&mut Plan) -> Result<()>,
    ) -> Result<()> {
        let arguments = arguments.into_iter().collect();
        Operation { gpu: self, arguments, scratch: None, steps: &steps }.run()
    }

    /// Lets `queue` write one number, and waits for it.
    pub(super) fn answer<T: Addend>(
        &self,
        queue: impl FnOnce(&mut Buffer<T>) -> Result<()>,
    ) -> Result<T> {
        self.refuse_recording()?;
        let (mut buffer, mut answer) = (Buffer::unwritten(self, 1)?, [T::zeroed()]);
        queue(&mut buffer)?;
        buffer.read(&mut answer).map(|()| answer[0])
    }
}

impl<'a> Operation<'a, '_> {
    /// The plan, for scratch at `scratch`.
    pub fn plan(&self, scratch: u64) -> Result<Plan<'a>> {
        let mut plan = Plan::new(self.gpu, scratch, self.gpu.faults()?);
        (self.steps)(&mut plan).map(|()| plan)
    }

    /// Allocates the scratch and loads the kernels, and queues nothing.
    pub fn reserve(&self) -> Result<()> {
        self.gpu.with_queue(|queue| {
            let plan = self.plan_with_scratch(queue)?;
            self.gpu.stream.context.functions(&plan.kernels()).map(drop)
        })
    }

    pub fn run(&self) -> Result<()> {
        self.gpu.with_queue(|queue| {
            self.check(queue)?;
            let plan = self.plan_with_scratch(queue)?;
            let functions = self.gpu.stream.context.functions(&plan.kernels())?;
            let loans = self.arguments.iter().map(|argument| (argument.loan, argument.written));
            // SAFETY: the arguments are checked, and the queue orders and keeps them and the scratch.
            queue
                .submit(loans, |backend, stream| unsafe { plan.queue(backend, stream, &functions) })
        })
    }

    fn check(&self, queue: &Queue) -> Result<()> {
        for (i, &Argument { name: what, loan, written, alignment }) in
            self.arguments.iter().enumerate()
        {
            queue.check(loan, what)?;
            let is_aligned = loan.address != 0 && loan.address.is_multiple_of(alignment as u64);
            if loan.bytes() > 0 && !is_aligned {
                return Err(Error::BadAddress { what, address: loan.address });
            }
            let clashes =
                |other: &&Argument| (written || other.written) && loan.overlaps(other.loan);
            if let Some(other) = self.arguments[..i].iter().find(clashes) {
                return Err(Error::Overlap { first: other.name, second: what });
            }
        }
        Ok(())
    }

    fn plan_with_scratch(&self, queue: &mut Queue) -> Result<Plan<'_>> {
        let (address, found) =
            self.scratch.map_or(queue.scratch(), |supplied| (supplied.address, supplied.bytes()));
        let plan = self.plan(address)?;
        match plan.scratch_bytes() {
            needed if needed <= found => Ok(plan),
            needed if self.scratch.is_some() => Err(Error::ScratchTooSmall { needed, found }),
            needed => self.plan(queue.grow_scratch(needed)?),
        }
    }
}
