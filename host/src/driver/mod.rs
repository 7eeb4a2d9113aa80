//! The little that the rest of the crate needs from a GPU, and its three implementations.

#![cfg_attr(not(any(feature = "cust", feature = "cudarc")), allow(dead_code))]

#[cfg(feature = "cudarc")]
mod cudarc;
#[cfg(feature = "cust")]
mod cust;
#[cfg(feature = "emulator")]
pub(crate) mod emulator;

use std::any::Any;
use std::time::Duration;

use gpusort_kernels::kernel::Info;

use crate::{Error, Result};

/// The library through which a [`Gpu`](crate::Gpu) reaches the NVIDIA driver. Each needs the
/// feature of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Driver {
    /// `cust`, which links the driver: a program that has it does not start without one.
    Cust,
    /// `cudarc`, which loads the driver when it is first needed.
    Cudarc,
}

impl Default for Driver {
    /// `cust` if its feature is on, and otherwise `cudarc`.
    fn default() -> Self {
        if cfg!(feature = "cust") { Self::Cust } else { Self::Cudarc }
    }
}

impl Driver {
    pub(crate) fn open(self, ordinal: usize) -> Result<Box<dyn Backend>> {
        match (self, ordinal) {
            #[cfg(feature = "cust")]
            (Self::Cust, _) => cust::open(ordinal),
            #[cfg(feature = "cudarc")]
            (Self::Cudarc, _) => cudarc::open(ordinal),
            #[allow(unreachable_patterns)]
            _ => {
                let feature = format!("{self:?}").to_lowercase();
                Err(Error::NoDriver {
                    reason: format!("gpusort was built without its `{feature}` feature"),
                })
            }
        }
    }
}

/// A context, a stream, an event, a graph, a module or a kernel, as its backend knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Handle(pub usize);

/// What planning needs to know of a GPU.
#[derive(Clone, Debug)]
pub(crate) struct Device {
    pub name: String,
    /// Its primary context, which is retained for the life of the process.
    pub context: Handle,
    pub multiprocessors: u32,
    /// The most shared memory that a block may have.
    pub shared_bytes: u32,
    /// The most that one staged copy moves.
    pub staging_bytes: usize,
}

/// A loaded kernel.
#[derive(Clone, Copy)]
pub(crate) struct Function {
    pub handle: Handle,
    /// How many of its blocks the device can run at once.
    pub resident_blocks: u32,
}

/// Where memory lives. Kernels can reach both kinds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Space {
    Device,
    PinnedHost,
}

/// One allocation, as the device and the host see it. `host` is null for device memory.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub device: u64,
    pub host: *mut u8,
}

/// Work to queue on a stream.
#[derive(Clone, Copy)]
pub(crate) enum Command<'a> {
    Upload {
        to: u64,
        from: *const u8,
        bytes: usize,
    },
    Download {
        to: *mut u8,
        from: u64,
        bytes: usize,
    },
    Copy {
        to: u64,
        from: u64,
        bytes: usize,
    },
    Zero {
        to: u64,
        bytes: usize,
    },
    Launch {
        kernel: &'a Info,
        function: Function,
        blocks: u32,
        cooperative: bool,
        params: *const u8,
    },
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

/// One GPU. Each method works from any thread, and leaves its current CUDA context as it was.
///
/// Every handle passed in must be live, and of this backend. Callers own them, and see to that.
pub(crate) trait Backend: Any + Send + Sync {
    fn device(&self) -> &Device;

    /// The device memory that could be allocated now. Other programs can change that at any time.
    #[allow(dead_code, reason = "host sorts are about to size their chunks from it")]
    fn free_bytes(&self) -> Result<usize>;

    /// Allocates at least one byte.
    fn allocate(&self, space: Space, bytes: usize) -> Result<Address>;

    /// # Safety
    /// No queued work may use the memory.
    unsafe fn free(&self, space: Space, address: Address);

    /// Compiles a module, for the life of the backend. `name` is for errors.
    fn compile(&self, name: &str, ptx: &[u8]) -> Result<Handle>;

    /// Prepares one of our kernels, calling `module` if it needs the compiled code.
    fn load(&self, kernel: &Info, module: &dyn Fn() -> Result<Handle>) -> Result<Function>;

    /// Prepares a user's kernel, which may then have all the shared memory that there is.
    fn load_foreign(&self, module: Handle, name: &str) -> Result<Handle>;

    /// # Safety
    /// All memory that the command touches must be valid, and free of races, until it has run.
    unsafe fn queue(&self, stream: Handle, command: Command) -> Result<()>;

    fn create_stream(&self) -> Result<Handle>;
    fn create_event(&self) -> Result<Handle>;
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
