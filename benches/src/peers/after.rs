//! Calls CUB's merge and reduction by key, through `peers/after.cu`.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use gpusort::Gpu;
use libloading::Library;

use super::library::{CubSource, PeerOptions};
use crate::timing::{Method, repeats_for};

/// Takes the scratch, its size, the arrays, the number of elements and the stream. Returns a CUDA status.
type Entry = unsafe extern "C" fn(u64, &mut usize, *const u64, c_int, *mut c_void) -> c_int;

/// The newest CUB's calls for sorted keys.
pub struct CubAfter(Library);

impl CubAfter {
    /// The path of an up-to-date library, which this builds if there is none.
    pub fn build(options: &PeerOptions) -> Result<PathBuf> {
        options.library_of("after", include_str!("../../peers/after.cu"), CubSource::Cccl)
    }

    /// Builds the library if need be, and loads it.
    pub fn open(options: &PeerOptions) -> Result<Self> {
        // SAFETY: loading it only registers its kernels.
        Ok(Self(unsafe { Library::new(Self::build(options)?) }?))
    }

    /// The median time of a workload on `len` elements, in milliseconds.
    ///
    /// # Safety
    /// `arrays` must be the addresses that the workload's function takes, of buffers on this stream.
    pub unsafe fn time(
        &self,
        gpu: &Gpu,
        workload: &str,
        arrays: &[u64],
        len: usize,
    ) -> Result<f64> {
        // SAFETY: every function of the library has this type.
        let entry = unsafe { self.0.get::<Entry>(workload) }?;
        // SAFETY: the caller's promise. Without scratch, a call only says how much it needs.
        let call = |scratch, bytes: &mut usize| unsafe {
            entry(scratch, bytes, arrays.as_ptr(), len as c_int, gpu.raw_stream())
        };
        let mut bytes = 0;
        let mut status = call(0, &mut bytes);
        let scratch = gpu.zeros::<u8>(bytes.max(1))?;
        let work = |_| {
            status |= call(scratch.address(), &mut bytes);
            Ok(())
        };
        let ms = Method::Idle.median(gpu, repeats_for(len), |_| Ok(()), work)?;
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        Ok(ms)
    }
}
