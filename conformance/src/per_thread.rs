//! The per-thread default stream, whose handle names another stream on each thread.

use std::sync::Arc;
use std::thread;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, CudaStream};
use gpusort::{Error, Gpu};
use gpusort_inputs::Spinner;

use super::check::{holds, noise, sorted};
use super::errors::fails;
use super::interop::capture;
use super::isolation::LIMIT;
use super::{Case, Rig, cases, streams};

pub fn cases() -> Vec<Case> {
    cases! {
        WholeGpu: per_thread_slices, per_thread_work_stays_in_order, per_thread_stream_is_shared,
            per_thread_captures;
    }
}

/// The stream, as candle sets it up.
fn per_thread_stream() -> Result<Arc<CudaStream>> {
    Ok(CudaContext::new(0)?.per_thread_stream())
}

fn raw(gpu: &Gpu, stream: &CudaStream) -> gpusort::Result<Gpu> {
    // SAFETY: the stream always exists, and each case keeps what its graphs use alive.
    unsafe { gpu.on_raw_stream(stream.cu_stream().cast()) }
}

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().expect("no panic"))
}

fn per_thread_slices(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (stream, input) = (per_thread_stream()?, noise::<u32>(setup.max_len, 1));
    for gpu in [gpu.clone(), gpu.on_cudarc_stream(stream.clone())?, raw(gpu, &stream)?] {
        let work = || {
            let mut keys = stream.clone_htod(&input)?;
            gpu.sort(&mut keys).run()?;
            ensure!(stream.clone_dtoh(&keys)? == sorted(&input));
            Ok(())
        };
        work().and_then(|()| on_another_thread(work))?;
    }
    Ok(())
}

/// A sort is held up on one thread's stream. Another thread's read must still come after it.
fn per_thread_work_stays_in_order(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (spinner, gpu) = (Spinner::new(gpu)?, gpu.on_cudarc_stream(per_thread_stream()?)?);
    // The driver copies the short input, and our threads stage the long one.
    for len in [1000, setup.max_len] {
        let input = noise::<u32>(len, 1);
        let mut keys = gpu.upload(&input)?;
        gpu.sort(&mut keys).reserve()?;
        spinner.start_on(&gpu, LIMIT / 20)?;
        gpu.sort(&mut keys).run()?;
        on_another_thread(|| holds(&keys, &sorted(&input)))?;

        // The thread that queued the work has ended before it is read.
        keys.write(&input)?;
        on_another_thread(|| {
            spinner.start_on(&gpu, LIMIT / 20)?;
            gpu.sort(&mut keys).run()
        })?;
        holds(&keys, &sorted(&input))?;
    }
    Ok(())
}

fn per_thread_stream_is_shared(Rig { gpu, setup }: &Rig) -> Result<()> {
    let rig = Rig { gpu: gpu.on_cudarc_stream(per_thread_stream()?)?, setup: *setup };
    let mut keys = noise::<u32>(setup.max_len, 1);
    let expected = sorted(&keys);
    rig.gpu.sort_host(&mut keys).run()?;
    ensure!(keys == expected);
    streams::eight_threads(&rig).and(streams::graph_keeps_its_memory(&rig))
}

fn per_thread_captures(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (stream, input) = (per_thread_stream()?, noise::<u32>(setup.max_len, 1));
    let (shared, raw) = (gpu.on_cudarc_stream(stream.clone())?, raw(gpu, &stream)?);
    let (mut theirs, mut ours) = (stream.clone_htod(&input)?, raw.upload(&input)?);
    raw.sort(&mut ours).reserve()?;
    // The last work before the capture comes from another thread.
    on_another_thread(|| raw.sort(&mut ours).descending().run())?;

    let graph = capture(&stream, || {
        fails!(shared.sort(&mut theirs).run(), Error::Capture { .. });
        raw.sort(&mut theirs).run()?;
        Ok(raw.sort(&mut ours).run()?)
    })?;
    ensure!(stream.clone_dtoh(&theirs)? == input);
    graph.launch()?;
    ensure!(stream.clone_dtoh(&theirs)? == sorted(&input));
    on_another_thread(|| holds(&ours, &sorted(&input)))
}
