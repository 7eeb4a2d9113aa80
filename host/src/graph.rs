//! Capture and replay of CUDA graphs.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use crate::context::{Owned, lock};
use crate::driver::Command;
use crate::stream::{Kept, Stream};
use crate::{Error, Gpu, Result};

/// A capture. It has a stream of its own, so that other threads' work stays out of the graph.
pub(crate) struct Recording {
    pub stream: Owned,
    /// `None` once the capture has ended.
    pub kept: Mutex<Option<Kept>>,
}

/// Work that was captured once by [`Gpu::capture`], and can be replayed on new data at the cost of
/// one launch.
///
/// It has scratch of its own, and no buffer that it touches is freed while it lives.
pub struct Graph<B> {
    // Fields drop in order: the wait for replays comes before anything is freed.
    replays: Replays,
    buffers: B,
}

struct Replays {
    graph: Owned,
    stream: Arc<Stream>,
    kept: Kept,
}

impl Gpu {
    /// Records, without running them, the operations that `record` queues on the `Gpu` it is given.
    ///
    /// The graph holds on to `buffers`, which are usually mutable borrows. Reach them through
    /// [`Graph::buffers`] to put in new data and read results. Transfers to and from the host are
    /// not recorded: they happen at once.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.zeros::<u32>(3)?;
    /// let mut graph = gpu.capture(&mut keys, |gpu, keys| gpu.sort(keys).run())?;
    /// for frame in [[3, 1, 2], [2, 3, 1]] {
    ///     graph.buffers().write(&frame)?;
    ///     graph.replay()?;
    ///     assert_eq!(graph.buffers().to_vec()?, [1, 2, 3]);
    /// }
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn capture<B>(
        &self,
        mut buffers: B,
        record: impl FnOnce(&Gpu, &mut B) -> Result<()>,
    ) -> Result<Graph<B>> {
        self.refuse_recording()?;
        let stream = Owned::stream(&self.stream.context)?;
        self.stream.backend().begin_capture(stream.handle)?;
        let recording = Arc::new(Recording { stream, kept: Mutex::new(Some(Kept::default())) });
        let recorder = Gpu { recording: Some(recording.clone()), ..self.clone() };
        // The capture must end even after a panic, as a clone of the recorder may live on.
        let recorded = catch_unwind(AssertUnwindSafe(|| record(&recorder, &mut buffers)));

        let kept = lock(&recording.kept).take().unwrap_or_default();
        let graph = Owned::graph(&recording.stream);
        recorded.unwrap_or_else(|panic| resume_unwind(panic))?;
        Ok(Graph { replays: Replays { graph: graph?, stream: self.stream.clone(), kept }, buffers })
    }

    pub(crate) fn refuse_recording(&self) -> Result<()> {
        if self.recording.as_ref().is_some_and(|recording| lock(&recording.kept).is_some()) {
            return Err(Error::Capture { reason: "waits, events and captures cannot be captured" });
        }
        Ok(())
    }
}

impl<B> Graph<B> {
    /// Queues the captured work on the stream of the `Gpu` that captured it.
    pub fn replay(&mut self) -> Result<()> {
        let Replays { graph, stream, .. } = &self.replays;
        let _whole_operations = lock(&stream.kept);
        // SAFETY: the graph keeps all the memory that it touches alive, and on this stream.
        unsafe { stream.queue(Command::Replay(graph.handle)) }
    }

    /// What was passed to [`Gpu::capture`].
    pub fn buffers(&mut self) -> &mut B {
        &mut self.buffers
    }

    /// Destroys the graph, and returns what was passed to [`Gpu::capture`].
    pub fn into_buffers(self) -> B {
        self.buffers
    }
}

impl Drop for Replays {
    fn drop(&mut self) {
        self.kept.leak_unless(&self.stream.drain());
    }
}
