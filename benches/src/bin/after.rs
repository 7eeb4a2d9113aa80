//! Times the targets of group `after` beside their peers, checks that the results agree, and prints CSV.

use anyhow::{Result, ensure};
use bytemuck::Pod;
use clap::Parser;
use gpusort::{Aggregate, Buffer, FloatOrder, Gpu};
use gpusort_benches::peers::{CubAfter, PeerOptions, Torch};
use gpusort_benches::timing::{Method, repeats_for};
use gpusort_benches::{Card, Report};
use gpusort_inputs::Distribution;
use rayon::prelude::*;

/// Times merges, reductions by key, distinct keys, scans of rows and a sort along an axis beside their
/// peers, checks that the results agree, and prints CSV.
#[derive(Parser)]
struct Options {
    /// Only build the peer. With `--peer-arch`, this needs no GPU.
    #[arg(long)]
    build_peers: bool,
    #[command(flatten)]
    card: Card,
    #[command(flatten)]
    peers: PeerOptions,
}

fn main() -> Result<()> {
    let options = Options::parse();
    if options.build_peers {
        println!("{}", CubAfter::build(&options.peers)?.display());
        return Ok(());
    }
    let (gpu, cub) = (&options.card.open()?, &CubAfter::open(&options.peers)?);
    let (torch, report) = (&mut Torch::default(), &mut Report::default());
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    merge(gpu, cub, report)?;
    reduce_by_key(gpu, cub, report)?;
    unique(gpu, torch, report)?;
    scan_rows(gpu, torch, report)?;
    first_axis(gpu, torch, report)?;
    report.summarise();
    Ok(())
}

fn time(gpu: &Gpu, n: usize, mut work: impl FnMut() -> gpusort::Result<()>) -> Result<f64> {
    Method::Idle.median(gpu, repeats_for(n), |_| Ok(()), |_| work())
}

/// The CRC-32 of the first `len` elements.
fn checksum<T: Pod>(buffer: &Buffer<T>, len: usize) -> Result<u32> {
    Ok(crc32fast::hash(bytemuck::cast_slice(&buffer.slice(..len)?.to_vec()?)))
}

/// Small whole numbers around zero, whose sums are exact in any order. None is zero, so no sum is `-0.0`.
fn whole_floats(n: usize) -> Vec<f32> {
    let bytes = Distribution::Uniform.generate::<u8>(n, 1);
    bytes.par_iter().map(|byte| f32::from(byte % 8 * 2) - 7.0).collect()
}

fn merge(gpu: &Gpu, cub: &CubAfter, report: &mut Report) -> Result<()> {
    let (workload, n) = ("merge_u64", 60_000_000);
    let half =
        |seed| gpu.sorted(&gpu.upload(&Distribution::Uniform.generate::<u64>(n / 2, seed))?).run();
    let (a, b, mut ours, theirs) = (half(1)?, half(2)?, gpu.zeros(n)?, gpu.zeros::<u64>(n)?);
    let ms = time(gpu, n, || gpu.merge(&a, &b).run_into(&mut ours))?;
    // SAFETY: these are the arrays that the function takes.
    let peer_ms = unsafe { cub.time(gpu, workload, &[&a, &b, &theirs].map(Buffer::address), n) }?;
    ensure!(checksum(&ours, n)? == checksum(&theirs, n)?, "wrong result for {workload}");
    report.add((workload, n, "uniform"), "cub_device_merge", ms, peer_ms)
}

