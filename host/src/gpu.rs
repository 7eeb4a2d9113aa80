//! The entry point: a device, and a stream on it.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use gpusort_kernels::tuning::{SHIPPED, Tuning};

use crate::Result;
use crate::context::{Context, lock};
use crate::driver::Driver;
use crate::graph::Recording;
use crate::memory::Memory;
use crate::stream::Stream;

/// A GPU, with one stream of work on it.
///
/// Operations are queued on that stream, run in order, and return without waiting. Clones share the
/// stream and its scratch, and any thread may use them. For work that runs side by side, take
/// another stream with [`new_stream`](Self::new_stream).
#[derive(Clone)]
pub struct Gpu {
    pub(crate) stream: Arc<Stream>,
    /// While this is open, operations go into its graph.
    pub(crate) recording: Option<Arc<Recording>>,
    pub(crate) tuning: &'static Tuning,
    /// The most shared memory that a kernel may use.
    pub(crate) shared_bytes: u32,
    /// Gives each adaptive sort the seed of its samples, which changes times and never results.
    pub(crate) sample_seed: fn() -> u32,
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
        crate::internals::emulate(gpusort_emulator::Config::default())
    }

    pub(crate) fn of_context(context: &Arc<Context>) -> Result<Self> {
        Ok(Self {
            stream: Stream::new(context)?,
            recording: None,
            tuning: &SHIPPED,
            shared_bytes: context.backend.device().shared_bytes,
            sample_seed: || RandomState::new().hash_one(()) as u32,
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
        Self { stream, recording: None, ..*self }
    }

    /// The device's name, such as `NVIDIA H100 80GB HBM3`.
    pub fn name(&self) -> &str {
        &self.stream.backend().device().name
    }

    /// Waits for all queued work, and reports any error that it met.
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
        self.stream.wait()
    }

    /// The bytes of scratch that this stream keeps for its next sort.
    pub fn scratch_bytes(&self) -> usize {
        let room = lock(&self.stream.room).as_ref().map_or(0, Memory::bytes);
        room + lock(&self.stream.kept).scratch.as_deref().map_or(0, Memory::bytes)
    }

    /// Waits for all queued work, and frees the stream's scratch unless a graph needs it.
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
        let mut kept = lock(&self.stream.kept);
        self.stream.drain()?;
        (kept.scratch, *lock(&self.stream.room)) = (None, None);
        Ok(())
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Gpu").field("name", &self.name()).finish_non_exhaustive()
    }
}
