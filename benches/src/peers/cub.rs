//! Calls CUB, through `peers/cub.cu`.

use std::ffi::{c_int, c_void};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use gpusort::Gpu;
use libloading::{Library, Symbol};

use crate::bench::Bench;
use crate::cell::{Cell, Form, Spans};
use crate::timing::{Method, repeats_for};

/// With more rows than this, a `DeviceRadixSort` for each has no chance of being the fastest.
const MAX_LOOPED_ROWS: usize = 512;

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

/// A function of the library that calls CUB. It returns a CUDA status.
type Entry = unsafe extern "C" fn(&mut Call) -> c_int;

/// One version of CUB.
pub struct Cub(Library);

/// The name of each peer for `cell`, with a function of the library. A peer may have several.
fn candidates(cell: &Cell) -> Result<Vec<(&'static str, String)>> {
    let columns = if cell.form == Form::Keys { "keys" } else { "pairs" };
    let sort = format!("{columns}_{}", cell.key);
    Ok(match (cell.form, cell.spans) {
        (Form::ByField | Form::ByComparator, _) => vec![("cub_merge", "merge".into())],
        (Form::Scan, _) => vec![("cub_scan", "scan".into())],
        (Form::Select, _) => vec![("cub_select", "select_flagged".into())],
        (Form::TopK { .. }, _) => bail!("CUB is no peer for {cell}"),
        (_, Spans::Whole) => vec![("cub_radix", sort)],
        (_, spans) => {
            let mut all = vec![
                ("cub_segmented", format!("segmented_{sort}")),
                ("cub_segmented", format!("segmented_radix_{sort}")),
            ];
            if matches!(spans, Spans::Rows(width) if cell.n / width <= MAX_LOOPED_ROWS) {
                all.push(("cub_radix_each_row", format!("each_row_{sort}")));
            }
            all
        }
    })
}

impl Cub {
    /// Loads a library that [`PeerOptions::library`](super::PeerOptions::library) gave, and prints
    /// its version.
    pub fn open(path: &Path) -> Result<Self> {
        // SAFETY: loading it only registers its kernels, and that is the type of the function.
        let (library, version) = unsafe {
            let library = Library::new(path)?;
            let version = library.get::<unsafe extern "C" fn() -> c_int>("cub_version")?();
            (library, version)
        };
        eprintln!("CUB {}.{}.{}", version / 100_000, version / 100 % 1000, version % 100);
        Ok(Self(library))
    }

    fn entry(&self, name: &str) -> Result<Symbol<'_, Entry>> {
        // SAFETY: callers name only functions of this type.
        unsafe { self.0.get(name) }.with_context(|| format!("the peer has no `{name}`"))
    }

    /// A sort of `len` keys in host memory by plain copies and CUB, with its device memory ready.
    pub fn copy_sort_copy(
        &self,
        gpu: &Gpu,
        len: usize,
    ) -> Result<impl FnMut(&mut [u32]) -> Result<()>> {
        let entry = self.entry("copy_sort_copy")?;
        let buffers = [gpu.zeros::<u32>(len)?, gpu.zeros(len)?];
        let stream = gpu.raw_stream() as usize;
        let mut call = Call { stream, len: len as c_int, end_bit: 32, ..Call::default() };
        // SAFETY: without scratch, the call only says how much it needs.
        check(unsafe { entry(&mut call) })?;
        let scratch = gpu.zeros::<u8>(call.scratch_bytes)?;
        Ok(move |keys: &mut [u32]| {
            call.keys = buffers.each_ref().map(|buffer| buffer.address());
            (call.scratch, call.extra) = (scratch.address(), keys[..len].as_mut_ptr() as u64);
            // SAFETY: all the memory is large enough, and the call waits for its copies.
            check(unsafe { entry(&mut call) })
        })
    }

    /// The name and the median time, in milliseconds, of each of CUB's methods for the cell that
    /// `bench` has loaded. Fails unless our last result equals that of each.
    ///
    /// A method is timed only once if that takes over twice `rival_ms`, or twice an earlier method.
    pub fn time(
        &self,
        bench: &Bench,
        cell: &Cell,
        method: Method,
        mut rival_ms: f64,
    ) -> Result<Vec<(&'static str, f64)>> {
        let mut times = Vec::new();
        for (peer, name) in candidates(cell)? {
            let time = |repeats| self.time_entry(bench, cell, &name, method, repeats);
            let mut ms = if rival_ms.is_finite() { time(1)? } else { 0.0 };
            if ms < 2.0 * rival_ms {
                ms = time(repeats_for(cell.n))?;
            }
            rival_ms = rival_ms.min(ms);
            times.push((peer, ms));
        }
        Ok(times)
    }

    fn time_entry(
        &self,
        bench: &Bench,
        cell: &Cell,
        name: &str,
        method: Method,
        repeats: usize,
    ) -> Result<f64> {
        let (entry, gpu, [primary, alternate]) = (self.entry(name)?, &bench.gpu, &bench.theirs);
        let all_bits = 8 * (cell.bytes()[0] / cell.n) as c_int;
        let mut call = Call {
            extra: bench.extra.address(),
            stream: gpu.raw_stream() as usize,
            len: cell.n as c_int,
            segments: (bench.extra.len() / 4) as c_int - 1,
            end_bit: if cell.form == Form::Pairs45 { 45 } else { all_bits },
            ..Call::default()
        };
        // SAFETY: without scratch, the call only says how much it needs.
        check(unsafe { entry(&mut call) })?;
        let scratch = gpu.zeros::<u8>(call.scratch_bytes.max(1))?;
        call.scratch = scratch.address();

        // What a selection does not write must equal what ours does not.
        bench.restore(cell, alternate, 0)?;
        let mut status = 0;
        let ms = method.median(
            gpu,
            repeats,
            |copy| bench.restore(cell, primary, copy),
            |copy| {
                [call.keys, call.values] = [0, 1].map(|column| {
                    [primary, alternate].map(|arrays| arrays.address(cell, column, copy))
                });
                // SAFETY: the buffers are large enough, and on this stream.
                status |= unsafe { entry(&mut call) };
                Ok(())
            },
        )?;
        check(status)?;
        self.compare(bench, cell, call.result as usize).map(|()| ms)
    }

    /// Compares our result with the one in CUB's buffer number `selector`, on the device.
    fn compare(&self, bench: &Bench, cell: &Cell, selector: usize) -> Result<()> {
        type SameBytes = unsafe extern "C" fn(u64, u64, usize, *mut c_void) -> bool;
        // SAFETY: that is its type.
        let same_bytes = unsafe { self.0.get::<SameBytes>("same_bytes") }?;
        for column in usize::from(cell.form == Form::Argsort)..2 {
            let [ours, theirs] = [&bench.ours, &bench.theirs[selector]]
                .map(|arrays| arrays.address(cell, column, 0));
            // SAFETY: the buffers are large enough, and on this stream.
            let same =
                unsafe { same_bytes(ours, theirs, cell.bytes()[column], bench.gpu.raw_stream()) };
            ensure!(same, "wrong result for {cell}");
        }
        Ok(())
    }
}

fn check(status: c_int) -> Result<()> {
    ensure!(status == 0, "CUB failed with CUDA error {status}");
    Ok(())
}
