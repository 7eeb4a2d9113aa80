//! The limit of 2^31 keys applies to a row. Rows that have more between them go in batches.

use anyhow::{Result, ensure};
use gpusort::internals::{Tuning, tune};
use gpusort::{FloatOrder, Gpu};
use gpusort_inputs::Distribution;
use rand::SeedableRng;
use rand::rngs::SmallRng;

use super::check::{Parts, Trial, holds};
use super::{Case, Rig, Setup, cases, selection, top_k};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: batches_of_sorted_rows, batches_of_selected_rows;
        HugeGpu: huge_batch_of_rows;
    }
}

fn with_small_batches(Rig { gpu, setup }: &Rig) -> Gpu {
    // SAFETY: batches may be smaller than the limit.
    unsafe { tune(gpu, Box::leak(Box::new(Tuning { max_batch_keys: 700, ..*setup.tuning }))) }
}

fn batches_of_sorted_rows(rig: &Rig) -> Result<()> {
    let gpu = &with_small_batches(rig);
    for width in [30, 300, 900] {
        let trial = Trial { parts: Parts::Rows(width), ..Trial::of(2700, Distribution::Zipf) };
        trial.sort::<u32, ()>(gpu).and(trial.sort::<u16, [u8; 12]>(gpu))?;
        Trial { float_order: FloatOrder::Numeric, tie_percent: 30, ..trial }
            .sort::<f32, u64>(gpu)?;
    }
    // A length on the device that ends in the second batch, of rows with padding.
    let (keys, len) = (gpu.upload(&Vec::from_iter((0..2000).rev()))?, gpu.upload(&[850])?);
    let order = gpu.argsort(&keys).rows(99).pitch(100).len_from(&len).run::<i64>()?;
    let index = |i: i64| (if i < 800 { 98 - i % 100 } else { 849 - i }).max(0);
    holds(&order, &Vec::from_iter((0..2000).map(index)))
}

fn batches_of_selected_rows(rig: &Rig) -> Result<()> {
    let rig = &Rig { gpu: with_small_batches(rig), setup: Setup { max_len: 3000, ..rig.setup } };
    let rng = &mut SmallRng::seed_from_u64(1);
    for _ in 0..12 {
        top_k::draw_top_k::<u32>(rig, rng).and(top_k::draw_ragged::<f32>(rig, rng))?;
        selection::draw_ranks::<u32>(rig, rng)?;
    }
    Ok(())
}

/// Each row is zero but for a one, at the index that is the row's number.
fn huge_batch_of_rows(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (rows, width) = (16_385, 131_072);
    let mut keys = gpu.zeros::<u16>(rows * width)?;
    let places = gpu.upload(&Vec::from_iter((0..rows).map(|row| (row * width + row) as u64)))?;
    gpu.scatter(&gpu.upload(&vec![1; rows])?, &places).run_into(&mut keys)?;

    let (best, indices) = gpu.top_k(&keys, 2).rows(width).run::<i32>()?;
    holds(&best, &[1, 0].repeat(rows))?;
    holds(&indices, &Vec::from_iter((0..rows as i32).flat_map(|row| [row, (row == 0).into()])))?;
    holds(&gpu.median(&keys).rows(width).run()?.1, &vec![width as u32 / 2; rows])?;

    let order = gpu.argsort(&keys).descending().rows(width).run::<i32>()?;
    let starts = gpu.upload(&Vec::from_iter((0..rows).map(|row| (row * width) as u64)))?;
    holds(&gpu.gather(&order, &starts).run()?, &Vec::from_iter(0..rows as i32))?;
    gpu.sort(&mut keys).descending().rows(width).run()?;
    holds(&gpu.gather(&keys, &starts).run()?, &vec![1; rows])?;
    ensure!(gpu.gather(&keys, &places).run()?.to_vec()?[1..].iter().all(|&key| key == 0));
    Ok(())
}
