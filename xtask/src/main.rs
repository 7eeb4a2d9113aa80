//! Maintenance commands, run as `cargo xtask`.

mod acquire;
mod assemble;
mod ptx;
mod tools;

use anyhow::Result;
use clap::Parser;

use crate::ptx::Filter;

#[derive(Parser)]
enum Task {
    /// Install the kernel toolchain, if it is missing.
    Toolchain,
    /// Regenerate the shipped PTX, installing the kernel toolchain if need be.
    ///
    /// With a filter or `--trial`, leave the shipped PTX alone, and compile trial modules into the
    /// folder that `GPUSORT_MODULES` names, or else `target/modules`.
    Ptx {
        /// Change nothing, and fail unless the shipped PTX is what the source compiles to.
        #[arg(long, conflicts_with_all = ["trial", "only"])]
        check: bool,
        /// Compile trial modules, even without a filter.
        #[arg(long)]
        trial: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Assemble the kernels as the driver would, into `target/sass`, and fail on heavy spills.
    Assemble {
        /// The compute capabilities, such as `sm_86,sm_90`, or `all`.
        #[arg(long, value_delimiter = ',', default_value = "sm_90")]
        arch: Vec<String>,
        #[command(flatten)]
        filter: Filter,
    },
    /// Compile the tests' comparators and functions, and assemble them as a user's module.
    AssembleFunctions,
    /// Check that an assembler keeps every acquiring load, and its invalidation of the L1 cache.
    Acquire {
        /// The assembler. That of CUDA 11 deletes such a load if its result is unused.
        #[arg(long, default_value = "ptxas")]
        ptxas: std::path::PathBuf,
        #[command(flatten)]
        filter: Filter,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Toolchain => Ok(gpusort_build::Toolchain::install().map(drop)?),
        Task::Ptx { check: true, .. } => ptx::check(),
        Task::Ptx { trial, filter, .. } if trial || !filter.is_empty() => ptx::write_trial(&filter),
        Task::Ptx { .. } => ptx::write_shipped(),
        Task::Assemble { arch, filter } => assemble::kernels(&arch, &filter),
        Task::AssembleFunctions => assemble::functions(),
        Task::Acquire { ptxas, filter } => acquire::check(&ptxas, &filter),
    }
}
