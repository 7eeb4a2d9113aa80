//! Compiles Rust GPU kernels to PTX, with rustc's own `nvptx64-nvidia-cuda` target.
//!
//! Users need only [`functions`], in the build script of a crate that declares comparators.
//!
//! `gpusort`'s own kernels live in an ordinary `no_std` library. For each [`Entry`], [`Build`] writes a tiny
//! crate that calls into that library, and compiles it with the pinned [`Toolchain`].

mod functions;
mod package;
mod ptx;
mod toolchain;

use std::path::Path;
use std::process::Command;

pub use functions::{compile_functions, functions};
#[doc(hidden)]
pub use ptx::Functions;
pub use toolchain::Toolchain;

/// The name of the one kernel in each PTX module.
pub const ENTRY_NAME: &str = "kernel";

const TARGET: &str = "nvptx64-nvidia-cuda";

const RUSTC_FLAGS: &[&str] = &[
    // Turing, and the oldest PTX that has all we use. The driver compiles it for any newer card.
    "-Ctarget-cpu=sm_75",
    "-Ctarget-feature=+ptx70",
    "-Zunstable-options",
    "-Cpanic=immediate-abort",
    // An array stays in registers only if every index is a constant. So every call is inlined and
    // every loop of known length unrolled, and kernels need no attributes or macros for either.
    "-Zcross-crate-inline-threshold=always",
    "-Cllvm-args=-inline-threshold=10000000",
    "-Cllvm-args=-unroll-threshold=1000000",
    "-Cllvm-args=-unroll-runtime=false",
    // Jump threading would copy a barrier or a shuffle into both arms of a branch, and so split the
    // threads that must reach it together.
    "-Zmir-enable-passes=-JumpThreading",
    "-Cllvm-args=-jump-threading-threshold=0",
];

/// One kernel to compile, into a module of its own.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Names the module: letters, digits, `-` and `_`.
    pub module: String,
    /// The path of the function that each thread runs. It takes a reference to the parameters.
    pub function: String,
    /// The path of the kernel's one parameter type.
    pub params: String,
    /// That type's size on the host, which must be its size on the GPU.
    pub params_bytes: usize,
    /// The most registers that a thread may use.
    pub registers: u32,
}

/// A kernel library, and where to build it.
#[derive(Clone, Copy, Debug)]
pub struct Build<'a> {
    /// The library's package name.
    pub package: &'a str,
    /// The folder with its `Cargo.toml`.
    pub source: &'a Path,
    /// A folder for intermediate files. Keeping it speeds up the next build.
    pub work: &'a Path,
}

/// Why kernels could not be compiled.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("the kernel toolchain is missing; install it with\n    {command}")]
    MissingToolchain { command: String },
    #[error("`{program}` failed:\n{message}")]
    Command { program: String, message: String },
    #[error(
        "the PTX of `{module}` is not one self-contained kernel: is a call recursive, or `#[inline(never)]`?"
    )]
    NotOneKernel { module: String },
    #[error("a function calls `{symbol}`, which a GPU does not have")]
    Unavailable { symbol: String },
    #[error("cannot read the layout of a type from this line of PTX: {line}")]
    Layout { line: String },
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Build<'_> {
    /// Returns the PTX of each entry, in order.
    pub fn compile(&self, toolchain: &Toolchain, entries: &[Entry]) -> Result<Vec<String>, Error> {
        package::write(self, entries)?;
        run(cargo_for_gpu(toolchain, "build", Path::new("target")).current_dir(self.work))?;

        let read =
            |entry| ptx::finish(&std::fs::read_to_string(package::output(self, entry))?, entry);
        entries.iter().map(read).collect()
    }
}

/// A Cargo command that compiles for the GPU, into `target`.
fn cargo_for_gpu(toolchain: &Toolchain, command: &str, target: &Path) -> Command {
    let mut cargo = toolchain.cargo();
    cargo.args([command, "--quiet", "--release", "-Zbuild-std=core", "--target", TARGET]);
    cargo.env("CARGO_TARGET_DIR", target).env("CARGO_ENCODED_RUSTFLAGS", RUSTC_FLAGS.join("\x1f"));
    cargo
}

/// Runs `command` to its end, and returns its standard output.
fn run(command: &mut Command) -> Result<String, Error> {
    let program = command.get_program().to_string_lossy().into_owned();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match command.output() {
        Ok(output) if output.status.success() => Ok(text(&output.stdout)),
        Ok(output) => Err(Error::Command { program, message: text(&output.stderr) }),
        Err(error) => Err(Error::Command { program, message: error.to_string() }),
    }
}
