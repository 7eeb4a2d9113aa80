//! Scans, totals, scatters, selections and searches, into the caller's buffers.

use anyhow::Result;
use gpusort_test_functions::{HAS_PTX, IsBelow, Quotient};

use crate::timer::{Input, Timer};

pub fn time(timer: &Timer, input: &Input) -> Result<()> {
    totals(timer, &input.random)?;
    moves(timer, input)?;
    after_a_sort(timer)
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

fn moves(timer: &Timer, Input { random, sorted, order }: &Input) -> Result<()> {
    let (&Timer { gpu, n, .. }, keys) = (timer, &timer.gpu.upload(random)?);
    let (out, count) = (&mut gpu.zeros::<u32>(n)?, &mut gpu.zeros::<u32>(1)?);
    let (order, in_order) = (&gpu.upload(order)?, &gpu.upload(sorted)?);
    timer.row(("copy", 8 * n), out, random, |out| gpu.copy(keys, out))?;
    timer
        .row(("gather_random", 12 * n), out, sorted, |out| gpu.gather(keys, order).run_into(out))?;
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
    timer.row(("select", 7 * n), out, &odd, |out| gpu.select(keys, flags).run_into(out, count))?;
    timer.row(("partition", 9 * n), out, &[odd, even].concat(), |out| {
        gpu.partition(keys, flags).run_into(out, count)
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
    })?;
    let ends = Vec::from_iter(offsets.iter().map(|start| start + 16));
    timer.row(("upper_bound", 4 * n + 8 * runs), &mut gpu.zeros(runs)?, &ends, |out| {
        gpu.upper_bound(keys, heads).run_into(out)
    })
}
