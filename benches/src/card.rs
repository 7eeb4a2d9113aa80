//! The choice of GPU.

use gpusort::internals::{limit_shared_memory, reveal_sample};
use gpusort::{Driver, Gpu};

/// The command-line options that choose the GPU.
#[derive(clap::Args)]
pub struct Card {
    /// Use only the kernels that a card with this many KiB of shared memory per block could run.
    #[arg(long)]
    shared_kib: Option<u16>,
    /// Sample by the seed that `fools_sample` is built against, and not by a secret one.
    #[arg(long)]
    known_sample: bool,
    /// Go through `cudarc` even if `cust` is built in.
    #[arg(long)]
    cudarc: bool,
}

impl Card {
    /// The driver to go through.
    pub fn driver(&self) -> Driver {
        if self.cudarc { Driver::Cudarc } else { Driver::default() }
    }

    /// Opens GPU 0 with these options.
    pub fn open(&self) -> gpusort::Result<Gpu> {
        let limit = self.shared_kib.map_or(u32::MAX, |kib| u32::from(kib) << 10);
        let gpu = limit_shared_memory(&Gpu::with_driver(self.driver(), 0)?, limit);
        Ok(if self.known_sample { reveal_sample(&gpu) } else { gpu })
    }
}
