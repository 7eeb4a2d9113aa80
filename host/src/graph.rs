//! Capture and replay of CUDA graphs.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex};

use crate::driver::Command;
use crate::runtime::{Owned, Recording, Resources, Scratch, Stream, lock};
use crate::{Gpu, Result};

/// Work that was captured once by [`Gpu::capture`], and can be replayed on new data at the cost of
/// one launch.
///
/// It has scratch of its own, and no buffer that it touches is freed while it lives.
pub struct Graph<B> {
    graph: Owned,
    stream: Arc<Stream>,
    /// The stream's scratch, whose lock keeps a replay from landing inside another operation.
    scratch: Arc<Scratch>,
    /// The graph's own scratch and its buffers. They are freed on `stream`, behind any replay.
    _resources: Resources,
    buffers: B,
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
        // Replays report their errors to this `Gpu`, so the recorder shares its status.
        self.status()?;
        let stream = Owned::stream(&self.stream.context)?;
        self.stream.backend().begin_capture(stream.handle)?;
        let recording =
            Arc::new(Recording { stream, resources: Mutex::new(Some(Resources::default())) });
        let recorder =
            Gpu { recording: Some(recording.clone()), caller: self.caller.share(), ..self.clone() };
        // The capture must end even after a panic, as a clone of the recorder may live on.
        let recorded = catch_unwind(AssertUnwindSafe(|| record(&recorder, &mut buffers)));

        let resources = lock(&recording.resources).take().unwrap_or_default();
        let graph = Owned::graph(&recording.stream);
        recorded.unwrap_or_else(|panic| resume_unwind(panic))?;
        let (stream, scratch) = (self.stream.clone(), self.scratch.clone());
        Ok(Graph { graph: graph?, stream, scratch, _resources: resources, buffers })
    }
}

impl<B> Graph<B> {
    /// Queues the captured work on the stream of the `Gpu` that captured it.
    pub fn replay(&mut self) -> Result<()> {
        let _exclusive = lock(&self.scratch.resources);
        // SAFETY: the graph keeps all the memory that it touches alive, and on this stream.
        unsafe { self.stream.queue(Command::Replay(self.graph.handle)) }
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
