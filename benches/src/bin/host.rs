//! Times sorts of host memory beside their peers, by the wall clock, and prints CSV.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::{Parser, ValueEnum};
use gpusort::{Gpu, Key};
use gpusort_benches::peers::{Cub, CubSource, PeerOptions};
use gpusort_benches::timing::median;
use gpusort_benches::{Card, Report};
use gpusort_inputs::{Distribution, TestKey};
use rayon::prelude::*;

/// Times sorts of host memory beside their peers, by the wall clock, and prints CSV.
#[derive(Parser)]
struct Options {
    #[arg(value_enum, default_values = ["targets", "limited"])]
    sets: Vec<Set>,
    /// The most keys in `sizes`.
    #[arg(long, default_value_t = 1 << 30)]
    max_n: usize,
    /// The keys in `sizes`.
    #[arg(long, value_enum, default_value_t = Distribution::Uniform)]
    distribution: Distribution,
    #[command(flatten)]
    card: Card,
    #[command(flatten)]
    peers: PeerOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Set {
    /// The targets with no limit on memory, and a copy from pinned memory and back.
    Targets,
    /// The target under a limit of device memory.
    Limited,
    /// `gpusort::sort` against the better of `sort_unstable` and rayon.
    Sizes,
    /// Tiny segments, against an upload, a device sort and a download by hand.
    Segments,
    /// The memory that a sort of ten times its limit takes.
    Peaks,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let (gpu, mut report) = (options.card.open()?, Report::default());
    eprintln!(
        "{}, through {:?}, {} threads",
        gpu.name(),
        options.card.driver(),
        rayon::current_num_threads()
    );
    for set in &options.sets {
        match set {
            Set::Targets => targets(
                &gpu,
                &Cub::open(&options.peers.library(CubSource::Toolkit)?)?,
                &mut report,
            )?,
            Set::Limited => limited(&gpu, &mut report)?,
            Set::Sizes => sizes(&options, &mut report)?,
            Set::Segments => segments(&gpu, &mut report)?,
            Set::Peaks => peaks(&gpu)?,
        }
    }
    report.summarise();
    Ok(())
}

/// Keys, and the result that the first sort of them gave.
struct Input<K> {
    keys: Vec<K>,
    sorted: Option<Vec<K>>,
    /// The keys in one sort. A short input comes in many versions, or the CPU would learn its branches.
    len: usize,
}

impl<K: TestKey + PartialEq> Input<K> {
    fn new(len: usize, distribution: Distribution) -> Self {
        let sets = (0..((1 << 17) / len).clamp(1, 64) as u64)
            .map(|seed| distribution.generate::<K>(len, seed));
        Self { keys: sets.collect::<Vec<_>>().concat(), sorted: None, len }
    }

