//! Other libraries' buffers, streams, contexts and captures.

use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::{Context, Result, ensure};
use cudarc::driver::{CudaContext, CudaGraph, CudaStream, result, sys};
use gpusort::internals::allocations;
use gpusort::{Error, Gpu};
use gpusort_inputs::Distribution;

use super::check::{Trial, holds, noise, sorted};
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    #[allow(unused_mut)]
    let mut all = cases!(WholeGpu: cudarc_slices, foreign_capture, buffers_in_a_foreign_capture, another_threads_global_capture, safe_captures_are_refused, current_context_is_kept;);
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

/// Captures `record` in global mode, as PyTorch does.
pub fn capture(stream: &Arc<CudaStream>, record: impl FnOnce() -> Result<()>) -> Result<CudaGraph> {
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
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
        fails!(shared.zeros::<u8>(1), Error::Capture { .. });
        fails!(shared.wait(), Error::Capture { .. });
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

/// Allocations and drops stay out of the graph, waits are refused, and the capture survives all.
fn buffers_in_a_foreign_capture(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (stream, before) = (CudaContext::new(0)?.new_stream()?, allocations(gpu));
    // SAFETY: the stream and the buffers that it uses outlive the graph, which runs on that stream.
    let raw = unsafe { gpu.on_raw_stream(stream.cu_stream().cast())? };
    let (keys, unused, mut order) = (raw.upload(&[30, 10, 20])?, raw.zeros::<u8>(1)?, None);
    raw.argsort(&keys).reserve::<u32>()?;

    let graph = capture(&stream, || {
        order = Some(raw.argsort(&keys).run::<u32>()?);
        drop(unused);
        fails!(keys.to_vec(), Error::Capture { .. });
        fails!(raw.wait(), Error::Capture { .. });
        Ok(())
    })?;
    graph.launch().and_then(|()| graph.launch())?;
    holds(&order.context("no result")?, &[1, 2, 0])?;
    drop((graph, keys, raw));
    ensure!(allocations(gpu) == before, "memory leaked");
    Ok(())
}

/// In global mode, CUDA by default fails the allocations and waits of all other threads.
fn another_threads_global_capture(rig: &Rig) -> Result<()> {
    let context = CudaContext::new(0)?;
    // SAFETY: the one slice stays on its stream. Its events would spoil the capture.
    unsafe { context.disable_event_tracking() };
    let stream = context.new_stream()?;
    let (mut theirs, before) = (stream.clone_htod(&[1u32])?, allocations(&rig.gpu));
    let work = || {
        let (gpu, input) = (rig.gpu.new_stream()?, noise::<u32>(rig.setup.max_len, 1));
        let (mut keys, mut host) = (gpu.upload(&input)?, gpu.pinned(input.len())?);
        gpu.time(|| gpu.sort(&mut keys).run())?;
        keys.queue_read(&mut host)?;
        ensure!(host.as_slice()? == sorted(&input) && gpu.is_sorted(&keys).run()?);
        gpu.capture(&mut keys, |gpu, keys| gpu.sort(keys).run())?.replay()?;
        let mut on_host = input.clone();
        gpu.sort_host(&mut on_host).run()?;
        gpu.release_scratch()?;
        holds(&keys, &on_host)
    };
    let graph = capture(&stream, || {
        stream.memset_zeros(&mut theirs)?;
        thread::scope(|scope| scope.spawn(work).join().expect("no panic"))
    })?;
    graph.launch()?;
    ensure!(stream.clone_dtoh(&theirs)? == [0]);
    ensure!(allocations(&rig.gpu) == before, "memory leaked");
    Ok(())
}

fn current_context_is_kept(rig: &Rig) -> Result<()> {
    let work = || {
        let gpu = Gpu::with_driver(rig.driver(), 0)?;
        Trial::of(100_000, Distribution::Uniform).sort::<u32, ()>(&gpu)
    };
    // With a second stream, `cudarc` tracks each slice by events, and binds its context for each.
    let stream = CudaContext::new(0)?.new_stream()?;
    let slice = Mutex::new(stream.clone_htod(&[2, 1])?);
    let work = || {
        rig.gpu.sort(&mut *slice.lock().expect("no panic")).run()?;
        rig.gpu.sum(&*slice.lock().expect("no panic")).run()?;
        work()
    };
    let last_user = rig.gpu.on_cudarc_stream(stream.context().new_stream()?)?;
    let on_a_fresh_thread = || {
        drop(last_user);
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
    thread::scope(|scope| scope.spawn(on_a_fresh_thread).join().expect("no panic"))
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
