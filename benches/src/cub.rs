//! Calls CUB, through `peers/cub.cu`.

use std::ffi::{c_int, c_void};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use gpusort::Gpu;
use libloading::Library;

use crate::bench::{Bench, median, repeats_for, restore};
use crate::cell::{Cell, Form};

/// The arguments of one call.
#[derive(Default)]
#[repr(C)]
struct Call {
    keys: [u64; 2],
    values: [u64; 2],
    extra: u64,
    scratch: u64,
    scratch_bytes: usize,
    stream: usize,
    len: c_int,
    segments: c_int,
    end_bit: c_int,
    result: c_int,
}

type Way = unsafe extern "C" fn(&mut Call) -> c_int;

/// The command-line option that says where CUB is.
#[derive(clap::Args)]
pub struct Peer {
    /// The compiled peer. It is built with `nvcc` if it is missing.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/libcub_peer.so"))]
    peer: PathBuf,
}

/// The toolkit's CUB.
pub struct Cub(Library);

impl Peer {
    /// Loads the library, first compiling it for this machine's GPU if it is not there.
    pub fn open(&self) -> Result<Cub> {
        let path = &self.peer;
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
        Ok(Cub(unsafe { Library::new(std::path::absolute(path)?) }?))
    }
}

impl Cub {
    /// A sort of `len` keys in host memory by plain copies and CUB, with its device memory ready.
    pub fn copy_sort_copy(
        &self,
        gpu: &Gpu,
        len: usize,
    ) -> Result<impl FnMut(&mut [u32]) -> Result<()>> {
        // SAFETY: that is its type.
        let way = unsafe { self.0.get::<Way>("copy_sort_copy") }?;
        let buffers = [gpu.zeros::<u32>(len)?, gpu.zeros(len)?];
        let mut call = Call {
            stream: gpu.raw_stream() as usize,
            len: len as c_int,
            end_bit: 32,
            ..Call::default()
        };
        // SAFETY: without scratch, the call only says how much it needs.
        unsafe { way(&mut call) };
        let scratch = gpu.zeros::<u8>(call.scratch_bytes)?;
        Ok(move |keys: &mut [u32]| {
            call.keys = buffers.each_ref().map(|buffer| buffer.address());
            (call.scratch, call.extra) = (scratch.address(), keys[..len].as_mut_ptr() as u64);
            // SAFETY: all the memory is large enough, and the call waits for its copies.
            let status = unsafe { way(&mut call) };
            ensure!(status == 0, "CUB failed with CUDA error {status}");
            Ok(())
        })
    }

    /// The peer's name for the cell that `bench` has loaded, and the median time of its fastest way,
    /// in milliseconds. Fails unless our last result equals that of each.
    ///
    /// A way whose one trial takes over twice `rival_ms`, or twice another way, is timed no further.
    pub fn time(
        &self,
        bench: &mut Bench,
        cell: &Cell,
        mut rival_ms: f64,
    ) -> Result<(&'static str, f64)> {
        let key = cell.key;
        let (peer, ways) = match cell.form {
            Form::Keys => ("cub_radix", vec![format!("keys_{key}")]),
            Form::Pairs | Form::Pairs45 | Form::Argsort => {
                ("cub_radix", vec![format!("pairs_{key}")])
            }
            Form::Rows(_) | Form::ZipfSegments => (
                "cub_segmented",
                vec![format!("segmented_{key}"), format!("segmented_radix_{key}")],
            ),
            Form::ByField | Form::ByComparator => ("cub_merge", vec!["merge".into()]),
            Form::Scan => ("cub_scan", vec!["scan".into()]),
            Form::Select => ("cub_select", vec!["select_flagged".into()]),
            Form::TopK { .. } => bail!("CUB is no peer for {cell}"),
        };
        let mut best = f64::INFINITY;
        for way in &ways {
            let mut ms = self.time_way(
                bench,
                cell,
                way,
                if rival_ms.is_finite() { 1 } else { repeats_for(cell.n) },
            )?;
            if rival_ms.is_finite() && ms < 2.0 * rival_ms {
                ms = self.time_way(bench, cell, way, repeats_for(cell.n))?;
            }
            (best, rival_ms) = (best.min(ms), rival_ms.min(ms));
        }
        Ok((peer, best))
    }

    fn time_way(&self, bench: &mut Bench, cell: &Cell, name: &str, repeats: usize) -> Result<f64> {
        type SameBytes = unsafe extern "C" fn(u64, u64, usize, *mut c_void) -> bool;
        // SAFETY: those are their types.
        let (way, same_bytes) =
            unsafe { (self.0.get::<Way>(name), self.0.get::<SameBytes>("same_bytes")?) };
        let way = way.with_context(|| format!("the peer has no `{name}`"))?;
        let (Bench { gpu, input, extra, ours, theirs, .. }, bytes) = (bench, cell.bytes());
        let [keys, values] =
            [0, 1].map(|column| theirs.each_ref().map(|copy| copy[column].address()));
        let mut call = Call {
            keys,
            values,
            extra: extra.address(),
            scratch: 0,
            scratch_bytes: 0,
            stream: gpu.raw_stream() as usize,
            len: cell.n as c_int,
            segments: (extra.len() / 4) as c_int - 1,
            end_bit: if cell.form == Form::Pairs45 { 45 } else { 8 * (bytes[0] / cell.n) as c_int },
            result: 0,
        };
        // SAFETY: without scratch, the call only says how much it needs.
        let mut status = unsafe { way(&mut call) };
        let scratch = gpu.zeros::<u8>(call.scratch_bytes)?;
        call.scratch = scratch.address();

        // What a selection does not write must equal what ours does not.
        restore(gpu, cell, input, &mut theirs[1])?;
        let ms = median(repeats, || {
            restore(gpu, cell, input, &mut theirs[0])?;
            // SAFETY: the buffers are large enough, and on this stream.
            let (latest, time) = gpu.time(|| Ok(unsafe { way(&mut call) }))?;
            status |= latest;
            Ok(time)
        })?;
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        for column in usize::from(cell.form == Form::Argsort)..2 {
            let [ours, theirs] =
                [&*ours, &theirs[call.result as usize]].map(|copy| copy[column].address());
            // SAFETY: as above.
            let same = unsafe { same_bytes(ours, theirs, bytes[column], gpu.raw_stream()) };
            ensure!(same, "wrong result for {cell}");
        }
        Ok(ms)
    }
}
