//! Takes a checked operation to the GPU: checks its buffers, finds its scratch, and submits its plan.

mod call;
mod launch;
mod submit;

pub(crate) use call::Call;
