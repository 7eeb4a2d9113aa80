//! Slices in host memory: transfers, sorts in one batch and in chunks, and failures on the way.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::{Context, Result, bail, ensure};
use cudarc::driver::CudaContext;
use cudarc::driver::result::{free_sync, malloc_sync};
use gpusort::internals::tuning::single::MERGE;
use gpusort::internals::{emulated_memory, fail_commands, is_loaded, open_without_pool};
use gpusort::{Algorithm, Error, FloatOrder, Gpu};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::RngExt;
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;

use super::bit_range::BitRange;
use super::check::{Parts, Trial, holds, noise, same, sorted};
use super::errors::fails;
use super::results::{draw, rng_for};
use super::spans::draw_parts;
use super::{Case, Needs, Rig, cases};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Backend: transfers, ten_times_the_limit, limit_too_small, bad_host_arguments, progress_and_its_panic,
            segments_fill_part_of_the_workspace, many_tiny_segments;
        Emulator: few_runs_are_merged, short_slices_stay_on_the_cpu, more_than_the_device_holds, chunks_follow_free_memory, each_step_fails, device_lost;
        Gpu: default_device, chunks_cross_on_many_threads;
        WholeGpu: every_fill_level;
    };
    all.extend(for_each_key!(K in i8, u16, u32, f32, u64, i128 => {
        Case { name: format!("random_host_{}", K::NAME), needs: Needs::Backend, run: random::<K> }
    }));
    all
}

/// Draws a sort, and a limit from the least that it can have up to none.
pub fn draw_host<K: BitRange>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let mut trial = draw::<K>(rig, rng).0;
    trial.len += trial.len * usize::from(rig.setup.driver.is_none()) * 2;
    if rng.random_bool(0.4) {
        draw_parts(&mut trial, rng);
    }
    let forms = [Trial::on_host::<K, ()>, Trial::on_host::<K, u32>, Trial::on_host::<K, [u8; 11]>];
    let form = forms.choose(rng).unwrap();
    let limit = trial.len * [0, 4, 16, 1000].choose(rng).unwrap();
    from_limit(limit, |limit| form(&trial, &rig.gpu, limit))
}

/// Runs host sorts under `limit`, or under the least limit above it that they accept.
pub fn from_limit(mut limit: usize, sorts: impl Fn(usize) -> Result<()>) -> Result<()> {
    loop {
        let outcome = sorts(limit);
        match outcome.as_ref().err().and_then(|error| error.downcast_ref()) {
            Some(&Error::LimitTooSmall { minimum, .. }) if minimum > limit => limit = minimum,
            _ => return outcome,
        }
    }
}

fn random<K: BitRange>(rig: &Rig) -> Result<()> {
    let rng = &mut rng_for::<K>();
    (0..rig.setup.draws / 2).try_for_each(|_| draw_host::<K>(rig, rng))
}

fn few_runs_are_merged(Rig { gpu, .. }: &Rig) -> Result<()> {
    let trial = Trial { descending: true, ..Trial::of(40_000, Distribution::Zipf) };
    Trial { bits: Some(3..30), ..trial.clone() }.on_host::<u32, u16>(gpu, 300_000)?;
    ensure!(is_loaded(gpu, MERGE.of(4)), "the runs were sorted again");
    Trial { float_order: FloatOrder::Numeric, tie_percent: 30, ..trial }
        .on_host::<f64, ()>(gpu, 700_000)?;
    ensure!(is_loaded(gpu, MERGE.of(8)), "the runs of floats were sorted again");
    Ok(())
}

