//! Capture and replay of CUDA graphs.

use std::fmt;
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
    _kept: Option<Kept>,
}

impl Gpu {
    /// Records, without running them, the operations that `record` queues on the `Gpu` it is given.
    ///
    /// The graph holds on to `buffers`, which are usually mutable borrows. Reach them through
    /// [`Graph::buffers`] to put in new data and read results. Transfers to and from the host are
    /// not recorded: they happen at once.
    ///
    /// ```
    /// # #[cfg(feature = "emulator")] {
    /// # let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.zeros::<u32>(3)?;
    /// let mut graph = gpu.capture(&mut keys, |gpu, keys| gpu.sort(keys).run())?;
    /// for frame in [[3, 1, 2], [2, 3, 1]] {
    ///     graph.buffers().write(&frame)?;
    ///     graph.replay()?;
    ///     assert_eq!(graph.buffers().to_vec()?, [1, 2, 3]);
    /// }
    /// # }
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
        let recorded =
            record(&Gpu { recording: Some(recording.clone()), ..self.clone() }, &mut buffers);

        let kept = lock(&recording.kept).take();
        let graph = Owned::graph(&recording.stream);
        recorded?;
        Ok(Graph {
            replays: Replays { graph: graph?, stream: self.stream.clone(), _kept: kept },
            buffers,
        })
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

impl<B> fmt::Debug for Graph<B> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Graph").finish_non_exhaustive()
    }
}

impl Drop for Replays {
    fn drop(&mut self) {
        // After a failure no replay is running.
        let _ = self.stream.drain();
    }
}
