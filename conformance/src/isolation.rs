//! Work on one stream never waits for another, and memory that is dropped goes back to the device.

use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use cudarc::driver::{CudaContext, result};
use gpusort::internals::open_without_pool;
use gpusort_inputs::Spinner;

use super::check::{holds, noise, sorted};
use super::{Case, Rig, cases, streams};

pub fn cases() -> Vec<Case> {
    cases! {
        WholeGpu: calls_do_not_wait_for_another_stream, transfers_pass_a_pending_write,
            sort_finishes_beside_a_running_kernel, small_drops_do_not_wait_at_all,
            dropped_memory_goes_back_to_the_device, device_without_memory_pools;
    }
}

/// How long the other stream stays busy, if a call waits for it.
pub const LIMIT: Duration = Duration::from_secs(2);

const MIB: usize = 1 << 20;

/// Checks that `call` returns while the spinner is still running. An earlier call loads its kernels,
/// as the driver waits for the device when it loads one.
fn returns_beside<T>(
    spinner: &Spinner,
    what: &str,
    prepare: impl Fn() -> gpusort::Result<T>,
    call: impl Fn(T) -> Result<()>,
) -> Result<()> {
    call(prepare()?)?;
    let prepared = prepare()?;
    spinner.start(LIMIT)?;
    call(prepared)?;
    ensure!(spinner.is_running(), "{what} waited for another stream");
    Ok(spinner.stop()?)
}

fn calls_do_not_wait_for_another_stream(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (spinner, input) = (&Spinner::new(gpu)?, noise::<u32>(1000, 1));
    fn dropped<T>(value: T) -> Result<()> {
        drop(value);
        Ok(())
    }
    let with_scratch = || {
        let stream = gpu.new_stream()?;
        stream.sort(&mut stream.zeros::<u32>(MIB)?).reserve().map(|()| stream)
    };
    let replayed_graph = || {
        let mut graph = gpu.capture(gpu.upload(&input)?, |gpu, keys| gpu.sort(keys).run())?;
        graph.replay().map(|()| graph)
    };
    let outcomes = [
        returns_beside(spinner, "a small drop", || gpu.zeros::<u8>(100), dropped),
        returns_beside(spinner, "a large drop", || gpu.zeros::<u8>(256 * MIB), dropped),
        returns_beside(spinner, "a stream's drop", with_scratch, dropped),
        returns_beside(spinner, "a graph's drop", replayed_graph, dropped),
        returns_beside(spinner, "a release", with_scratch, |gpu| Ok(gpu.release_scratch()?)),
        returns_beside(spinner, "growing scratch", with_scratch, |gpu| {
            gpu.sort(&mut gpu.zeros::<u32>(32 * MIB)?).reserve()?;
            Ok(gpu.wait()?)
        }),
        returns_beside(spinner, "a new stream", || Ok(()), |()| Ok(gpu.new_stream()?.wait()?)),
        returns_beside(
            spinner,
            "a call that returns a number",
            || gpu.upload(&[1u32, 2, 2]),
            |keys| {
                ensure!(gpu.sum(&keys).run()? == 5 && gpu.count(&keys, 2).run()? == 2);
                ensure!(gpu.is_sorted(&keys).run()?);
                Ok(())
            },
        ),
        returns_beside(
            spinner,
            "a small sort",
            || gpu.upload(&input),
            |mut keys| {
                gpu.sort(&mut keys).run()?;
                holds(&keys, &sorted(&input))
            },
        ),
    ];
    let failures: Vec<_> = outcomes.into_iter().filter_map(Result::err).collect();
    ensure!(failures.is_empty(), "{failures:?}");
    Ok(())
}

/// The other stream's transfer is waiting behind its kernel, and must not hold up ours.
fn transfers_pass_a_pending_write(Rig { gpu, .. }: &Rig) -> Result<()> {
    let spinner = Spinner::new(gpu)?;
    for bytes in [100, MIB, 64 * MIB] {
        for is_write in [true, false] {
            let input = noise::<u8>(bytes, 1);
            let mut theirs = spinner.gpu.upload(&input)?;
            spinner.start(LIMIT)?;
            thread::scope(|scope| {
                let pending = scope.spawn(|| match is_write {
                    true => theirs.write(&input),
                    false => theirs.to_vec().map(drop),
                });
                thread::sleep(Duration::from_millis(30));
                holds(&gpu.upload(&input)?, &input)?;
                let passed = spinner.is_running();
                spinner.stop()?;
                ensure!(passed, "{bytes} bytes waited for another stream (write: {is_write})");
                Ok(pending.join().expect("no panic")?)
            })?;
        }
    }
    Ok(())
}

/// The other kernel waits for the sort, as one of NCCL's might. It leaves a multiprocessor partly
/// occupied, so the sort must not need all of them.
fn sort_finishes_beside_a_running_kernel(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (spinner, input) = (Spinner::new(gpu)?, noise::<u32>(1 << 22, 1));
    let expected = sorted(&input);
    returns_beside(
        &spinner,
        "a sort",
        || gpu.upload(&input),
        |mut keys| {
            gpu.sort(&mut keys).run()?;
            holds(&keys, &expected)
        },
    )
}

/// The memory is freed in stream order, so a stream that reuses it cannot overtake its last use.
fn small_drops_do_not_wait_at_all(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (spinner, input) = (Spinner::new(gpu)?, noise::<u32>(1000, 1));
    let mut keys = spinner.gpu.upload(&input)?;
    spinner.gpu.sort(&mut keys).reserve()?;
    spinner.start(LIMIT)?;
    spinner.gpu.sort(&mut keys).run()?;
    drop(keys);
    let other = gpu.upload(&input)?;
    ensure!(spinner.is_running(), "the drop or the upload waited");
    spinner.stop()?;
    holds(&other, &input)
}

fn dropped_memory_goes_back_to_the_device(Rig { gpu, .. }: &Rig) -> Result<()> {
    let context = CudaContext::new(0)?;
    let free = || context.bind_to_thread().and_then(|()| Ok(result::mem_get_info()?.0));
    gpu.sort(&mut gpu.zeros::<u32>(128 * MIB)?).reserve()?;
    gpu.release_scratch()?;
    let before = free()?;
    let holds_at_most = |mib: usize, after: &str| {
        let held = before.saturating_sub(free()?) / MIB;
        ensure!(held <= mib, "{held} MiB are held after {after}");
        Ok(())
    };
    // The pool caches 64 MiB, and is made of pieces of up to 32.
    drop(gpu.zeros::<u8>(1024 * MIB)?);
    holds_at_most(96, "a large drop")?;
    let many = || (0..32).map(|_| gpu.zeros::<u8>(30 * MIB)).collect::<Result<Vec<_>, _>>();
    drop(many()?);
    gpu.wait()?;
    holds_at_most(96, "small drops and a wait")?;
    gpu.sort(&mut gpu.zeros::<u32>(128 * MIB)?).reserve()?;
    gpu.release_scratch()?;
    holds_at_most(8, "a release")?;

    // What the pool still holds does not count against an allocation of nearly all memory.
    drop(many()?);
    gpu.zeros::<u8>(before - 256 * MIB)?;
    holds_at_most(96, "the largest drop")
}

fn device_without_memory_pools(rig: &Rig) -> Result<()> {
    let rig = Rig { gpu: open_without_pool(rig.driver(), 0)?, setup: rig.setup };
    streams::drop_in_flight(&rig).and(streams::graph_keeps_its_memory(&rig))
}