/// Staged and not, from ordinary and from pinned memory, by more threads than there are lanes.
fn transfers(Rig { gpu, setup }: &Rig) -> Result<()> {
    let check = |gpu: Gpu, len: usize| {
        let (input, mut pinned) = (noise::<u8>(len + 1, 1), gpu.pinned::<u8>(len + 1)?);
        let mut buffer = gpu.upload(&input[1..])?;
        holds(&buffer, &input[1..])?;
        buffer.read(&mut pinned.as_mut_slice()?[..len])?;
        buffer.write(&pinned.as_slice()?[1..])?;
        holds(&buffer, &[&input[1..], &[0]].concat()[1..])
    };
    std::thread::scope(|scope| {
        let lengths = (0..16).map(|log| (setup.max_len * 20 + 1) >> (log / 2 * 3));
        let threads: Vec<_> =
            lengths.map(|len| scope.spawn(move || check(gpu.new_stream()?, len))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no panic"))
    })
}

fn ten_times_the_limit(Rig { gpu, setup }: &Rig) -> Result<()> {
    let len = setup.max_len.max(220_000);
    for distribution in [Distribution::Distinct256, Distribution::Reversed]
        .into_iter()
        .take(setup.draws as usize / 20)
    {
        Trial::of(len, distribution).on_host::<u64, u64>(gpu, len * 16 / 10)?;
    }
    // One key fills many chunks, and one segment is longer than all others together.
    let parts = Parts::Segments(vec![3, 3, 40, 19_000, 19_001, 19_990]);
    Trial { parts, bits: Some(9..10), ..Trial::of(20_000, Distribution::And3) }
        .on_host::<u32, u32>(gpu, 150_000)
}

/// Only on a GPU can the upload of a chunk race with the download or the sort of the one before it.
fn chunks_cross_on_many_threads(Rig { gpu, .. }: &Rig) -> Result<()> {
    Trial::of(20_000_003, Distribution::Zipf).on_host::<u32, u64>(gpu, 160 << 20)
}

/// A batch is shorter than its arrays, and the sort must not read the part that was never uploaded.
fn segments_fill_part_of_the_workspace(Rig { gpu, .. }: &Rig) -> Result<()> {
    Trial { parts: Parts::Segments(vec![9, 700, 1500]), ..Trial::of(2000, Distribution::Uniform) }
        .on_host::<u16, [u8; 11]>(gpu, usize::MAX)
}

/// Offsets of both widths: uploaded as they are, rebased, and split among batches.
fn many_tiny_segments(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input = noise::<u32>(setup.max_len, 1);
    for (first, limit) in [(0, usize::MAX), (5, usize::MAX), (0, 8 * input.len())] {
        let narrow = Vec::from_iter((first..input.len() as u32 - 2).step_by(2));
        let wide = Vec::from_iter(narrow.iter().map(|&offset| u64::from(offset)));
        let [mut expected, mut by_narrow, mut by_wide] = [(); 3].map(|()| input.clone());
        wide.windows(2).for_each(|span| expected[span[0] as usize..span[1] as usize].sort());
        gpu.sort_host(&mut by_narrow).segments(&narrow).device_memory_limit(limit).run()?;
        gpu.sort_host(&mut by_wide).segments(&wide).device_memory_limit(limit).run()?;
        same(&by_narrow, &expected).and(same(&by_wide, &expected))?;
    }
    Ok(())
}

fn limit_too_small(Rig { gpu, .. }: &Rig) -> Result<()> {
    for len in [10, 20_000] {
        let input = noise::<u32>(len, 1);
        let mut keys = input.clone();
        let Err(Error::LimitTooSmall { limit: 0, minimum }) =
            gpu.sort_host(&mut keys).device_memory_limit(0).run()
        else {
            bail!("no limit is too small");
        };
        fails!(
            gpu.sort_host(&mut keys).device_memory_limit(minimum - 1).run(),
            Error::LimitTooSmall { .. }
        );
        same(&keys, &input)?;
        gpu.sort_host(&mut keys).device_memory_limit(minimum).run()?;
        ensure!(keys == sorted(&input) && gpu.scratch_bytes() <= minimum);
    }
    Ok(())
}

fn bad_host_arguments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = [3u32, 2, 1, 0];
    fails!(gpu.sort_host(&mut keys).values(&mut [(); 3]).run(), Error::LengthMismatch { .. });
    fails!(gpu.argsort_host(&keys).run_into(&mut [0u32; 5]), Error::LengthMismatch { .. });
    fails!(gpu.sort_host(&mut keys).bits(0..33).run(), Error::BitsOutOfRange { .. });
    fails!(gpu.sort_host(&mut keys).rows(0).run(), Error::BadWidth { .. });
    fails!(
        gpu.sort_host(&mut keys).rows(2).algorithm(Algorithm::TwoBit).run(),
        Error::WholeBuffersOnly { .. }
    );
    fails!(gpu.sort_host(&mut keys).segments::<u32>(&[]).run(), Error::LengthMismatch { .. });
    for offsets in [&[0u64, 2, 1][..], &[0, 2, 5], &[5]] {
        fails!(gpu.sort_host(&mut keys).segments(offsets).run(), Error::BadOffsets);
    }
    fails!(gpu.capture((), |gpu, ()| gpu.sort_host(&mut keys).run()), Error::Capture { .. });
    same(&keys, &[3, 2, 1, 0])
}

/// Keys, and values that say where each began.
struct Pairs {
    input: Vec<u32>,
    keys: Vec<u32>,
    values: Vec<u32>,
}

