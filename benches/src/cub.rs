//! Calls CUB, through `peers/cub.cu`.

use std::ffi::{c_int, c_void};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use gpusort::Gpu;
use libloading::Library;

/// The arguments of one sort.
#[repr(C)]
pub(crate) struct Call {
    pub keys: [u64; 2],
    pub values: [u64; 2],
    pub scratch: u64,
    pub scratch_bytes: usize,
    pub stream: *mut c_void,
    pub len: c_int,
    pub end_bit: c_int,
    pub result: c_int,
}

/// The toolkit's CUB.
pub struct Cub(Library);

impl Cub {
    /// Loads the library at `path`, first compiling it for this machine's GPU if it is not there.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            eprintln!("compiling CUB to {}", path.display());
            let mut nvcc = Command::new("nvcc");
            nvcc.args(["-O3", "-arch=native", "-shared", "-Xcompiler", "-fPIC", "-o"]).arg(path);
            let status = nvcc.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/cub.cu")).status();
            ensure!(
                status.context("running `nvcc` from the CUDA toolkit")?.success(),
                "nvcc failed"
            );
        }
        // SAFETY: loading it only registers its kernels.
        Ok(Self(unsafe { Library::new(std::path::absolute(path)?) }?))
    }

    /// The sort of that name. Calling it is safe when the addresses in the call are valid.
    pub(crate) fn sort(&self, name: &str) -> Result<unsafe extern "C" fn(&mut Call) -> c_int> {
        // SAFETY: every sort in the library has this type.
        Ok(*unsafe { self.0.get(name) }.with_context(|| format!("the peer has no `{name}`"))?)
    }

    /// # Safety
    /// Both addresses must hold `bytes` bytes.
    pub(crate) unsafe fn same_bytes(
        &self,
        gpu: &Gpu,
        a: u64,
        b: u64,
        bytes: usize,
    ) -> Result<bool> {
        type SameBytes = unsafe extern "C" fn(u64, u64, usize, *mut c_void) -> bool;
        // SAFETY: that is its type, and the caller vouches for the memory.
        Ok(unsafe { self.0.get::<SameBytes>("same_bytes")?(a, b, bytes, gpu.raw_stream()) })
    }
}