fn reduce_by_key(gpu: &Gpu, cub: &CubAfter, report: &mut Report) -> Result<()> {
    let (workload, n) = ("reduce_by_key_u32_f32", 1 << 28);
    // A new run starts at one key in 16.
    let noise = Distribution::Uniform.generate::<u8>(n, 2);
    let steps = Vec::from_iter(noise.iter().map(|byte| u32::from(byte % 16 == 0)));
    let (keys, values) =
        (gpu.inclusive_scan(&gpu.upload(&steps)?).run()?, gpu.upload(&whole_floats(n))?);
    let outputs = || anyhow::Ok((gpu.zeros::<u32>(n)?, gpu.zeros::<f32>(n)?, gpu.zeros::<u32>(1)?));
    let (mut ours, theirs) = (outputs()?, outputs()?);
    let ms = time(gpu, n, || {
        gpu.reduce_by_key(&keys, &values, Aggregate::Sum).run_into(
            &mut ours.0,
            &mut ours.1,
            &mut ours.2,
        )
    })?;
    let arrays = [
        keys.address(),
        values.address(),
        theirs.0.address(),
        theirs.1.address(),
        theirs.2.address(),
    ];
    // SAFETY: these are the arrays that the function takes.
    let peer_ms = unsafe { cub.time(gpu, workload, &arrays, n) }?;
    let summary = |(run_keys, sums, count): (Buffer<u32>, Buffer<f32>, Buffer<u32>)| {
        let runs = count.to_vec()?[0] as usize;
        anyhow::Ok((runs, checksum(&run_keys, runs)?, checksum(&sums, runs)?))
    };
    ensure!(summary(ours)? == summary(theirs)?, "wrong result for {workload}");
    report.add((workload, n, "sorted_runs_of_16"), "cub_reduce_by_key", ms, peer_ms)
}

fn unique(gpu: &Gpu, torch: &mut Torch, report: &mut Report) -> Result<()> {
    let (workload, n) = ("unique_inverse_counts_i64", 1 << 26);
    let random = Distribution::Uniform.generate::<u32>(n, 1);
    let input: Vec<_> = random.par_iter().map(|&bits| i64::from(bits >> 8)).collect();
    let (keys, mut count) = (gpu.upload(&input)?, gpu.zeros::<u64>(1)?);
    let (mut distinct, mut inverse, mut counts) =
        (gpu.zeros(n)?, gpu.zeros::<i64>(n)?, gpu.zeros::<i64>(n)?);
    let ms = time(gpu, n, || {
        gpu.unique(&keys)
            .counts(&mut counts)
            .inverse(&mut inverse)
            .run_into(&mut distinct, &mut count)
    })?;
    let found = count.to_vec()?[0] as usize;
    let ours = [checksum(&distinct, found)?, checksum(&inverse, n)?, checksum(&counts, found)?];
    let peer_ms = torch.time_after("unique", &input, n, &ours)?;
    report.add((workload, n, "low24"), "torch_unique", ms, peer_ms)
}

fn scan_rows(gpu: &Gpu, torch: &mut Torch, report: &mut Report) -> Result<()> {
    let (workload, width, n) = ("scan_rows151936_f32", 151_936, 64 * 151_936);
    let input = whole_floats(n);
    let (terms, mut sums) = (gpu.upload(&input)?, gpu.zeros(n)?);
    let ms = time(gpu, n, || gpu.inclusive_scan(&terms).rows(width).run_into(&mut sums))?;
    let peer_ms = torch.time_after("cumsum", &input, width, &[checksum(&sums, n)?])?;
    report.add((workload, n, "uniform"), "torch_cumsum", ms, peer_ms)
}

/// Sorts the columns of a matrix of 4,096 rows.
fn first_axis(gpu: &Gpu, torch: &mut Torch, report: &mut Report) -> Result<()> {
    let (workload, n, shape) = ("axis0_4096_f32_i64", 1 << 26, [4096, 1 << 14]);
    let input = Distribution::Normal.generate::<f32>(n, 1);
    let (keys, mut sorted, mut indices) =
        (gpu.upload(&input)?, gpu.zeros(n)?, gpu.zeros::<i64>(n)?);
    let ms = time(gpu, n, || {
        let sort = gpu.sorted(&keys).with_indices().float_order(FloatOrder::Numeric);
        sort.axis(&shape, 0).run_into(&mut sorted, &mut indices)
    })?;
    let ours = [checksum(&sorted, n)?, checksum(&indices, n)?];
    let peer_ms = torch.time_after("sort_columns", &input, shape[1], &ours)?;
    report.add((workload, n, "normal"), "torch_sort", ms, peer_ms)
}
