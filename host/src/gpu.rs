//! The entry point: a device, and a stream on it.

use std::fmt;
use std::sync::Arc;

use gpusort_kernels::data::Faults;
use gpusort_kernels::tuning::{self, Tuning};

use crate::driver::Driver;
use crate::runtime::{Caller, Context, Queue, Recording, Scratch, Status, Stream, lock};
use crate::{Error, Result};

/// A GPU, with one stream of work on it.
///
/// Operations are queued on that stream, run in order, and return without waiting. Clones share the
/// stream and its scratch, and any thread may use them. For work that runs side by side, take
/// another stream with [`new_stream`](Self::new_stream).
///
/// Each clone gets the errors that the device finds in its own operations. See [`wait`](Self::wait).
#[derive(Clone)]
pub struct Gpu {
    pub(crate) stream: Arc<Stream>,
    pub(crate) scratch: Arc<Scratch>,
    pub(crate) caller: Caller,
    /// While this is open, operations go into its graph.
    pub(crate) recording: Option<Arc<Recording>>,
    pub(crate) tuning: &'static Tuning,
    /// The most shared memory that a kernel may use.
    pub(crate) shared_bytes: u32,
    /// The seed of the adaptive sort's samples. Outside tests there is none, and each sort draws its own.
    pub(crate) sample_seed: Option<u32>,
    /// Whether each scratch array is an allocation of its own, which only tests ask for.
    pub(crate) separate_scratch: bool,
}

impl Gpu {
    /// Opens GPU number `ordinal` with a new stream, through the [default](Driver::default) driver.
    ///
    /// This uses the device's primary context, as `cust`, `cudarc` and the CUDA runtime do.
    ///
    /// ```no_run
    /// let gpu = gpusort::Gpu::new(0)?;
    /// println!("sorting on {}", gpu.name());
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn new(ordinal: usize) -> Result<Self> {
        Self::with_driver(Driver::default(), ordinal)
    }

    /// Like [`new`](Self::new), through the driver named.
    pub fn with_driver(driver: Driver, ordinal: usize) -> Result<Self> {
        Self::of_context(&Context::shared(driver, ordinal)?)
    }

    /// A new device that runs the same kernels on the CPU, slowly. It is meant for tests, and needs
    /// the `emulator` feature.
    ///
    /// ```
    /// let gpu = gpusort::Gpu::emulated();
    /// let mut keys = gpu.upload(&[2, 3, 1])?;
    /// gpu.sort(&mut keys).run()?;
    /// assert_eq!(keys.to_vec()?, [1, 2, 3]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    #[cfg(feature = "emulator")]
    pub fn emulated() -> Self {
        Self::emulate(gpusort_emulator::Config::default())
    }

    #[cfg(feature = "emulator")]
    pub(crate) fn emulate(config: gpusort_emulator::Config) -> Self {
        let context = Context::new(Box::new(crate::driver::emulator::Emulator::new(config)));
        let gpu = context.and_then(|context| Self::of_context(&context));
        Self { sample_seed: Some(0), ..gpu.expect("a new emulator has no limit on its memory") }
    }

    pub(crate) fn of_context(context: &Arc<Context>) -> Result<Self> {
        let shared_bytes = context.backend.device().shared_bytes;
        Ok(Self {
            stream: Stream::new(context)?,
            scratch: Arc::default(),
            caller: Caller::default(),
            recording: None,
            tuning: tuning::for_device(shared_bytes),
            shared_bytes,
            sample_seed: None,
            separate_scratch: false,
        })
    }

    /// The same GPU, with a new stream that has its own scratch.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let other = gpu.new_stream()?;
    /// let (mut ours, mut theirs) = (gpu.upload(&[2, 1])?, other.upload(&[4, 3])?);
    /// gpu.sort(&mut ours).run()?;
    /// other.sort(&mut theirs).run()?; // side by side with the first
    /// assert_eq!([ours.to_vec()?, theirs.to_vec()?], [[1, 2], [3, 4]]);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn new_stream(&self) -> Result<Self> {
        Ok(self.on(Stream::new(&self.stream.context)?))
    }

    pub(crate) fn on(&self, stream: Arc<Stream>) -> Self {
        Self {
            stream,
            scratch: Arc::default(),
            caller: Caller::default(),
            recording: None,
            ..*self
        }
    }

    /// The status to which the kernels of this clone report.
    pub(crate) fn status(&self) -> Result<&Arc<Status>> {
        self.caller.status(&self.stream.statuses, &self.stream.context)
    }

    /// The same, as kernels take it.
    pub(crate) fn faults(&self) -> Result<Faults> {
        Ok(self.status()?.faults())
    }

    /// Calls `operation` with exclusive use of the stream, or of the capture that is open.
    pub(crate) fn with_queue<T>(
        &self,
        operation: impl FnOnce(&mut Queue) -> Result<T>,
    ) -> Result<T> {
        let recording = self.recording.as_deref();
        Queue::with(&self.stream, &self.scratch, recording, self.status()?, operation)
    }

    /// Refuses a call that cannot go into a graph, if a capture is open.
    pub(crate) fn refuse_recording(&self) -> Result<()> {
        if self.recording.as_ref().is_some_and(|recording| lock(&recording.resources).is_some()) {
            return Err(Error::Capture { reason: "waits, events and captures cannot be captured" });
        }
        Ok(())
    }

    /// The device's name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.stream.backend().device().name
    }

    /// Waits for all work on the stream, and returns any error that the device found in the
    /// operations of this `Gpu`.
    ///
    /// An error is returned once, here or by a read of a buffer that this `Gpu` wrote last. Other
    /// clones do not get it, unless this one is dropped first.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// let (source, indices) = (gpu.upload(b"ab")?, gpu.upload(&[2u32])?);
    /// gpu.gather(&source, &indices).run()?;
    /// assert_eq!(gpu.wait(), Err(gpusort::Error::IndexOutOfRange));
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn wait(&self) -> Result<()> {
        self.refuse_recording()?;
        self.stream.synchronize()?;
        self.stream.statuses.take_error(self.status()?)
    }

    /// The bytes of scratch that this stream keeps for its next sort.
    pub fn scratch_bytes(&self) -> usize {
        self.scratch.bytes()
    }

    /// Waits for all queued work, and frees the stream's scratch unless a graph needs it. The
    /// device also gets back the memory that was cached from dropped buffers.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// gpu.sort(&mut gpu.zeros::<u32>(100_000)?).reserve()?;
    /// assert!(gpu.scratch_bytes() > 400_000);
    /// gpu.release_scratch()?;
    /// assert_eq!(gpu.scratch_bytes(), 0);
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn release_scratch(&self) -> Result<()> {
        self.scratch.release();
        self.stream.release_memory()
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gpu").field("name", &self.name()).finish_non_exhaustive()
    }
}
