//! Times the operations that have no peer beside their memory floor, checks them, and prints CSV.

use anyhow::{Result, ensure};
use bytemuck::Pod;
use clap::Parser;
use gpusort::{Buffer, Gpu, field};
use gpusort_benches::Card;
use gpusort_benches::bench::median;
use gpusort_demo::Distribution;
use gpusort_rules::{HAS_PTX, IsBelow, Quotient, Record};
use rayon::prelude::*;

/// Times the operations that have no peer beside their memory floor, checks them, and prints CSV.
#[derive(Parser)]
struct Options {
    /// The numbers of `u32` elements.
    #[arg(default_values_t = [1000, 1 << 26])]
    sizes: Vec<usize>,
    #[command(flatten)]
    card: Card,
}

struct Timer<'a> {
    gpu: &'a Gpu,
    n: usize,
    /// The time for each byte that a large device copy reads or writes.
    ms_per_byte: f64,
}

impl Timer<'_> {
    /// Times `work`, which must read and write `bytes`, and checks the start of what it writes.
    fn row<T: Pod + PartialEq>(
        &self,
        (name, bytes): (&str, usize),
        output: &mut Buffer<T>,
        expected: &[T],
        mut work: impl FnMut(&mut Buffer<T>) -> gpusort::Result<()>,
    ) -> Result<()> {
        let ms = median(15, || Ok(self.gpu.time(|| work(output))?.1))?;
        ensure!(output.slice(..expected.len())?.to_vec()? == expected, "wrong result for {name}");
        println!("{name},{},{ms:.4},{:.4}", self.n, bytes as f64 * self.ms_per_byte);
        Ok(())
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let gpu = &options.card.open()?;
    let (from, mut to) = (gpu.zeros::<u8>(1 << 30)?, gpu.zeros(1 << 30)?);
    let ms_per_byte =
        median(9, || Ok(gpu.time(|| gpu.copy(&from, &mut to))?.1))? / f64::from(1u32 << 31);
    eprintln!("{}, through {:?}", gpu.name(), options.card.driver());
    println!("operation,n,ms,floor_ms");
    for n in options.sizes {
        let (timer, random) =
            (Timer { gpu, n, ms_per_byte }, Distribution::Uniform.generate::<u32>(n, 1));
        totals(&timer, &random)?;
        moves(&timer, &random)?;
        after_a_sort(&timer)?;
    }
    Ok(())
}

fn totals(timer: &Timer, random: &[u32]) -> Result<()> {
    let (&Timer { gpu, n, .. }, keys) = (timer, &timer.gpu.upload(random)?);
    let (total, out) = (&mut gpu.zeros::<u64>(1)?, &mut gpu.zeros::<u32>(n)?);
    let count = |test: &dyn Fn(usize) -> bool| [(0..n).filter(|&i| test(i)).count() as u64];
    let sums = Vec::from_iter(random.iter().scan(0u32, |sum, &term| {
        *sum = sum.wrapping_add(term);
        Some(*sum)
    }));
    timer
        .row(("inclusive_scan", 8 * n), out, &sums, |out| gpu.inclusive_scan(keys).run_into(out))?;
    timer.row(("sum", 4 * n), &mut gpu.zeros(1)?, &sums[n - 1..], |out| {
        gpu.sum(keys).run_into(out)
    })?;
    let equal = count(&|i| random[i] == random[0]);
    timer.row(("count", 4 * n), total, &equal, |out| gpu.count(keys, random[0]).run_into(out))?;
    let breaks = count(&|i| i > 0 && random[i] < random[i - 1]);
    timer.row(("is_sorted", 4 * n), total, &breaks, |out| gpu.is_sorted(keys).run_into(out))?;
    if HAS_PTX {
        let below = count(&|i| random[i] < 1 << 30);
        timer.row(("count_if", 4 * n), total, &below, |out| {
            gpu.count_if(keys, IsBelow(1 << 30)).run_into(out)
        })?;
        let divisors = Vec::from_iter(random.iter().map(|x| x >> 16 | 1));
        let (quotients, divisors) =
            (Vec::from_iter(divisors.iter().map(|x| u32::MAX / x)), &gpu.upload(&divisors)?);
        timer.row(("transform", 8 * n), out, &quotients, |out| {
            gpu.transform(divisors, Quotient(u32::MAX)).run_into(out)
        })?;
    }
    Ok(())
}

