//! Streams, events and graphs that we made, and so must destroy.

use std::sync::Arc;

use super::context::Context;
use crate::Result;
use crate::driver::{Command, Handle, Object, Timing};

/// A stream, event or graph that is destroyed on drop. The driver lets its work finish.
pub(crate) struct Owned {
    pub context: Arc<Context>,
    pub handle: Handle,
    object: Object,
}

impl Owned {
    fn new(context: &Arc<Context>, object: Object, handle: Handle) -> Self {
        Self { context: context.clone(), handle, object }
    }

    pub fn stream(context: &Arc<Context>) -> Result<Self> {
        Ok(Self::new(context, Object::Stream, context.backend.create_stream()?))
    }

    pub fn event(context: &Arc<Context>, timing: Timing) -> Result<Self> {
        Ok(Self::new(context, Object::Event, context.backend.create_event(timing)?))
    }

    /// Ends the capture on `stream`, and returns its graph.
    pub fn graph(stream: &Self) -> Result<Self> {
        let context = &stream.context;
        Ok(Self::new(context, Object::Graph, context.backend.end_capture(stream.handle)?))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        self.context.backend.destroy(self.object, self.handle);
    }
}

/// Makes all later work on stream `then` wait for the work that is now on stream `first`.
pub(super) fn order(context: &Arc<Context>, first: Handle, then: Handle) -> Result<()> {
    let event = Owned::event(context, Timing::Off)?;
    // SAFETY: neither command touches memory.
    unsafe {
        context.backend.queue(first, Command::Record(event.handle))?;
        context.backend.queue(then, Command::WaitFor(event.handle))
    }
}