impl Pairs {
    fn new(len: usize) -> Self {
        let input = noise(len, 1);
        Self { keys: input.clone(), input, values: (0..len as u32).collect() }
    }

    fn sort<'a>(&'a mut self, gpu: &'a Gpu, limit: usize) -> gpusort::SortHost<'a, u32> {
        let sort = gpu.sort_host(&mut self.keys).values(&mut self.values);
        sort.algorithm(Algorithm::Adaptive).device_memory_limit(limit)
    }

    fn are_whole(&self) -> bool {
        let is_paired = |(&key, &value): (&u32, &u32)| self.input.get(value as usize) == Some(&key);
        self.keys.iter().zip(&self.values).all(is_paired)
            && sorted(&self.values).into_iter().eq(0..self.keys.len() as u32)
    }
}

/// The pairs of the failure tests.
const LEN: usize = 1300;

/// A limit under which they take one batch, and one under which they take several chunks.
fn limits(gpu: &Gpu) -> Result<[usize; 2]> {
    match Pairs::new(LEN).sort(gpu, 0).run() {
        Err(Error::LimitTooSmall { minimum, .. }) => Ok([usize::MAX, minimum]),
        other => bail!("no limit is too small: {other:?}"),
    }
}

fn progress_and_its_panic(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (len, limit, mut reports) = (20_000, 200_000, Vec::new());
    Pairs::new(len).sort(gpu, limit).progress(|progress| reports.push(progress)).run()?;
    ensure!(reports.is_sorted_by(|a, b| a.done < b.done && a.total == b.total));
    ensure!(
        reports.last().is_some_and(|last| last.done == last.total && last.total == 4 * len as u64)
    );

    let mut pairs = Pairs::new(len);
    let sort = pairs.sort(gpu, limit).progress(|progress| assert!(progress.done < 3 * len as u64));
    ensure!(catch_unwind(AssertUnwindSafe(|| sort.run())).is_err() && pairs.are_whole());
    Ok(())
}

fn short_slices_stay_on_the_cpu(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut keys = noise::<u32>(1000, 1);
    fail_commands(gpu, 0..usize::MAX);
    gpu.sort_host(&mut keys).run()?;
    let mut run = Vec::from_iter((-25_000..25_000).rev().map(|key| key / 3));
    for _ in 0..2 {
        gpu.sort_host(&mut run).run()?;
        ensure!(run.iter().copied().eq((-25_000..25_000).map(|key| key / 3)));
    }
    // The one pair that is out of order lies across two blocks of the check.
    run.swap(255, 256);
    run[256] -= 1;
    fails!(gpu.sort_host(&mut run).run(), Error::Driver { .. });
    fails!(gpu.sort_host(&mut keys).algorithm(Algorithm::Adaptive).run(), Error::Driver { .. });
    fails!(gpu.sort_host(&mut noise::<u32>(50_000, 1)).run(), Error::Driver { .. });
    same(&keys, &sorted(&noise(1000, 1)))
}

fn more_than_the_device_holds(Rig { gpu, .. }: &Rig) -> Result<()> {
    let mut pairs = Pairs::new(30_000);
    gpu.upload(&pairs.keys)?;
    let leave = |bytes| emulated_memory(gpu, |memory| memory.leave_free(bytes));
    leave(1000);
    fails!(pairs.sort(gpu, usize::MAX).run(), Error::OutOfMemory { .. });
    leave(200_000);
    pairs.sort(gpu, usize::MAX).run()?;
    ensure!(pairs.are_whole() && pairs.keys.is_sorted());
    Ok(())
}

/// However full the device is, no allocation is refused, and memory is left for the driver.
fn chunks_follow_free_memory(Rig { gpu, .. }: &Rig) -> Result<()> {
    let input = noise::<u32>(10_000, 1);
    // The staging memory stays allocated.
    gpu.upload(&input)?;
    let (in_use, mut steps) =
        (|| emulated_memory(gpu, |memory| memory.bytes_in_use()).unwrap_or(0), Vec::new());
    for free in [70_000, 110_000, 170_000, 1 << 20] {
        gpu.release_scratch()?;
        let (mut keys, idle, mut peak, mut reports) = (input.clone(), in_use(), 0, 0);
        emulated_memory(gpu, |memory| memory.leave_free(free));
        gpu.sort_host(&mut keys)
            .progress(|_| (peak, reports) = (peak.max(in_use()), reports + 1))
            .run()?;
        same(&keys, &sorted(&input))?;
        ensure!(peak - idle <= free * 3 / 4, "{} of {free} free bytes were taken", peak - idle);
        steps.push(reports);
    }
    ensure!(steps.is_sorted_by(|a, b| a >= b) && steps[0] > 2 && steps[3] == 2, "{steps:?}");
    ensure!(emulated_memory(gpu, |memory| memory.refusals()) == Some(0));
    Ok(())
}

