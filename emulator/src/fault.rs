/// What a kernel or a copy did wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Fault {
    #[error("bad launch: {0}")]
    BadLaunch(&'static str),
    #[error("{bytes} bytes at {address:#x} are outside {space} memory")]
    OutOfBounds { space: &'static str, address: u64, bytes: usize },
    #[error("{bytes} bytes at {address:#x} are misaligned")]
    Misaligned { address: u64, bytes: usize },
    #[error("threads {0} and {1} race on shared byte {2:#x}: a barrier is missing")]
    Race(u32, u32, u32),
    #[error("two blocks race on the bytes at {address:#x}")]
    BlocksRace { address: u64 },
    #[error("the bytes at {address:#x} were read before they were written")]
    Unwritten { address: u64 },
    #[error("only part of a block or warp reached the barrier or warp operation at {0}")]
    Divergent(&'static std::panic::Location<'static>),
    #[error("deadlock: the threads in flight wait for a write that none of them will make")]
    Deadlock,
    #[error("the kernel panicked: {0}")]
    Panic(String),
}
