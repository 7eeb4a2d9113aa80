//! Turns the steps of a plan into driver commands.

use crate::Result;
use crate::driver::{Backend, Command, Handle};
use crate::plan::{Plan, Step};

/// Queues the steps of `plan`, given the function of each of its [kernels](Plan::kernels).
///
/// # Safety
/// The arrays and the scratch that were planned for must be valid, and free of races, until the steps
/// have run.
pub(super) unsafe fn queue_steps(
    plan: &Plan,
    functions: &[Handle],
    backend: &dyn Backend,
    stream: Handle,
) -> Result<()> {
    let mut launches = 0;
    for step in plan.steps() {
        let command = match *step {
            Step::Zero { to, bytes } => Command::Zero { to, bytes },
            Step::Copy { to, from, bytes } => Command::Copy { to, from, bytes },
            Step::Launch { kernel, blocks, ref params } => {
                let (function, params) = (functions[launches], (&raw const **params).cast());
                launches += 1;
                Command::Launch { kernel, function, blocks, params }
            }
        };
        // SAFETY: the caller's promise.
        unsafe { backend.queue(stream, command)? };
    }
    Ok(())
}
