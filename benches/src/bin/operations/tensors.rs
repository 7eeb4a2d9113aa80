//! Sorts as frameworks ask for them: out of place, in the numeric order, with 64-bit indices, and along
//! any axis. The keys are normal `f32`, with no NaN and no `-0.0`.

use anyhow::Result;
use gpusort::FloatOrder::{Numeric, Total};
use gpusort_inputs::Distribution;
use rayon::prelude::*;

use crate::timer::{Input, Timer, Traffic, check, order_by, permuted};

/// The rows of the matrix whose columns are sorted, and the width of rows that have a pitch of 1,024.
const HEIGHT: usize = 256;
const WIDTH: usize = 1000;

pub fn time(timer: &Timer, input: &Input) -> Result<()> {
    let floats: Vec<f32> = Distribution::Normal.generate(timer.n, 1);
    let floats = Vec::from_iter(floats.iter().map(|key| key + 0.0));
    whole(timer, &floats)?;
    strided(timer, &floats)?;
    seven_columns(timer, input)
}

/// An integer that sorts as the float does.
fn ordinal(key: f32) -> i32 {
    key.abs().to_bits().cast_signed() * key.signum() as i32
}

fn whole(timer @ &Timer { gpu, n, .. }: &Timer, floats: &[f32]) -> Result<()> {
    let order = order_by(n, |i| ordinal(floats[i]));
    let (sorted, wide) =
        (permuted(floats, &order), Vec::from_iter(order.iter().map(|&i| i64::from(i))));
    let (keys, out) = (&gpu.upload(floats)?, &mut gpu.zeros(n)?);
    let (narrow_out, wide_out) = (&mut gpu.zeros(n)?, &mut gpu.zeros(n)?);
    for (suffix, order_of_floats) in [("", Total), ("_numeric", Numeric)] {
        let name = |call: &str| format!("{call}{suffix}");
        let in_place = |keys: &mut _| gpu.sort::<f32>(keys).float_order(order_of_floats).run();
        timer.time(
            (&name("sort_f32"), Traffic::Device(8 * n)),
            out,
            |out| gpu.copy(keys, out),
            in_place,
        )?;
        check(&name("sort_f32"), out, &sorted)?;
        let (sort, argsort) = (
            || gpu.sorted(keys).float_order(order_of_floats),
            || gpu.argsort(keys).float_order(order_of_floats),
        );
        timer.row((&name("sorted_f32"), 8 * n), out, &sorted, |out| sort().run_into(out))?;
        timer.row((&name("argsort_f32_u32"), 8 * n), narrow_out, &order, |out| {
            argsort().run_into(out)
        })?;
        timer.row((&name("argsort_f32_i64"), 12 * n), wide_out, &wide, |out| {
            argsort().run_into(out)
        })?;
        timer.row((&name("sorted_f32_i64"), 16 * n), wide_out, &wide, |indices| {
            sort().with_indices().run_into(out, indices)
        })?;
    }
    Ok(())
}

fn strided(timer @ &Timer { gpu, n, .. }: &Timer, floats: &[f32]) -> Result<()> {
    let (keys, out, columns) = (&gpu.upload(floats)?, &mut gpu.upload(floats)?, n / HEIGHT);
    // Each key of the padding is a span of its own.
    let in_rows =
        order_by(n, |i| if i % 1024 < WIDTH { (i - i % 1024, ordinal(floats[i])) } else { (i, 0) });
    timer.row(("sorted_with_pitch", 8 * n), out, &permuted(floats, &in_rows), |out| {
        gpu.sorted(keys).rows(WIDTH).pitch(1024).run_into(out)
    })?;

    let in_columns = order_by(n, |i| (i % columns, ordinal(floats[i])));
    let row_of =
        |at: usize| (in_columns[at % columns * HEIGHT + at / columns] as usize / columns) as i64;
    let rows: Vec<_> = (0..n).into_par_iter().map(row_of).collect();
    timer.row(("sorted_axis0_f32_i64", 16 * n), &mut gpu.zeros(n)?, &rows, |indices| {
        gpu.sorted(keys).with_indices().axis(&[HEIGHT, columns], 0).run_into(out, indices)
    })
}

/// A sort with seven columns of values, and the same from an argsort and gathers into other buffers.
fn seven_columns(timer @ &Timer { gpu, n, .. }: &Timer, input: &Input) -> Result<()> {
    let copies = || (0..8).map(|_| gpu.upload(&input.random)).collect::<gpusort::Result<Vec<_>>>();
    let (original, mut columns, mut order) = (copies()?, copies()?, gpu.zeros::<u32>(n)?);
    timer.time(
        ("sort_with_7_columns", Traffic::Device(64 * n)),
        &mut columns,
        |columns| columns.iter_mut().try_for_each(|column| gpu.copy(&original[0], column)),
        |columns| {
            let (keys, values) = columns.split_first_mut().expect("there are eight");
            values.iter_mut().fold(gpu.sort(keys), |sort, column| sort.values(column)).run()
        },
    )?;
    columns.iter().try_for_each(|column| check("sort_with_7_columns", column, &input.sorted))?;
    timer.call(("argsort_and_7_gathers", Traffic::Device(64 * n)), || {
        gpu.sorted(&original[0]).with_indices().run_into(&mut columns[0], &mut order)?;
        let mut pairs = original.iter().zip(&mut columns).skip(1);
        pairs.try_for_each(|(from, to)| gpu.gather(from, &order).run_into(to))
    })?;
    check("argsort_and_7_gathers", &order, &input.order)
}