fn moves(timer: &Timer, random: &[u32]) -> Result<()> {
    let (&Timer { gpu, n, .. }, keys) = (timer, &timer.gpu.upload(random)?);
    let (out, count) = (&mut gpu.zeros::<u32>(n)?, &mut gpu.zeros::<u32>(1)?);
    let mut sorted = random.to_vec();
    sorted.par_sort_unstable();
    let (order, in_order) = (&gpu.argsort(keys).run::<u32>()?, &gpu.upload(&sorted)?);
    timer.row(("gather_random", 12 * n), out, &sorted, |out| {
        gpu.gather(keys, order).run_into(out)
    })?;
    timer.row(("scatter_random", 12 * n), out, random, |out| {
        gpu.scatter(in_order, order).run_into(out)
    })?;

    let (odd, even): (Vec<u32>, Vec<u32>) = random.iter().partition(|&x| x % 2 == 1);
    let flags = &gpu.upload(&Vec::from_iter(random.iter().map(|x| (x % 2) as u8)))?;
    let places =
        &gpu.exclusive_scan(&gpu.upload(&Vec::from_iter(random.iter().map(|x| x % 2)))?).run()?;
    timer.row(("scatter_if_in_order", 11 * n), out, &odd, |out| {
        gpu.scatter_if(keys, places, flags).run_into(out)
    })?;
    timer.row(("partition", 9 * n), out, &[odd, even].concat(), |out| {
        gpu.partition(keys, flags).run_into(out, count)
    })?;

    // A pair of fields, and a pair of columns, with ties in the first.
    let records = Vec::from_iter(random.iter().map(|&x| Record {
        a: x as i32 % 1000,
        b: (x >> 8) as i32,
        c: 0.0,
    }));
    let mut order = Vec::from_iter(0..n as u32);
    order.par_sort_by_key(|&i| (records[i as usize].a, !records[i as usize].b));
    let (a, b): (Vec<_>, Vec<_>) = records.iter().map(|record| (record.a, record.b)).unzip();
    let (records, a, b) = (&gpu.upload(&records)?, &gpu.upload(&a)?, &gpu.upload(&b)?);
    let fields = [field!(Record, a), field!(Record, b).descending()];
    timer.row(("argsort_by_fields", 16 * n), out, &order, |out| {
        gpu.argsort_by_fields(records, fields).run_into(out)
    })?;
    timer.row(("argsort_columns", 12 * n), out, &order, |out| {
        gpu.argsort_columns().ascending(a).descending(b).run_into(out)
    })
}

/// Sorted keys, of which each comes 16 times.
fn after_a_sort(timer: &Timer) -> Result<()> {
    let (&Timer { gpu, n, .. }, runs) = (timer, timer.n.div_ceil(16));
    let (keys, heads) = (
        &gpu.upload(&Vec::from_iter((0..n as u32).map(|i| i / 16)))?,
        Vec::from_iter(0..runs as u32),
    );
    let (unique, count) = (&mut gpu.zeros(n)?, &mut gpu.zeros::<u32>(1)?);
    timer.row(
        ("run_length_encode", 4 * n + 8 * runs),
        &mut gpu.zeros::<u32>(n)?,
        &vec![16; n / 16],
        |out| gpu.run_length_encode(keys).run_into(unique, out, count),
    )?;
    let (offsets, heads) = (Vec::from_iter(heads.iter().map(|key| 16 * key)), &gpu.upload(&heads)?);
    timer.row(("lower_bound", 4 * n + 8 * runs), &mut gpu.zeros(runs)?, &offsets, |out| {
        gpu.lower_bound(keys, heads).run_into(out)
    })
}