/// Sorts 256 MiB with from 16 to 976 MiB of the device free.
fn every_fill_level(rig: &Rig) -> Result<()> {
    // The short rigs, which run under slow tools, take a few levels and fewer keys.
    let (len, step) = if rig.setup.max_len > 1 << 20 { (1 << 26, 16) } else { (1 << 21, 480) };
    let input = noise::<u32>(len, 1);
    let (expected, context) = (sorted(&input), CudaContext::new(0)?);
    for free_mib in (16..=976).step_by(step) {
        // A new context has loaded no kernel, and has made no staging memory.
        let fresh =
            [16, 64, 160, 464].contains(&free_mib).then(|| open_without_pool(rig.driver(), 0));
        let (fresh, mut keys) = (fresh.transpose()?, input.clone());
        rig.gpu.release_scratch()?;
        context.bind_to_thread()?;
        let bytes = context.mem_get_info()?.0.saturating_sub(free_mib << 20).max(1);
        // SAFETY: the memory is never read.
        let filler = unsafe { malloc_sync(bytes)? };
        let outcome = fresh.as_ref().unwrap_or(&rig.gpu).sort_host(&mut keys).run();
        // SAFETY: no work uses the memory.
        unsafe { free_sync(filler)? };
        outcome.with_context(|| format!("with {free_mib} MiB free"))?;
        same(&keys, &expected).with_context(|| format!("with {free_mib} MiB free"))?;
    }
    Ok(())
}

/// Each allocation, copy and launch fails in turn, on a device that has allocated nothing yet.
fn each_step_fails(rig: &Rig) -> Result<()> {
    for (limit, fails_commands) in
        limits(&rig.gpu)?.into_iter().flat_map(|limit| [(limit, false), (limit, true)])
    {
        let mut settled = None;
        for step in 0.. {
            let (gpu, mut pairs) = (&rig.setup.open(0)?.gpu, Pairs::new(LEN));
            match fails_commands {
                true => _ = fail_commands(gpu, step..step + 1),
                false => _ = emulated_memory(gpu, |memory| memory.fail_allocation_after(step)),
            }
            let outcome = pairs.sort(gpu, limit).run();
            let is_past_the_end = match fails_commands {
                true => fail_commands(gpu, 0..0) <= Some(step),
                false => {
                    emulated_memory(gpu, |memory| memory.fail_allocation_after(usize::MAX))
                        == Some(true)
                }
            };
            ensure!(
                pairs.are_whole() && (outcome.is_err() || pairs.keys.is_sorted()),
                "step {step}: {outcome:?}"
            );

            pairs.sort(gpu, limit).run()?;
            gpu.release_scratch()?;
            let in_use = emulated_memory(gpu, |memory| memory.bytes_in_use());
            ensure!(pairs.are_whole() && pairs.keys.is_sorted(), "after step {step}");
            ensure!(*settled.get_or_insert(in_use) == in_use, "step {step} leaked");
            if is_past_the_end {
                ensure!(outcome.is_ok() && step > 0);
                break;
            }
        }
    }
    Ok(())
}

/// From some command on, all fail. Only the one copy over the input can then lose data.
fn device_lost(Rig { gpu, .. }: &Rig) -> Result<()> {
    for (limit, can_lose) in limits(gpu)?.into_iter().zip([true, false]) {
        let mut lost = false;
        // A sort that failed by itself would never end this loop.
        fail_commands(gpu, 0..0);
        Pairs::new(LEN).sort(gpu, limit).run()?;
        for step in 0.. {
            let mut pairs = Pairs::new(LEN);
            fail_commands(gpu, step..usize::MAX);
            match pairs.sort(gpu, limit).run() {
                Ok(()) => break,
                Err(Error::DataLost { .. }) => lost = true,
                Err(_) => ensure!(pairs.are_whole(), "step {step}"),
            }
        }
        ensure!(lost == can_lose, "under a limit of {limit}");
    }
    Ok(())
}

fn default_device(_: &Rig) -> Result<()> {
    for len in [0, 1, 1000, 20_000, 1_000_003] {
        let mut keys = Distribution::Uniform.generate::<i64>(len, 1);
        let expected = sorted(&keys);
        gpusort::sort(&mut keys)?;
        same(&keys, &expected)?;
    }
    Ok(())
}