    /// The median time of `sort` in milliseconds, if its result is the same as the others'.
    fn time(
        &mut self,
        repeats: usize,
        mut sort: impl FnMut(&mut [K]) -> Result<()>,
    ) -> Result<f64> {
        let mut keys = self.keys.clone();
        let ms = median(repeats, || {
            keys.copy_from_slice(&self.keys);
            let start = Instant::now();
            keys.chunks_mut(self.len).try_for_each(&mut sort)?;
            Ok(start.elapsed())
        })?;
        ensure!(
            *self.sorted.get_or_insert_with(|| keys.clone()) == keys,
            "two sorts of {} keys differ",
            self.len
        );
        Ok(ms / (keys.len() / self.len) as f64)
    }
}

fn serial<K: Ord>(keys: &mut [K]) -> Result<()> {
    keys.sort_unstable();
    Ok(())
}

fn parallel<K: Ord + Key>(keys: &mut [K]) -> Result<()> {
    keys.par_sort_unstable();
    Ok(())
}

const RAYON: &str = "rayon_par_sort_unstable";

fn targets(gpu: &Gpu, cub: &Cub, report: &mut Report) -> Result<()> {
    for n in [1 << 20, 1 << 28] {
        let (mut input, cell) = (
            Input::<u32>::new(n, Distribution::Uniform),
            ("host_vec_u32", n, Distribution::Uniform),
        );
        let ms = input.time(9, |keys| Ok(gpu.sort_host(keys).run()?))?;
        report.add(cell, RAYON, ms, input.time(9, parallel)?)?;
        report.add(cell, "memcpy_cub_memcpy", ms, input.time(9, cub.copy_sort_copy(gpu, n)?)?)?;

        let (mut pinned, mut buffer) = (gpu.pinned::<u32>(n)?, gpu.zeros(n)?);
        let floor = median(9, || {
            Ok(gpu.time(|| buffer.queue_write(&mut pinned).and(buffer.queue_read(&mut pinned)))?.1)
        })?;
        let from_pinned = median(9, || {
            let keys = pinned.as_mut_slice()?;
            keys.copy_from_slice(&input.keys);
            let start = Instant::now();
            Ok(gpu.sort_host(keys).run().map(|()| start.elapsed())?)
        })?;
        ensure!(
            input.sorted.as_deref() == Some(pinned.as_slice()?),
            "the sort of pinned memory differs"
        );
        eprintln!(
            "{n} keys: {from_pinned:.3} ms from pinned memory, whose two copies alone take {floor:.3} ms"
        );
    }
    Ok(())
}

fn limited(gpu: &Gpu, report: &mut Report) -> Result<()> {
    let mut input = Input::<u64>::new(1 << 28, Distribution::Uniform);
    let ms =
        input.time(9, |keys| Ok(gpu.sort_host(keys).device_memory_limit(512 << 20).run()?))?;
    report.add(
        ("host_vec_u64_budget512mib", 1 << 28, Distribution::Uniform),
        RAYON,
        ms,
        input.time(9, parallel)?,
    )
}

fn sizes(&Options { max_n, distribution, .. }: &Options, report: &mut Report) -> Result<()> {
    let between = (11..=15).map(|log| 3 << (log - 1));
    let mut sizes: Vec<usize> =
        (0..=30).map(|log| 1 << log).chain(between).filter(|&n| n <= max_n).collect();
    sizes.sort_unstable();
    // At the largest sizes the CPU's sorts are slow, so only rayon's is timed, and only once.
    for n in sizes {
        let (mut input, repeats) =
            (Input::<u32>::new(n, distribution), if n <= 1 << 22 { 9 } else { 1 });
        let ms = input.time(repeats.max(3), |keys| Ok(gpusort::sort(keys)?))?;
        let mut best = (RAYON, input.time(repeats, parallel)?);
        if n <= 1 << 24 {
            let serial_ms = input.time(repeats, serial)?;
            best = if serial_ms < best.1 { ("sort_unstable", serial_ms) } else { best };
        }
        report.add(("host_sort_u32", n, distribution), best.0, ms, best.1)?;
    }
    Ok(())
}

/// 2^24 keys in segments of 2, where the offsets take half as many bytes as the keys.
fn segments(gpu: &Gpu, report: &mut Report) -> Result<()> {
    const N: usize = 1 << 24;
    let mut input = Input::<u32>::new(N, Distribution::Uniform);
    let offsets = Vec::from_iter((0..=N as u32).step_by(2));
    let ms = input.time(9, |keys| Ok(gpu.sort_host(keys).segments(&offsets).run()?))?;
    let by_hand = input.time(9, |keys| {
        let (mut buffer, offsets) = (gpu.upload(keys)?, gpu.upload(&offsets)?);
        gpu.sort(&mut buffer).segments(&offsets).run()?;
        Ok(buffer.read(keys)?)
    })?;
    // This checks the result against the CPU's.
    input.time(1, |keys| keys.chunks_mut(2).try_for_each(serial))?;
    report.add(("host_segments_of_2_u32", N, Distribution::Uniform), "by_hand", ms, by_hand)
}

/// Run this set alone, as the host's peak is that of the whole process.
fn peaks(gpu: &Gpu) -> Result<()> {
    const LIMIT: usize = 512 << 20;
    let peak_host_mib = || -> Result<usize> {
        let status = std::fs::read_to_string("/proc/self/status")?;
        let kib =
            status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        Ok(kib.context("Linux reports no peak")?.parse::<usize>()? >> 10)
    };
    let context = cudarc::driver::CudaContext::new(0)?;
    let free_bytes = || context.mem_get_info().map(|(free, _)| free);
    let checksum = |keys: &[u64]| {
        keys.par_iter().map(|key| u128::from(key.wrapping_mul(key >> 7))).sum::<u128>()
    };
    let mut keys = Distribution::Zipf.generate::<u64>(10 * LIMIT / 8, 1);
    // This loads the kernels, and fills the pool of staging memory.
    gpu.sort_host(&mut keys[..1 << 24]).run().and(gpu.release_scratch())?;

    let (before, host, idle, start) =
        (checksum(&keys), peak_host_mib()?, free_bytes()?, Instant::now());
    let mut least_free = idle;
    let watch = |_| least_free = least_free.min(free_bytes().unwrap_or(0));
    gpu.sort_host(&mut keys).device_memory_limit(LIMIT).progress(watch).run()?;
    let (time, host, device) =
        (start.elapsed(), peak_host_mib()? - host, (idle - least_free) >> 20);
    ensure!(keys.is_sorted() && checksum(&keys) == before, "wrong result");
    eprintln!(
        "{} MiB under a limit of {} MiB: {time:.2?}, and {host} MiB more on the host, {device} MiB on the device",
        keys.len() >> 17,
        LIMIT >> 20
    );
    Ok(())
}
