//! Sorts generated keys on the GPU, checks them, and prints how long each step took.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use gpusort::{Algorithm, Gpu, Progress};
use gpusort_examples::Machine;
use gpusort_inputs::Distribution;
use indicatif::ProgressBar;
use rayon::prelude::*;

/// As many keys as the emulator sorts in a moment.
const EMULATED_KEYS: usize = 20_000;

/// Sorts u32 keys on the GPU, checks them, and prints how long each step took.
#[derive(Parser)]
struct Options {
    /// The number of keys, or with --sweep the greatest number.
    #[arg(short, long, default_value_t = 1 << 26)]
    n: usize,
    #[arg(short, long, value_enum, default_value_t = Choice::Adaptive)]
    algorithm: Choice,
    #[arg(short, long, value_enum, default_value_t = Distribution::Uniform)]
    distribution: Distribution,
    /// Time sizes from 1,024 up, beside `sort_unstable` and rayon.
    #[arg(long)]
    sweep: bool,
    /// Sort from host memory with this much device memory, and show the progress.
    #[arg(long, conflicts_with = "sweep")]
    limit_kib: Option<usize>,
    /// The GPU's number.
    #[arg(long, default_value_t = 0)]
    device: usize,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Choice {
    Adaptive,
    EightBit,
    TwoBit,
}

impl From<Choice> for Algorithm {
    fn from(choice: Choice) -> Self {
        match choice {
            Choice::Adaptive => Self::Adaptive,
            Choice::EightBit => Self::EightBit,
            Choice::TwoBit => Self::TwoBit,
        }
    }
}

/// The device's time for each step.
struct Times {
    upload: Duration,
    sort: Duration,
    download: Duration,
}

impl Times {
    fn total(&self) -> Duration {
        self.upload + self.sort + self.download
    }
}

fn main() -> Result<()> {
    let mut options = Options::parse();
    let machine = Machine::open(options.device)?;
    let gpu = &machine.gpu;
    options.n = machine.size(options.n, EMULATED_KEYS);
    println!("Device: {}", gpu.name());
    match options.limit_kib {
        _ if options.sweep => sweep(gpu, &options),
        Some(kib) => sort_in_chunks(gpu, &options, kib.saturating_mul(1024)),
        None => sort_once(gpu, &options),
    }
}

fn sort_in_chunks(gpu: &Gpu, options: &Options, limit: usize) -> Result<()> {
    let keys = options.distribution.generate::<u32>(options.n, options.seed);
    let (mut sorted, bar, start) = (keys.clone(), ProgressBar::no_length(), Instant::now());
    let draw = |progress: Progress| {
        bar.set_length(progress.total);
        bar.set_position(progress.done);
    };
    let sort = gpu.sort_host(&mut sorted).algorithm(options.algorithm.into());
    sort.device_memory_limit(limit).progress(draw).run()?;
    let time = start.elapsed();
    bar.finish_and_clear();
    verify(&keys, &sorted)?;
    println!("{} {} u32 keys, sorted in {time:.2?} and verified", options.n, options.distribution);
    Ok(())
}

fn sort_once(gpu: &Gpu, options: &Options) -> Result<()> {
    let keys = options.distribution.generate(options.n, options.seed);
    let times = time_gpu(gpu, options.algorithm, &keys)?;
    println!("{} {} u32 keys, sorted and verified", options.n, options.distribution);
    for (step, time) in
        [("upload", times.upload), ("sort", times.sort), ("download", times.download)]
    {
        let giga_keys = keys.len() as f64 / time.as_secs_f64().max(1e-9) / 1e9;
        println!(
            "{step:>8} {:10.3} ms {:9.2} GB/s {giga_keys:9.3} Gkeys/s",
            ms(time),
            4.0 * giga_keys
        );
    }
    Ok(())
}

fn sweep(gpu: &Gpu, options: &Options) -> Result<()> {
    println!(
        "{:>11} {:>13} {:>11} {:>11} {:>15}  (ms)",
        "keys", "sort_unstable", "rayon", "GPU", "with transfers"
    );
    // The size from which the GPU has won every time, without and with transfers.
    let mut wins_from = [None; 2];
    for len in (10..usize::BITS).map(|log| 1 << log).take_while(|&len| len <= options.n) {
        let keys = options.distribution.generate(len, options.seed);
        let serial = time_cpu(&keys, <[u32]>::sort_unstable);
        let parallel = time_cpu(&keys, <[u32]>::par_sort_unstable);
        let times = time_gpu(gpu, options.algorithm, &keys)?;
        let [serial, parallel, resident, total] =
            [serial, parallel, times.sort, times.total()].map(ms);
        println!("{len:11} {serial:13.3} {parallel:11.3} {resident:11.3} {total:15.3}");
        for (from, time) in wins_from.iter_mut().zip([resident, total]) {
            *from = from.or(Some(len)).filter(|_| time < serial.min(parallel));
        }
    }
    for (from, case) in wins_from.into_iter().zip(["On device buffers", "With transfers"]) {
        match from {
            Some(len) => println!("{case}, the GPU wins from {len} keys."),
            None => println!("{case}, the GPU does not win at these sizes."),
        }
    }
    Ok(())
}

fn time_gpu(gpu: &Gpu, choice: Choice, keys: &[u32]) -> Result<Times> {
    let algorithm = choice.into();
    let (mut buffer, mut sorted) = (gpu.upload(keys)?, keys.to_vec());
    // The first sort loads kernels and allocates scratch.
    gpu.sort(&mut buffer).algorithm(algorithm).run()?;

    let ((), upload) = gpu.time(|| buffer.write(keys))?;
    let ((), sort) = gpu.time(|| gpu.sort(&mut buffer).algorithm(algorithm).run())?;
    let ((), download) = gpu.time(|| buffer.read(&mut sorted))?;
    verify(keys, &sorted)?;
    Ok(Times { upload, sort, download })
}

fn verify(keys: &[u32], sorted: &[u32]) -> Result<()> {
    let mut expected = keys.to_vec();
    expected.par_sort_unstable();
    ensure!(sorted == expected, "the GPU's result differs from the CPU's");
    Ok(())
}

fn time_cpu(keys: &[u32], sort: fn(&mut [u32])) -> Duration {
    let mut keys = keys.to_vec();
    let start = Instant::now();
    sort(&mut keys);
    start.elapsed()
}

fn ms(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}
