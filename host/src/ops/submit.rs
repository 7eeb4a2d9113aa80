//! Checks an operation's arguments, finds its scratch, and queues its plan.

use std::sync::Arc;

use crate::context::lock;
use crate::driver::{Handle, Space};
use crate::memory::{Home, Loan, Memory};
use crate::plan::Plan;
use crate::stream::{FOREIGN_CAPTURE, Kept, order};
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Run,
    /// Into one of our graphs.
    Record,
    /// Into a graph that other code is capturing.
    ForeignCapture,
}

impl<'a> Operation<'a, '_> {
    /// The plan, for scratch at `scratch`.
    pub fn plan(&self, scratch: u64) -> Result<Plan<'a>> {
        let mut plan = Plan::new(self.gpu, scratch);
        (self.steps)(&mut plan).map(|()| plan)
    }

    /// Allocates the scratch and loads the kernels, and queues nothing.
    pub fn reserve(&self) -> Result<()> {
        self.with_stream(|_, mode, kept| {
            let plan = self.plan_with_scratch(mode, kept)?;
            self.gpu.stream.context.functions(&plan.kernels()).map(drop)
        })
    }

    pub fn run(&self) -> Result<()> {
        let context = &self.gpu.stream.context;
        self.with_stream(|stream, mode, kept| {
            self.check(mode)?;
            let plan = self.plan_with_scratch(mode, kept)?;
            let functions = context.functions(&plan.kernels())?;

            let mut other_streams = Vec::new();
            for argument in &self.arguments {
                match argument.loan.home {
                    Home::Ours(allocation) if mode == Mode::Record => kept.hold(allocation.clone()),
                    Home::Foreign { stream: theirs, .. }
                        if mode == Mode::Run && theirs != stream =>
                    {
                        // Waiting for it would draw our stream into its graph.
                        if context.backend.is_capturing(theirs)? {
                            return Err(FOREIGN_CAPTURE);
                        }
                        other_streams.push(theirs);
                    }
                    _ => {}
                }
            }
            other_streams.dedup();
            other_streams.iter().try_for_each(|&theirs| order(context, theirs, stream))?;
            // SAFETY: the arguments are checked, and ordered with all other uses of them. Our own
            // memory is freed only after a wait for this stream, and no sooner than its graphs.
            let queued = unsafe { plan.queue(&*context.backend, stream, &functions) };
            queued.and(other_streams.iter().try_for_each(|&theirs| order(context, stream, theirs)))
        })
    }

    /// Calls `action` with the stream that work goes to, locked.
    fn with_stream(
        &self,
        action: impl FnOnce(Handle, Mode, &mut Kept) -> Result<()>,
    ) -> Result<()> {
        let stream = &self.gpu.stream;
        if let Some(recording) = &self.gpu.recording
            && let Some(kept) = &mut *lock(&recording.kept)
        {
            return action(recording.stream.handle, Mode::Record, kept);
        }
        let mode = if stream.is_captured()? { Mode::ForeignCapture } else { Mode::Run };
        action(stream.handle, mode, &mut lock(&stream.kept))
    }

    fn check(&self, mode: Mode) -> Result<()> {
        let stream = &self.gpu.stream;
        for (i, &Argument { name: what, loan, written, alignment }) in
            self.arguments.iter().enumerate()
        {
            match loan.home {
                Home::Ours(allocation) => {
                    stream.context.check_same(&allocation.stream.context, what)?;
                    if !Arc::ptr_eq(&allocation.stream, stream) {
                        return Err(Error::WrongStream { what });
                    }
                }
                Home::Foreign { .. } if mode == Mode::Record => {
                    return Err(Error::Capture {
                        reason: "a graph cannot keep another library's buffer alive",
                    });
                }
                Home::Foreign { context: Some(theirs), .. }
                    if theirs != stream.backend().device().context =>
                {
                    return Err(Error::WrongDevice { what });
                }
                _ if loan.bytes() == 0 => {}
                Home::Foreign { .. } if !stream.backend().owns_address(loan.address) => {
                    return Err(Error::WrongDevice { what });
                }
                _ if loan.address == 0 || !loan.address.is_multiple_of(alignment as u64) => {
                    return Err(Error::BadAddress { what, address: loan.address });
                }
                _ => {}
            }
            let clashes =
                |other: &&Argument| (written || other.written) && loan.overlaps(other.loan);
            if let Some(other) = self.arguments[..i].iter().find(clashes) {
                return Err(Error::Overlap { first: other.name, second: what });
            }
        }
        Ok(())
    }

    fn plan_with_scratch(&self, mode: Mode, kept: &mut Kept) -> Result<Plan<'_>> {
        let (address, found) = match (self.scratch, &kept.scratch) {
            (Some(supplied), _) => (supplied.address, supplied.bytes()),
            (None, Some(scratch)) => (scratch.address(), scratch.bytes()),
            (None, None) => (0, 0),
        };
        let mut plan = self.plan(address)?;
        let needed = plan.scratch_bytes();
        if needed > found {
            if self.scratch.is_some() || mode == Mode::ForeignCapture {
                return Err(Error::ScratchTooSmall { needed, found });
            }
            // Freeing the old scratch first keeps the peak at the new size.
            if mode == Mode::Run && kept.scratch.is_some() {
                self.gpu.stream.drain()?;
            }
            kept.scratch = None;
            let scratch = Memory::new(&self.gpu.stream.context, Space::Device, needed)?;
            plan = self.plan(kept.scratch.insert(Arc::new(scratch)).address())?;
        }
        if let Some(scratch) = kept.scratch.clone().filter(|_| mode != Mode::Run) {
            kept.hold(scratch);
        }
        Ok(plan)
    }
}
