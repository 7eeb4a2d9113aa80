//! The [`Backend`] trait, which is all that the rest of the crate needs from a GPU, and its three
//! implementations: `cust`, `cudarc` and the emulator.

#![cfg_attr(not(any(feature = "cust", feature = "cudarc")), allow(dead_code))]

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;
mod select;

use std::any::Any;
use std::time::Duration;

use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::Loading;
pub use select::Driver;

use crate::Result;

/// How much freed memory a pool keeps for reuse. It returns the rest to the device at the next wait.
pub(crate) const POOL_CACHE_BYTES: usize = 64 << 20;

/// A context, a stream, an event, a graph, a module or a kernel, as its backend knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(pub usize);

/// What planning needs to know of a GPU.
#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub name: String,
    /// Its primary context, which is retained for the life of the process.
    pub context: Handle,
    /// Ten times the major number of its compute capability, plus the minor number.
    pub capability: u32,
    pub multiprocessors: u32,
    /// The most shared memory that a block may have.
    pub shared_bytes: u32,
    /// The most that one staged copy moves.
    pub staging_bytes: usize,
}

/// How a backend allocates device memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Allocator {
    /// From a memory pool, if the device has them.
    StreamOrdered,
    /// As on a device without pools, for tests.
    Plain,
}

/// An allocation of device memory.
#[derive(Clone, Copy)]
pub(crate) struct DeviceBlock {
    pub address: u64,
    pub bytes: usize,
    pub is_pooled: bool,
}

/// The start of some pinned host memory, as the device and the host see it.
#[derive(Clone, Copy)]
pub(crate) struct PinnedBlock {
    pub device: u64,
    pub host: *mut u8,
}

// SAFETY: it is only an address, and whoever accesses the memory answers for races.
unsafe impl Send for PinnedBlock {}
// SAFETY: as above.
unsafe impl Sync for PinnedBlock {}

impl PinnedBlock {
    pub fn skip(self, bytes: usize) -> Self {
        Self { device: self.device + bytes as u64, host: self.host.wrapping_add(bytes) }
    }
}

/// Whether an event notes the time. One that does not is cheaper to record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    On,
    Off,
}

/// Work to queue on a stream.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Upload { to: u64, from: *const u8, bytes: usize },
    Download { to: *mut u8, from: u64, bytes: usize },
    Copy { to: u64, from: u64, bytes: usize },
    Zero { to: u64, bytes: usize },
    Launch { kernel: &'a Info, function: Handle, blocks: u32, params: *const u8 },
    LaunchForeign(&'a ForeignLaunch),
    Record(Handle),
    WaitFor(Handle),
    Replay(Handle),
}

/// A launch of a kernel that a user loaded.
#[derive(Clone)]
pub(crate) struct ForeignLaunch {
    pub function: Handle,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// The bytes of each parameter.
    pub params: Vec<Vec<u8>>,
}

/// The kinds of [`Handle`] that must be destroyed.
#[derive(Clone, Copy)]
pub(crate) enum Object {
    Stream,
    Event,
    Graph,
}

/// One GPU. Each method works from any thread, and leaves that thread's current context and capture
/// mode as they were.
///
/// The caller must make sure that every handle passed in is live, and of this backend.
pub(crate) trait Backend: Any + Send + Sync {
    fn device(&self) -> &Device;

    /// The device memory that could be allocated now. Other programs can change that at any time.
    fn free_bytes(&self) -> Result<usize>;

    /// Allocates at least one byte of device memory, for later work on `stream`, which must not be
    /// capturing.
    fn allocate(&self, stream: Handle, bytes: usize) -> Result<DeviceBlock>;

    /// Frees `block` after the work that is on `stream`, which must not be capturing. This waits
    /// only if the block is not from a pool.
    ///
    /// # Safety
    /// No other work may use the memory.
    unsafe fn free(&self, stream: Handle, block: DeviceBlock) -> Result<()>;

    /// Returns to the device all the memory that the pool holds unused.
    fn trim_pool(&self);

    /// Allocates at least one byte of pinned host memory, which kernels can reach too.
    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBlock>;

    /// Frees it. The driver may first wait for every stream of the device.
    ///
    /// # Safety
    /// No queued work may use the memory.
    unsafe fn free_pinned(&self, block: PinnedBlock);

    /// Compiles a module, for the life of the backend. `name` is for errors. The `image` is PTX, or
    /// under [`Loading::WholeProgram`] may be a cubin.
    fn compile(&self, name: &str, image: &[u8], loading: Loading) -> Result<Handle>;

    /// Prepares one of our kernels, calling `module` if it needs the compiled code.
    fn load(&self, kernel: &Info, module: &dyn Fn() -> Result<Handle>) -> Result<Handle>;

    /// Prepares a user's kernel, which may then have all the shared memory that there is.
    fn load_foreign(&self, module: Handle, name: &str) -> Result<Handle>;

    /// # Safety
    /// All memory that the command touches must be valid, and free of races, until it has run.
    unsafe fn queue(&self, stream: Handle, command: Command) -> Result<()>;

    fn create_stream(&self) -> Result<Handle>;
    fn create_event(&self, timing: Timing) -> Result<Handle>;
    fn destroy(&self, object: Object, handle: Handle);

    fn wait_for_stream(&self, stream: Handle) -> Result<()>;
    fn wait_for_event(&self, event: Handle) -> Result<()>;
    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration>;

    fn begin_capture(&self, stream: Handle) -> Result<()>;
    /// Returns a graph that is ready to replay.
    fn end_capture(&self, stream: Handle) -> Result<Handle>;
    fn is_capturing(&self, stream: Handle) -> Result<bool>;

    /// Whether a stream made by other code is of this GPU's context.
    fn owns_stream(&self, stream: Handle) -> bool;
    /// Whether memory allocated by other code is of this GPU's context.
    fn owns_address(&self, address: u64) -> bool;
}
