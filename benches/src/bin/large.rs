//! Times sorts of uniform keys up to all that the card holds, with no peer, and prints CSV.

use anyhow::{Result, bail, ensure};
use clap::Parser;
use gpusort::{Addend, Buffer, Error, Gpu};
use gpusort_benches::Card;
use gpusort_benches::timing::median;
use gpusort_inputs::{Distribution, TestKey};

/// Times sorts of uniform keys up to all that the card holds, with no peer, and prints CSV. The last
/// column is the time per key, over that of the first size.
#[derive(Parser)]
struct Options {
    #[arg(default_values = ["keys_u32", "keys_u64", "pairs_u32_u32", "pairs_u64_u32"])]
    workloads: Vec<String>,
    /// The numbers of keys, in units of 2^30. The first that does not fit is reduced until it does,
    /// and is the last.
    #[arg(long, value_delimiter = ',', default_value = "0.25,1,1.25,1.75,1.875,2.5,4.5,7,1000")]
    sizes: Vec<f64>,
    #[arg(long, default_value_t = 3)]
    repeats: usize,
    #[command(flatten)]
    card: Card,
}

/// Makes uniform keys on the device, as wrapping prefix sums of one batch of random terms. Each batch
/// of keys starts from another random number. So a `u32` generator makes the low halves of the keys
/// that a `u64` one makes.
struct Generator<K>(Buffer<K>);

impl<K: TestKey + Addend> Generator<K> {
    const BATCH: usize = 1 << 24;

    fn random(len: usize, seed: u64) -> Vec<K> {
        let words = Distribution::Uniform.generate::<u64>(len, seed);
        words.into_iter().map(|word| K::of_bits(word.into())).collect()
    }

    fn new(gpu: &Gpu) -> Result<Self> {
        Ok(Self(gpu.upload(&Self::random(Self::BATCH, 1))?))
    }

    fn fill(&self, gpu: &Gpu, keys: &mut Buffer<K>) -> gpusort::Result<()> {
        let len = keys.len();
        for (start, first) in
            (0..len).step_by(Self::BATCH).zip(Self::random(len.div_ceil(Self::BATCH), 2))
        {
            let count = Self::BATCH.min(len - start);
            let mut batch = keys.slice_mut(start..start + count)?;
            gpu.exclusive_scan(&self.0.slice(..count)?).starting_at(first).run_into(&mut batch)?;
        }
        Ok(())
    }
}

/// The median time of a checked sort of `n` keys, in milliseconds. Each value is its key's low half.
fn time<K: TestKey + Addend>(
    gpu: &Gpu,
    generators: &(Generator<K>, Generator<u32>),
    n: usize,
    has_values: bool,
    repeats: usize,
) -> Result<f64> {
    let (mut keys, mut values) =
        (gpu.zeros::<K>(n)?, gpu.zeros::<u32>(if has_values { n } else { 0 })?);
    let mut before = None;
    let ms = median(repeats, || {
        generators.0.fill(gpu, &mut keys)?;
        generators.1.fill(gpu, &mut values)?;
        before = Some((gpu.sum(&keys).run()?.bits(), gpu.sum(&values).run()?));
        let sort = gpu.sort(&mut keys);
        Ok(gpu.time(|| if has_values { sort.values(&mut values).run() } else { sort.run() })?.1)
    })?;
    ensure!(gpu.is_sorted(&keys).run()?, "{n} keys are out of order");
    let after = (gpu.sum(&keys).run()?.bits(), gpu.sum(&values).run()?);
    ensure!(before == Some(after), "the sort of {n} keys changed their sum");
    for start in (0..values.len()).step_by(n.div_ceil(64)) {
        let window = start..n.min(start + 10_000);
        let low_halves =
            keys.slice(window.clone())?.to_vec()?.into_iter().map(|key| key.bits() as u32);
        ensure!(
            low_halves.eq(values.slice(window)?.to_vec()?),
            "a value has left its key, among {n}"
        );
    }
    Ok(ms)
}

fn time_sizes<K: TestKey + Addend>(gpu: &Gpu, options: &Options, workload: &str) -> Result<()> {
    let (generators, has_values) =
        ((Generator::<K>::new(gpu)?, Generator::new(gpu)?), workload.starts_with("pairs"));
    let (_, total_bytes) = cudarc::driver::CudaContext::new(0)?.mem_get_info()?;
    // The scratch is at least as large as the data.
    let upper_bound = total_bytes / 2 / (size_of::<K>() + 4 * usize::from(has_values));
    let mut first_ns = None;
    for wanted in options.sizes.iter().map(|size| (size * f64::from(1 << 30)) as usize) {
        let mut n = wanted.min(upper_bound);
        let ms = loop {
            gpu.release_scratch()?;
            match time(gpu, &generators, n, has_values, options.repeats) {
                Err(error)
                    if n >= 50
                        && matches!(error.downcast_ref(), Some(Error::OutOfMemory { .. })) =>
                {
                    n -= n / 50
                }
                timed => break timed?,
            }
        };
        let ns = ms * 1e6 / n as f64;
        println!("{workload},{n},{ms:.3},{ns:.5},{:.2}", ns / *first_ns.get_or_insert(ns));
        if n < wanted {
            break;
        }
    }
    Ok(gpu.release_scratch()?)
}

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = options.card.open()?;
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    println!("workload,n,ms,ns_per_key,relative");
    for workload in &options.workloads {
        match workload.as_str() {
            "keys_u32" | "pairs_u32_u32" => time_sizes::<u32>(&gpu, &options, workload)?,
            "keys_u64" | "pairs_u64_u32" => time_sizes::<u64>(&gpu, &options, workload)?,
            _ => bail!("the workloads are keys_u32, keys_u64, pairs_u32_u32 and pairs_u64_u32"),
        }
    }
    Ok(())
}
