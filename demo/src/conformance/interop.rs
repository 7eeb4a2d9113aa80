//! Other libraries' buffers, streams, contexts and captures.

use std::sync::Arc;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, result, sys};
use gpusort::{Error, Gpu};

use super::check::{Trial, holds, noise, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};
use crate::Distribution;

pub fn cases() -> Vec<Case> {
    #[allow(unused_mut)]
    let mut all = cases!(Gpu: cudarc_slices, foreign_capture, current_context_is_kept;);
    #[cfg(feature = "cust")]
    all.extend(cases!(Gpu: cust_buffers;));
    all
}

#[cfg(feature = "cust")]
fn cust_buffers(Rig { gpu, setup }: &Rig) -> Result<()> {
    use cust::prelude::*;

    let _context = cust::quick_init()?;
    let (stream, input) =
        (Stream::new(StreamFlags::DEFAULT, None)?, noise::<u32>(setup.max_len, 1));
    for gpu in [gpu.clone(), gpu.on_cust_stream(stream.into())?] {
        let mut keys = DeviceBuffer::from_slice(&input)?;
        gpu.sort(&mut keys).run()?;
        ensure!(keys.as_host_vec()? == sorted(&input));
    }
    Ok(())
}

fn cudarc_slices(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (stream, input) = (CudaContext::new(0)?.new_stream()?, noise::<u32>(setup.max_len, 1));
    for gpu in [gpu.clone(), gpu.on_cudarc_stream(stream.clone())?] {
        let mut keys = stream.clone_htod(&input)?;
        gpu.sort(&mut keys.slice_mut(1..)).run()?;
        ensure!(stream.clone_dtoh(&keys)?[1..] == sorted(&input[1..]));
        gpu.sort(&mut keys).run()?;
        ensure!(stream.clone_dtoh(&keys)? == sorted(&input));

        fails!(Gpu::emulated().sort(&mut keys).run(), Error::WrongDevice { .. });
        fails!(gpu.capture(&mut keys, |gpu, keys| gpu.sort(keys).run()), Error::Capture { .. });
    }
    Ok(())
}

/// A reserved sort neither waits nor allocates, or this capture would fail.
fn foreign_capture(Rig { gpu, setup }: &Rig) -> Result<()> {
    let stream = CudaContext::new(0)?.new_stream()?;
    // SAFETY: the stream and the buffers outlive the graph, which is launched on that stream.
    let raw = unsafe { gpu.on_raw_stream(stream.cu_stream().cast())? };
    let (shared, input) = (gpu.on_cudarc_stream(stream.clone())?, noise::<u32>(setup.max_len, 1));
    let (mut keys, mut wide) = (raw.upload(&input)?, raw.zeros::<u64>(input.len())?);
    let mut shared_keys = shared.upload(&[2, 1])?;
    raw.sort(&mut keys).reserve()?;

    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    raw.sort(&mut keys).run()?;
    fails!(raw.sort(&mut wide).run(), Error::ScratchTooSmall { .. });
    fails!(shared.sort(&mut shared_keys).run(), Error::Capture { .. });
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags)?.expect("a graph");

    raw.sort(&mut wide).run()?;
    raw.release_scratch()?;
    holds(&keys, &input)?;
    graph.launch()?;
    holds(&keys, &sorted(&input))
}

fn current_context_is_kept(rig: &Rig) -> Result<()> {
    let work = || {
        let gpu = Gpu::with_driver(rig.driver(), 0)?;
        Trial::of(100_000, Distribution::Uniform).sort::<u32, ()>(&gpu)
    };
    let on_a_fresh_thread = || {
        work()?;
        ensure!(result::ctx::get_current()?.is_none());
        let theirs = second_context()?;
        theirs.bind_to_thread()?;
        work()?;
        ensure!(result::ctx::get_current()? == Some(theirs.cu_ctx()));
        fails!(rig.gpu.on_cudarc_stream(theirs.new_stream()?), Error::WrongDevice { .. });
        Ok(())
    };
    std::thread::scope(|scope| scope.spawn(on_a_fresh_thread).join().expect("no panic"))
}

/// A context that is not the primary one. `cudarc` can make one only under some CUDA versions.
fn second_context() -> Result<Arc<CudaContext>> {
    type Create = unsafe extern "C" fn(&mut sys::CUcontext, u32, sys::CUdevice) -> sys::CUresult;
    let (device, mut context) = (result::device::get(0)?, std::ptr::null_mut());
    // SAFETY: every driver has this call, with this type, and `cudarc` takes over what it makes.
    unsafe {
        let driver =
            libloading::Library::new(if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" })?;
        driver.get::<Create>("cuCtxCreate_v2")?(&mut context, 0, device).result()?;
        Ok(CudaContext::from_raw_context(0, device, context)?)
    }
}
