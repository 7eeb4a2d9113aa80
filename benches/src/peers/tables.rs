//! Calls CUB to order the rows of a table, through `peers/tables.cu`.

use std::ffi::c_int;

use anyhow::{Result, ensure};
use gpusort::{Buffer, Gpu};
use libloading::Library;

use super::{CubSource, PeerOptions};
use crate::timing::median;

/// The arguments of one call.
#[derive(Default)]
#[repr(C)]
struct Call {
    keys: [u64; 2],
    rows: [u64; 2],
    offsets: u64,
    bytes: u64,
    scratch: u64,
    scratch_bytes: usize,
    stream: usize,
    len: c_int,
    end_bit: c_int,
    result: c_int,
}

/// The median time of a peer in milliseconds, and the order of rows that it found.
pub type Timed = (f64, Vec<u32>);

/// The newest CUB's sorts of tables.
pub struct CubTables(Library);

impl CubTables {
    /// Loads the library, which this builds if it is missing or stale.
    pub fn open(options: &PeerOptions) -> Result<Self> {
        let path =
            options.library_of("tables", include_str!("../../peers/tables.cu"), CubSource::Cccl)?;
        // SAFETY: loading it only registers its kernels.
        Ok(Self(unsafe { Library::new(path) }?))
    }

    /// Times `SortPairs` of keys that are already packed, by no more bits than they use.
    pub fn packed(&self, gpu: &Gpu, packed: &[u64]) -> Result<Timed> {
        let bits = u64::BITS - packed.iter().fold(0, |all, key| all | key).leading_zeros();
        let (input, mut primary) = (gpu.upload(packed)?, gpu.zeros::<u64>(packed.len())?);
        let alternate = gpu.zeros::<u64>(packed.len())?;
        let keys = [primary.address(), alternate.address()];
        let call = Call { keys, end_bit: bits as c_int, ..Call::default() };
        self.time(gpu, "cub_packed", call, packed.len(), || gpu.copy(&input, &mut primary))
    }

    /// Times a merge sort of row indices that compares strings byte by byte.
    ///
    /// # Safety
    /// The offsets must ascend, within the bytes.
    pub unsafe fn merge_strings(
        &self,
        gpu: &Gpu,
        offsets: &Buffer<i32>,
        bytes: &Buffer<u8>,
    ) -> Result<Timed> {
        let call = Call { offsets: offsets.address(), bytes: bytes.address(), ..Call::default() };
        self.time(gpu, "cub_merge_strings", call, offsets.len() - 1, || Ok(()))
    }

    fn time(
        &self,
        gpu: &Gpu,
        name: &str,
        call: Call,
        len: usize,
        mut restore_keys: impl FnMut() -> gpusort::Result<()>,
    ) -> Result<Timed> {
        // SAFETY: that is the type of each function.
        let entry = unsafe { self.0.get::<unsafe extern "C" fn(&mut Call) -> c_int>(name) }?;
        let in_order = gpu.upload(&Vec::from_iter(0..len as u32))?;
        let mut rows = [gpu.zeros::<u32>(len)?, gpu.zeros(len)?];
        let (stream, addresses) =
            (gpu.raw_stream() as usize, rows.each_ref().map(|rows| rows.address()));
        let mut call = Call { rows: addresses, stream, len: len.try_into()?, ..call };
        // SAFETY: without scratch, the call only says how much it needs.
        let mut status = unsafe { entry(&mut call) };
        let scratch = gpu.zeros::<u8>(call.scratch_bytes.max(1))?;
        call.scratch = scratch.address();

        let ms = median(9, || {
            restore_keys().and(gpu.copy(&in_order, &mut rows[0])).and(gpu.wait())?;
            let sort = || {
                // SAFETY: the buffers are large enough, and on this stream.
                status |= unsafe { entry(&mut call) };
                Ok(())
            };
            Ok(gpu.time(sort)?.1)
        })?;
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        Ok((ms, rows[call.result as usize].to_vec()?))
    }
}
