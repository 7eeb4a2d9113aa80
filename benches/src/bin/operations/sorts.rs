//! The sorts of device memory, in the forms that `compare` has no peer for.

use anyhow::Result;
use bytemuck::Pod;
use gpusort::{Buffer, field};
use gpusort_test_functions::{ByLast, HAS_PTX, Record};
use rayon::prelude::*;

use crate::timer::{Input, Timer, Traffic, check, order_by, permuted};

const WIDTH: usize = 1024;

pub fn time(timer: &Timer, input: &Input) -> Result<()> {
    let (gpu, Input { random, order, .. }) = (timer.gpu, input);
    let (halves, none) = (Vec::from_iter(random.iter().map(|&x| x as u16)), &[] as &[u8]);
    in_place(timer, "sort", (random, none), order, |keys, _| gpu.sort(keys).run())?;
    in_place(timer, "sort_with_u16", (random, &halves), order, |keys, values| {
        gpu.sort(keys).values(values).run()
    })?;

    let by_half = order_by(timer.n, |i| halves[i]);
    in_place(timer, "sort_u16_with_u32", (&halves, random), &by_half, |keys, values| {
        gpu.sort(keys).values(values).run()
    })?;
    in_place(timer, "sort_by_16_bits", (random, none), &by_half, |keys, _| {
        gpu.sort(keys).bits(0..16).run()
    })?;
    let in_rows = order_by(timer.n, |i| (i / WIDTH, halves[i]));
    in_place(timer, "rows_of_u16", (&halves, none), &in_rows, |keys, _| {
        gpu.sort(keys).rows(WIDTH).run()
    })?;
    if HAS_PTX {
        let wide = Vec::from_iter(random.iter().map(|&x| [0, u128::from(x)]));
        in_place(timer, "sort_by_32_bytes", (&wide, none), order, |wide, _| {
            gpu.sort_by(wide, ByLast).run()
        })?;
        in_place(timer, "sort_by_32_bytes_with_u32", (&wide, random), order, |wide, values| {
            gpu.sort_by(wide, ByLast).values(values).run()
        })?;
        let (wide, out) = (&gpu.upload(&wide)?, &mut gpu.zeros(timer.n)?);
        timer.row(("argsort_by_32_bytes", 36 * timer.n), out, order, |out| {
            gpu.argsort_by(wide, ByLast).run_into(out)
        })?;
    }
    tables(timer, input)
}

/// Two `i32` fields or columns, with ties in the first.
fn tables(timer: &Timer, Input { random, order: by_key, .. }: &Input) -> Result<()> {
    let (&Timer { gpu, n, .. }, none) = (timer, &[] as &[u8]);
    let record = |&x: &u32| Record { a: x as i32 % 1000, b: (x >> 8) as i32, c: 0.0 };
    let records: Vec<_> = random.par_iter().map(record).collect();
    in_place(timer, "sort_with_12_bytes", (random, &records), by_key, |keys, values| {
        gpu.sort(keys).values(values).run()
    })?;

    let order = order_by(n, |i| (records[i].a, !records[i].b));
    let (a, b): (Vec<_>, Vec<_>) = records.par_iter().map(|record| (record.a, record.b)).unzip();
    let fields = [field!(Record, a), field!(Record, b).descending()];
    in_place(timer, "sort_by_fields", (&records, none), &order, |records, _| {
        gpu.sort_by_fields(records, fields).run()
    })?;
    in_place(timer, "sort_columns", (&a, &b), &order, |a, b| {
        gpu.sort_columns().ascending(a).descending(b).run()
    })?;

    let (records, a, b) = (&gpu.upload(&records)?, &gpu.upload(&a)?, &gpu.upload(&b)?);
    let out = &mut gpu.zeros::<u32>(n)?;
    timer.row(("argsort_by_fields", 16 * n), out, &order, |out| {
        gpu.argsort_by_fields(records, fields).run_into(out)
    })?;
    timer.row(("argsort_columns", 12 * n), out, &order, |out| {
        gpu.argsort_columns().ascending(a).descending(b).run_into(out)
    })
}

/// Times a sort that must put two arrays in `order`. The second may be empty.
fn in_place<A: Pod + Send + Sync, B: Pod + Send + Sync>(
    timer: &Timer,
    name: &str,
    (first, second): (&[A], &[B]),
    order: &[u32],
    sort: impl Fn(&mut Buffer<A>, &mut Buffer<B>) -> gpusort::Result<()>,
) -> Result<()> {
    let (gpu, bytes) = (timer.gpu, 2 * (size_of_val(first) + size_of_val(second)));
    let input = (gpu.upload(first)?, gpu.upload(second)?);
    let mut copy = (gpu.zeros(first.len())?, gpu.zeros(second.len())?);
    timer.time(
        (name, Traffic::Device(bytes)),
        &mut copy,
        |(a, b)| gpu.copy(&input.0, a).and(gpu.copy(&input.1, b)),
        |(a, b)| sort(a, b),
    )?;
    check(name, &copy.0, &permuted(first, order))?;
    check(name, &copy.1, &permuted(second, &order[..second.len()]))
}
