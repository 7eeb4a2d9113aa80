//! Which of the clones of a `Gpu` gets an error that the device found.

use std::thread;

use anyhow::{Result, ensure};
use gpusort::{Buffer, Error, Gpu};

use super::check::holds;
use super::errors::fails;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: errors_reach_the_clone_that_raised_them, errors_of_a_dropped_clone_are_not_lost,
            errors_of_a_graph_reach_its_maker, clones_on_threads_get_their_own_errors;
    }
}

/// Queues a gather from two elements, which raises an error if `index` is above 1.
fn gather(gpu: &Gpu, index: u32) -> gpusort::Result<Buffer<u8>> {
    gpu.gather(&gpu.upload(b"ab")?, &gpu.upload(&[index])?).run()
}

fn errors_reach_the_clone_that_raised_them(Rig { gpu, .. }: &Rig) -> Result<()> {
    let other = gpu.clone();
    let mut host = gpu.pinned(1)?;
    type Wait<'a> = &'a mut dyn FnMut(&Buffer<u8>) -> gpusort::Result<()>;
    let waits: [Wait; 5] = [
        &mut |_| gpu.wait(),
        &mut |_| gpu.record()?.wait(),
        &mut |result| gpu.count(result, 0).run().map(drop),
        &mut |result| result.to_vec().map(drop),
        &mut |result| result.queue_read(&mut host).and_then(|()| host.as_slice().map(drop)),
    ];
    for wait in waits {
        let result = gather(gpu, 2)?;
        other.wait()?;
        other.record()?.wait()?;
        holds(&gather(&other, 1)?, b"b")?;
        ensure!(other.sum(&other.upload(&[1, 2])?).run()? == 3);
        fails!(wait(&result), Error::IndexOutOfRange);
        gpu.wait()?;
    }

    // A read returns the errors of the buffer's last writer, and not those of its maker.
    let (mut result, source, index) = (other.zeros(1)?, gpu.upload(b"ab")?, gpu.upload(&[2u32])?);
    gpu.gather(&source, &index).run_into(&mut result)?;
    fails!(result.to_vec(), Error::IndexOutOfRange);
    Ok(())
}

fn errors_of_a_dropped_clone_are_not_lost(Rig { gpu, .. }: &Rig) -> Result<()> {
    drop(gather(&gpu.clone(), 2)?);
    fails!(gpu.wait(), Error::IndexOutOfRange);
    gpu.wait()?;

    // Another clone's wait does not make the spoiled result look right.
    let result = gather(&gpu.clone(), 2)?;
    fails!(gpu.wait(), Error::IndexOutOfRange);
    gpu.wait()?;
    fails!(result.to_vec(), Error::IndexOutOfRange);
    drop(result);

    // More clones than one page of statuses holds, all alive at once.
    let clones = vec![gpu.clone(); 300];
    clones.iter().try_for_each(Gpu::wait)?;
    gather(&clones[299], 2)?;
    clones[..299].iter().try_for_each(Gpu::wait)?;
    fails!(clones[299].wait(), Error::IndexOutOfRange);
    Ok(())
}

fn errors_of_a_graph_reach_its_maker(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (other, source, index) = (gpu.clone(), gpu.upload(b"ab")?, gpu.upload(&[2u32])?);
    let mut graph =
        gpu.capture(gpu.zeros(1)?, |gpu, result| gpu.gather(&source, &index).run_into(result))?;
    graph.replay()?;
    other.wait()?;
    fails!(gpu.wait(), Error::IndexOutOfRange);
    graph.replay()?;
    fails!(graph.buffers().to_vec(), Error::IndexOutOfRange);
    Ok(gpu.wait()?)
}

fn clones_on_threads_get_their_own_errors(Rig { gpu, .. }: &Rig) -> Result<()> {
    let work = |gpu: Gpu, is_bad: bool| {
        for _ in 0..20 {
            let read = gather(&gpu, if is_bad { 2 } else { 0 })?.to_vec();
            ensure!(read == if is_bad { Err(Error::IndexOutOfRange) } else { Ok(vec![b'a']) });
        }
        Ok(())
    };
    thread::scope(|scope| {
        let threads = [0, 1, 2, 3].map(|i| scope.spawn(move || work(gpu.clone(), i % 2 == 0)));
        threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })
}
