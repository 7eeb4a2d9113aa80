//! Other libraries' buffers, streams, contexts and captures.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaGraph, CudaStream, result, sys};
use gpusort::{Error, Gpu};
use gpusort_inputs::Distribution;

use super::check::{Trial, holds, noise, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    #[allow(unused_mut)]
    let mut all = cases!(WholeGpu: cudarc_slices, foreign_capture, safe_captures_are_refused, current_context_is_kept;);
    #[cfg(feature = "cust")]
    all.extend(cases!(WholeGpu: cust_buffers;));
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
        gpu.sort(&mut keys).descending().run()?;
        drop(keys);
        gpu.wait()?;
    }
    let other = second_context()?;
    other.bind_to_thread()?;
    fails!(gpu.sort(&mut DeviceBuffer::from_slice(&[2, 1])?).run(), Error::WrongDevice { .. });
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
        gpu.sort(&mut keys).descending().run()?;
        drop(keys);
        ensure!(stream.clone_dtoh(&stream.clone_htod(&input)?)? == input);
    }
    Ok(())
}

fn capture(stream: &Arc<CudaStream>, record: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let recorded = record();
    let flags = sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
    let graph = stream.end_capture(flags);
    recorded?;
    graph?.context("no graph")
}

/// Such a graph could be launched after our memory is freed, so none of our work may get into it.
fn safe_captures_are_refused(Rig { gpu, .. }: &Rig) -> Result<()> {
    let context = CudaContext::new(0)?;
    // SAFETY: the one slice stays on its stream. Its events would spoil the capture.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream()?;
    let (shared, mut theirs) = (gpu.on_cudarc_stream(stream.clone())?, stream.clone_htod(&[2, 1])?);
    let (mut keys, mut host) = (shared.upload(&[2, 1])?, shared.pinned(2)?);
    let graph = capture(&stream, || {
        fails!(shared.sort(&mut keys).run(), Error::Capture { .. });
        fails!(keys.queue_read(&mut host), Error::Capture { .. });
        fails!(keys.hand_to(gpu), Error::Capture { .. });
        fails!(shared.record(), Error::Capture { .. });
        fails!(gpu.sort(&mut theirs).run(), Error::Capture { .. });
        Ok(())
    })?;
    graph.launch()?;
    ensure!(stream.clone_dtoh(&theirs)? == [2, 1] && host.as_slice()? == [0, 0]);
    holds(&keys, &[2, 1])
}

/// A reserved sort neither waits nor allocates, or this capture would fail.
fn foreign_capture(Rig { gpu, setup }: &Rig) -> Result<()> {
    let stream = CudaContext::new(0)?.new_stream()?;
    // SAFETY: the stream and the buffers outlive the graph, which is launched on that stream.
    let raw = unsafe { gpu.on_raw_stream(stream.cu_stream().cast())? };
    let input = noise::<u32>(setup.max_len, 1);
    let (mut keys, mut wide) = (raw.upload(&input)?, raw.zeros::<u64>(input.len())?);
    raw.sort(&mut keys).reserve()?;

    let graph = capture(&stream, || {
        raw.sort(&mut keys).run()?;
        fails!(raw.sort(&mut wide).run(), Error::ScratchTooSmall { .. });
        Ok(())
    })?;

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
        for stream in [theirs.new_stream()?, theirs.default_stream()] {
            fails!(rig.gpu.sort(&mut stream.clone_htod(&[2, 1])?).run(), Error::WrongDevice { .. });
            fails!(rig.gpu.on_cudarc_stream(stream), Error::WrongDevice { .. });
        }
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
