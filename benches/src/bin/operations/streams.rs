//! Transfers, sorts of host memory, and the calls that manage streams, events and graphs.

use anyhow::{Result, ensure};

use crate::timer::Traffic::{Bus, Device};
use crate::timer::{Input, Timer, check};

const IDLE: &str = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry idle() { ret; }";

pub fn time(timer: &Timer, input: &Input) -> Result<()> {
    transfers(timer, &input.random)?;
    host_sorts(timer, input)?;
    steering(timer, input)
}

fn transfers(timer: &Timer, random: &[u32]) -> Result<()> {
    let (&Timer { gpu, n, .. }, bus) = (timer, Bus(4 * timer.n));
    let mut keys = timer.call(("upload", bus), || gpu.upload(random))?;
    let mut copy = timer.call(("to_vec", bus), || keys.to_vec())?;
    timer.call(("write", bus), || keys.write(&copy))?;
    copy.fill(0);
    timer.call(("read", bus), || keys.read(&mut copy))?;
    let (mut pinned, mut other) =
        (timer.call(("pinned", Device(0)), || gpu.pinned(n))?, gpu.zeros(n)?);
    timer.call(("queue_read", bus), || keys.queue_read(&mut pinned))?;
    timer.call(("queue_write", bus), || other.queue_write(&mut pinned))?;
    ensure!(copy == random, "wrong result for a transfer");
    check("a queued transfer", &other, random)
}

fn host_sorts(timer: &Timer, Input { random, sorted, order }: &Input) -> Result<()> {
    let (&Timer { gpu, n, .. }, indices) = (timer, Vec::from_iter(0..timer.n as u32));
    let mut pairs = (random.clone(), indices.clone());
    let reset = |(keys, values): &mut (Vec<u32>, Vec<u32>)| {
        keys.copy_from_slice(random);
        values.copy_from_slice(&indices);
        Ok(())
    };
    timer.time(("sort_host_pairs", Bus(16 * n)), &mut pairs, reset, |(keys, values)| {
        gpu.sort_host(keys).values(values).run()
    })?;
    let found =
        timer.call(("argsort_host", Bus(8 * n)), || gpu.argsort_host(random).run::<u32>())?;
    ensure!((&pairs.0, &pairs.1, &found) == (sorted, order, order), "wrong result on the host");
    Ok(())
}

fn steering(timer: &Timer, Input { random, order, .. }: &Input) -> Result<()> {
    let (&Timer { gpu, n, .. }, idle) = (timer, timer.gpu.module(IDLE)?.kernel("idle")?);
    // SAFETY: it takes nothing, and does nothing.
    timer.call(("launch_idle", Device(0)), || unsafe { gpu.launch(&idle, [1], [32]).run() })?;
    let other = timer.call(("new_stream", Device(0)), || gpu.new_stream())?;
    let mut keys = gpu.upload(random)?;
    timer.call(("hand_to_and_back", Device(0)), || keys.hand_to(&other).and(keys.hand_to(gpu)))?;
    timer.call(("record", Device(0)), || gpu.record())?;

    let capture = || gpu.capture(gpu.zeros(n)?, |gpu, out| gpu.argsort(&keys).run_into(out));
    let mut graph = timer.call(("argsort_capture", Device(0)), capture)?;
    timer.call(("argsort_replay", Device(8 * n)), || graph.replay())?;
    check("argsort_replay", graph.buffers(), order)
}
