//! The buffers that one call of an operation borrows.

use bytemuck::Pod;

use crate::checks::Conflict;
use crate::description::{Array, Description};
use crate::runtime::{Loan, Queue};
use crate::{Buffer, Error, Gpu, Index, Result};

/// What every builder of a device operation holds: the `Gpu`, and the buffers lent to it so far.
///
/// Lending a buffer returns its [`Array`], which is all that the description and the planner see.
pub(crate) struct Call<'a> {
    pub gpu: &'a Gpu,
    pub conflict: Conflict,
    arguments: Vec<Argument<'a>>,
    /// The caller's scratch, which is one of the arguments too.
    pub(super) scratch: Option<Array>,
}

struct Argument<'a> {
    name: &'static str,
    loan: Loan<'a>,
    is_written: bool,
}

impl<'a> Call<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self { gpu, conflict: Conflict::default(), arguments: Vec::new(), scratch: None }
    }

    /// Lends a buffer that kernels only read. The `name` is for errors.
    pub fn input(&mut self, name: &'static str, loan: Loan<'a>) -> Array {
        self.lend(Argument { name, loan, is_written: false })
    }

    /// Lends a buffer that kernels may also write.
    pub fn output(&mut self, name: &'static str, loan: Loan<'a>) -> Array {
        self.lend(Argument { name, loan, is_written: true })
    }

    /// Like [`input`](Self::input), for a buffer that is only copied, and so may have any alignment.
    pub fn unaligned_input(&mut self, name: &'static str, loan: Loan<'a>) -> Array {
        self.input(name, Loan { alignment: 1, ..loan })
    }

    /// Like [`output`](Self::output), for a buffer that is only copied, and so may have any alignment.
    pub fn unaligned_output(&mut self, name: &'static str, loan: Loan<'a>) -> Array {
        self.output(name, Loan { alignment: 1, ..loan })
    }

    /// Applies the `len_from` option, whose buffer goes in `option`.
    pub fn len_from<I: Index>(&mut self, option: &mut Option<Array>, loan: Loan<'a>) {
        let len = self.input("length buffer", loan).of_index::<I>();
        self.conflict.set_once("len_from", option, len);
    }

    /// Applies the `scratch` option.
    pub fn use_scratch(&mut self, loan: Loan<'a>) {
        let scratch = self.output("scratch", loan);
        self.conflict.set_once("scratch", &mut self.scratch, scratch);
    }

    /// A new buffer for an output of `sort`. It is zeroed if the sort may leave some of it unwritten.
    pub fn result_buffer<T: Pod>(&self, sort: &Description) -> Result<Buffer<T>> {
        if sort.has_gaps() { self.gpu.zeros(sort.len) } else { self.gpu.for_result(sort.len) }
    }

    fn lend(&mut self, argument: Argument<'a>) -> Array {
        let array =
            Array::at(argument.loan.address, argument.loan.len, argument.loan.element_bytes);
        self.arguments.push(argument);
        array
    }

    /// Each buffer, and whether it is written.
    pub(super) fn loans(&self) -> impl Iterator<Item = (&Loan<'a>, bool)> {
        self.arguments.iter().map(|argument| (&argument.loan, argument.is_written))
    }

    /// Checks the options, that `queue` may use each buffer, that each is aligned, and that none that is
    /// written overlaps another.
    pub(super) fn check(&self, queue: &Queue) -> Result<()> {
        self.conflict.check()?;
        for (i, Argument { name, loan, is_written }) in self.arguments.iter().enumerate() {
            queue.check(loan, name)?;
            let is_bad = loan.address == 0 || !loan.address.is_multiple_of(loan.alignment as u64);
            if is_bad && loan.bytes() > 0 {
                return Err(Error::BadAddress { what: name, address: loan.address });
            }
            let clashes =
                |other: &&Argument| (*is_written || other.is_written) && loan.overlaps(&other.loan);
            if let Some(other) = self.arguments[..i].iter().find(clashes) {
                return Err(Error::Overlap { first: other.name, second: name });
            }
        }
        Ok(())
    }
}
