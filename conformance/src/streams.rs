//! Streams, events, threads, processes and graphs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use gpusort::{Error, Gpu};
use gpusort_inputs::Distribution;

use super::check::{Trial, holds, noise, sorted};
use super::errors::fails;
use super::results::ALGORITHMS;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: pipeline_across_streams, eight_threads, drop_in_flight, graph_replays_on_new_data,
            graph_keeps_its_memory, graph_refusals, panic_ends_a_capture;
        Gpu: eight_processes;
    }
}

/// Uploads, sorts and downloads on three streams, and waits only at the end.
fn pipeline_across_streams(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (up, down, input) = (gpu.new_stream()?, gpu.new_stream()?, noise::<u32>(setup.max_len, 1));
    let (mut host, mut keys) = (gpu.pinned(input.len())?, up.zeros(input.len())?);
    host.as_mut_slice()?.copy_from_slice(&input);

    let start = up.record()?;
    keys.queue_write(&mut host)?;
    let uploaded = up.record()?;
    keys.hand_to(gpu)?;
    gpu.sort(&mut keys).run()?;
    let ordered = gpu.record()?;
    keys.hand_to(&down)?;
    keys.queue_read(&mut host)?;
    up.wait_for(&down.record()?)?;
    let downloaded = up.record()?;

    ensure!(host.as_slice()? == sorted(&input));
    for (earlier, later) in [(&start, &uploaded), (&uploaded, &ordered), (&ordered, &downloaded)] {
        ensure!(later.since(earlier)? > Duration::ZERO && earlier.since(later)? == Duration::ZERO);
    }
    Ok(())
}

/// First each on a stream of its own, then all on one.
pub fn eight_threads(Rig { gpu, setup }: &Rig) -> Result<()> {
    let work = |gpu: Gpu, thread: usize| {
        ALGORITHMS.into_iter().try_for_each(|algorithm| {
            let len = setup.max_len / (4 + 3 * thread);
            Trial { algorithm, ..Trial::of(len, Distribution::Zipf) }.sort::<u32, u32>(&gpu)
        })
    };
    for stream in [Gpu::new_stream, |gpu: &Gpu| Ok(gpu.clone())] {
        thread::scope(|scope| {
            let threads: Vec<_> =
                (0..8).map(|thread| scope.spawn(move || work(stream(gpu)?, thread))).collect();
            threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
        })?;
    }
    Ok(())
}

/// Blocks that wait for each other must not starve when processes share the GPU.
fn eight_processes(Rig { setup, .. }: &Rig) -> Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["--exact", &format!("{}::eight_threads", setup.name)]).stdout(Stdio::piped());
    for child in (0..8).map(|_| command.spawn()).collect::<Result<Vec<_>, _>>()? {
        let report = String::from_utf8(child.wait_with_output()?.stdout)?;
        ensure!(report.contains("ok. 1 passed"), "{report}");
    }
    Ok(())
}

/// Each of the things that a sort uses is dropped right behind it.
pub fn drop_in_flight(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (stream, input) = (gpu.new_stream()?, noise::<u64>(setup.max_len, 1));
    let (mut keys, mut values) = (stream.upload(&input)?, stream.zeros::<u64>(input.len())?);
    stream.sort(&mut keys).values(&mut values).run()?;
    keys.queue_read(&mut stream.pinned(input.len())?)?;
    let event = stream.record()?;
    drop((stream, values, event));
    holds(&keys, &sorted(&input))?;

    // The old stream and its scratch go with the handover, and the graph right after its replay.
    let stream = gpu.new_stream()?;
    let mut keys = stream.upload(&input)?;
    stream.sort(&mut keys).descending().run()?;
    drop(stream);
    keys.hand_to(gpu)?;
    gpu.capture(&mut keys, |gpu, keys| gpu.sort(keys).run())?.replay()?;
    let reused = gpu.new_stream()?.upload(&input)?;
    holds(&keys, &sorted(&input)).and(holds(&reused, &input))
}

fn graph_replays_on_new_data(Rig { gpu, setup }: &Rig) -> Result<()> {
    for (algorithm, bound) in ALGORITHMS
        .into_iter()
        .flat_map(|algorithm| [1, 5].map(|part| (algorithm, setup.max_len / part)))
    {
        let (mut keys, mut len) = (gpu.upload(&noise::<u32>(bound, 0))?, gpu.upload(&[u32::MAX])?);
        let mut graph = gpu.capture((&mut keys, &mut len), |gpu, (keys, len)| {
            gpu.sort(keys).len_from(len).algorithm(algorithm).run()
        })?;
        holds(graph.buffers().0, &noise(bound, 0))?;
        for (distribution, len) in [
            (Distribution::Sorted, bound),
            (Distribution::Zipf, bound / 2),
            (Distribution::Normal, 0),
        ] {
            let mut data = distribution.generate(bound, 1);
            graph.buffers().0.write(&data)?;
            graph.buffers().1.write(&[len as u32])?;
            graph.replay()?;
            data[..len].sort_unstable();
            holds(graph.buffers().0, &data)?;
        }
    }
    Ok(())
}

/// Neither a larger sort, nor a release, nor the end of a temporary frees what a graph uses.
pub fn graph_keeps_its_memory(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input = noise::<u32>(setup.max_len / 8, 1);
    let buffers = (gpu.upload(&input)?, gpu.zeros::<u32>(input.len())?);
    let mut graph = gpu.capture(buffers, |gpu, (keys, result)| {
        gpu.sort(result).run()?;
        let order = gpu.argsort(keys).run::<u32>()?;
        gpu.gather(keys, &order).run_into(result)
    })?;
    Trial::of(setup.max_len, Distribution::Uniform).sort::<u64, ()>(gpu)?;
    gpu.release_scratch()?;
    graph.replay()?;
    holds(&graph.into_buffers().1, &sorted(&input))
}

fn graph_refusals(Rig { gpu, .. }: &Rig) -> Result<()> {
    fails!(gpu.capture((), |gpu, ()| gpu.wait()), Error::Capture { .. });
    fails!(gpu.capture((), |gpu, ()| gpu.record().map(drop)), Error::Capture { .. });
    fails!(
        gpu.capture((), |gpu, ()| gpu.capture((), |_, ()| Ok(())).map(drop)),
        Error::Capture { .. }
    );

    let (other, mut escaped) = (gpu.new_stream()?, None);
    let mut graph = gpu.capture(gpu.upload(&[2, 1])?, |gpu, keys| {
        escaped = Some(gpu.clone());
        gpu.sort(keys).run()
    })?;
    fails!(graph.buffers().hand_to(&other), Error::Capture { .. });
    // After the capture, a clone of its `Gpu` is the ordinary stream.
    let mut keys = graph.into_buffers();
    escaped.expect("it was captured").sort(&mut keys).run()?;
    keys.hand_to(&other)?;
    holds(&keys, &[1, 2])
}

fn panic_ends_a_capture(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, mut escaped) = (gpu.upload(&[2, 1])?, None);
    let record = |gpu: &Gpu, (): &mut ()| {
        escaped = Some(gpu.clone());
        std::panic::resume_unwind(Box::new(()))
    };
    ensure!(catch_unwind(AssertUnwindSafe(|| gpu.capture((), record))).is_err());
    escaped.expect("it was captured").sort(&mut keys).run()?;
    holds(&keys, &[1, 2])
}
