//! Calls the top-k of CUB and of FlashInfer, through `peers/top_k.cu`.

use std::ffi::c_int;
use std::path::Path;

use anyhow::{Result, ensure};
use gpusort::{Buffer, Gpu, View};
use gpusort_inputs::TestKey;
use libloading::Library;

use crate::timing::Method;

/// The longest row that the batched peers are compiled for.
const WIDEST_BATCHED: usize = 1 << 18;

/// More than any peer needs, besides a share of the input's size.
const SCRATCH_BYTES: usize = 16 << 20;

/// The arguments of one call.
#[repr(C)]
struct Call {
    keys: u64,
    best: u64,
    indices: u64,
    scratch: u64,
    scratch_bytes: usize,
    stream: usize,
    rows: c_int,
    width: c_int,
    k: c_int,
}

/// The top-k of other libraries.
pub struct TopKPeers(Library);

impl TopKPeers {
    /// The one peer that gives our result: sorted, with ties to the lowest index.
    pub const SORTED: &str = "cub_topk_sorted";

    /// Loads a library that [`PeerOptions::top_k_library`](super::PeerOptions::top_k_library) gave.
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: loading it only registers its kernels.
        Ok(Self(unsafe { Library::new(path) }?))
    }

    /// The name and the median time, in milliseconds, of each peer that takes this shape. Fails unless
    /// each finds the keys of `best`, in any order.
    pub fn time<K: TestKey>(
        &self,
        gpu: &Gpu,
        keys: &View<K>,
        (width, k): (usize, usize),
        best: &[K],
    ) -> Result<Vec<(&'static str, f64)>> {
        let (rows, is_batched) = (keys.len() / width, width <= WIDEST_BATCHED);
        let peers = [
            (Self::SORTED, "cub_sorted", is_batched),
            ("cub_topk_batched", "cub_unsorted", is_batched),
            ("flashinfer", "flashinfer_unsorted", is_batched),
            ("cub_topk", "cub_one_row", rows == 1),
        ];
        let time = |(name, function, _)| {
            let outputs: (Buffer<K>, Buffer<u32>) =
                (gpu.zeros(best.len())?, gpu.zeros(best.len())?);
            let scratch = gpu.zeros::<u8>(SCRATCH_BYTES + keys.len())?;
            let mut call = Call {
                keys: keys.address(),
                best: outputs.0.address(),
                indices: outputs.1.address(),
                scratch: scratch.address(),
                scratch_bytes: scratch.len(),
                stream: gpu.raw_stream() as usize,
                rows: rows as c_int,
                width: width as c_int,
                k: k as c_int,
            };
            type Entry = unsafe extern "C" fn(&mut Call) -> c_int;
            // SAFETY: that is the type of each function that the library exports.
            let entry = unsafe { self.0.get::<Entry>(&format!("{function}_{}", K::NAME)) }?;
            let mut status = 0;
            let ms = Method::Queued.median(
                gpu,
                9,
                |_| Ok(()),
                |_| {
                    // SAFETY: the buffers have the sizes that the call states, and outlive the timing.
                    status |= unsafe { entry(&mut call) };
                    Ok(())
                },
            )?;
            ensure!(status == 0, "{name} failed with CUDA error {status}");
            let mut found = outputs.0.to_vec()?;
            found.chunks_mut(k).for_each(|row| row.sort_by(|a, b| b.compare(a)));
            ensure!(
                found.iter().zip(best).all(|(a, b)| a.bits() == b.bits()),
                "{name} found other keys"
            );
            Ok((name, ms))
        };
        peers.into_iter().filter(|&(.., takes_shape)| takes_shape).map(time).collect()
    }
}
