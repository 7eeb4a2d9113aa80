//! Runs GPU kernels on the CPU, one coroutine per GPU thread.
//!
//! This is a test tool. A kernel is any closure that calls the functions of [`thread`]. Whatever
//! would be undefined on a GPU ends the launch with a [`Fault`].
//!
//! ```
//! use gpusort_emulator::{Access, Config, Device, Launch, thread};
//!
//! let mut device = Device::new(Config::default());
//! let bytes = device.memory.allocate(64).unwrap();
//! let launch = Launch { blocks: 2, threads: 32, shared_bytes: 0 };
//! device.launch(launch, &|| {
//!     let id = thread::block_index() * 32 + thread::index();
//!     thread::global(bytes + u64::from(id), Access::Write, |byte: &mut u8| *byte = id as u8);
//! })?;
//! assert_eq!(device.memory.bytes(bytes + 63, 1)?, [63]);
//! # Ok::<(), gpusort_emulator::Fault>(())
//! ```

mod access;
mod block;
mod fault;
mod grid;
mod history;
mod memory;
mod shared;
pub mod thread;

pub use access::Access;
pub use fault::Fault;
pub use memory::Memory;

/// The card that a [`Device`] poses as.
#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// Shuffles the order of blocks, of warps, and of the lanes in a warp, and so that of
    /// conflicting atomics. Without a seed everything runs in index order.
    pub seed: Option<u64>,
    /// The most shared memory that a block may use, in bytes.
    pub shared_bytes: u32,
    /// How many blocks are in flight at once.
    pub resident_blocks: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self { seed: Some(0), shared_bytes: 227 << 10, resident_blocks: 3 }
    }
}

/// The geometry of one launch.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    /// Blocks in the grid.
    pub blocks: u32,
    /// Threads in a block: whole warps, 1,024 at most.
    pub threads: u32,
    /// Shared memory for each block, in bytes.
    pub shared_bytes: u32,
}

/// An emulated GPU.
pub struct Device {
    /// Its global memory.
    pub memory: Memory,
    config: Config,
    shuffle: Option<fastrand::Rng>,
    /// The last that any block was in. See [`history::Visitor`].
    interval: u32,
}

impl Device {
    /// A device with nothing allocated.
    pub fn new(config: Config) -> Self {
        let shuffle = config.seed.map(fastrand::Rng::with_seed);
        Self { memory: Memory::default(), config, shuffle, interval: 0 }
    }

    /// Runs `kernel` once for each thread of the grid.
    pub fn launch(&mut self, launch: Launch, kernel: &dyn Fn()) -> Result<(), Fault> {
        let Launch { blocks, threads, shared_bytes } = launch;
        if blocks == 0 || !(1..=1024).contains(&threads) || !threads.is_multiple_of(32) {
            return Err(Fault::BadLaunch("a grid needs a block, of 1 to 32 whole warps"));
        }
        if shared_bytes > self.config.shared_bytes {
            return Err(Fault::BadLaunch("more shared memory than the device has"));
        }
        grid::run(self, launch, kernel)
    }
}

/// Shuffles `items` if the device has a seed.
fn shuffle<T>(rng: &mut Option<fastrand::Rng>, items: &mut [T]) {
    if let Some(rng) = rng {
        rng.shuffle(items);
    }
}

/// Fresh memory holds this byte, so that code which counts on zeros fails.
const POISON: u8 = 0xa5;
