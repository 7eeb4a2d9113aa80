//! Sorts into another buffer, which leave their input alone.

use anyhow::{Context, Result};
use gpusort::internals::tune;
use gpusort::{Error, Gpu};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::RngExt;

use super::bit_range::BitRange;
use super::check::{Parts, Trial, holds, noise};
use super::errors::fails;
use super::results::{draw, rng_for};
use super::spans::draw_parts;
use super::{Case, Needs, Rig, cases, parts};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Shapes: sorted_on_every_path;
        Backend: sorted_into_new_buffers;
    };
    all.extend(for_each_key!(K in u8, half::f16, u32, f32, i64, u128 => {
        Case { name: format!("sorted_random_{}", K::NAME), needs: Needs::Shapes, run: random::<K> }
    }));
    all
}

impl Trial {
    /// Sorts keys into another buffer, alone or `with_indices`.
    pub fn sorted<K: BitRange>(&self, gpu: &Gpu, with_indices: bool) -> Result<()> {
        let gpu = &self.device(gpu);
        let attempt = || {
            let input = self.input::<K>();
            let (mut expected, mut order) =
                (noise::<K>(input.len(), !self.seed), noise::<i64>(input.len(), 1));
            let (keys, mut output) = (gpu.upload(&input)?, gpu.upload(&expected)?);
            let mut indices = gpu.upload(&order)?;
            let len = self.device_len.map(|len| gpu.upload(&[len as i32])).transpose()?;
            let offsets = gpu.upload::<i32>(bytemuck::cast_slice(&self.offsets()))?;

            let view = keys.slice(self.view())?;
            let mut sort = gpu.sorted(&view).algorithm(self.algorithm);
            sort = sort.float_order(self.float_order);
            sort = if self.descending { sort.descending() } else { sort };
            sort = self.bits.iter().fold(sort, |sort, bits| K::sorted_by_bits(sort, bits.clone()));
            sort = match self.parts {
                Parts::Whole => sort,
                Parts::Rows(width) => sort.rows(width),
                Parts::Segments(_) => sort.segments(&offsets),
            };
            sort = len.iter().fold(sort, |sort, len| sort.len_from(len));
            let mut to = output.slice_mut(self.view())?;
            match with_indices {
                true => sort.with_indices().run_into(&mut to, &mut indices.slice_mut(self.view())?),
                false => sort.run_into(&mut to),
            }?;

            for [start, to, from] in self.moves(&input) {
                expected[to] = input[start + from];
                order[to] = if with_indices { from as i64 } else { order[to] };
            }
            holds(&keys, &input).context("input")?;
            holds(&output, &expected).context("keys")?;
            holds(&indices, &order).context("indices")
        };
        attempt().with_context(|| format!("{} keys, indices {with_indices}, {self:?}", K::NAME))
    }
}

fn random<K: BitRange>(rig: &Rig) -> Result<()> {
    let rng = &mut rng_for::<K>();
    (0..rig.setup.draws).try_for_each(|_| {
        let mut trial = draw::<K>(rig, rng).0;
        if rng.random() {
            draw_parts(&mut trial, rng);
        }
        trial.sorted::<K>(&rig.gpu, rng.random_bool(0.3))
    })
}

/// The paths on which a sort in place has nothing to do, the counting sort, and the sort in parts.
fn sorted_on_every_path(Rig { gpu, setup }: &Rig) -> Result<()> {
    let trial = |len| Trial { offset: 1, ..Trial::of(len, Distribution::Uniform) };
    [0, 1, 2].into_iter().try_for_each(|len| trial(len).sorted::<u32>(gpu, false))?;
    for parts in [Parts::Rows(1), Parts::Segments(vec![2, 3, 3, 4, 9])] {
        Trial { parts, ..trial(10) }.sorted::<u32>(gpu, false)?;
    }
    Trial { bits: Some(3..3), ..trial(setup.max_len) }.sorted::<u32>(gpu, false)?;
    trial(30_003).sorted::<u8>(gpu, false)?;

    // SAFETY: this changes only the thresholds of a valid tuning.
    let in_parts = unsafe { tune(gpu, Box::leak(Box::new(parts::in_parts(*setup.tuning)))) };
    for distribution in [Distribution::Sorted, Distribution::Reversed, Distribution::Zipf] {
        let trial = Trial::of(setup.max_len.min(100_000), distribution);
        trial.sorted::<u32>(gpu, false)?;
        trial.sorted::<u32>(&in_parts, distribution == Distribution::Zipf)?;
    }
    Ok(())
}

fn sorted_into_new_buffers(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (keys, offsets) = (gpu.upload(b"fedcba")?, gpu.upload(&[1, 3, 5])?);
    holds(&gpu.sorted(&keys).run()?, b"abcdef")?;
    let (sorted, order) = gpu.sorted(&keys).with_indices().segments(&offsets).run::<u32>()?;
    holds(&sorted, b"\0debc\0").and(holds(&order, &[0, 1, 0, 1, 0, 0]))?;

    let mut short = gpu.upload(b"--")?;
    fails!(gpu.sorted(&keys).run_into(&mut short), Error::LengthMismatch { .. });
    fails!(gpu.sorted(&keys).rows(4).run(), Error::BadWidth { .. });
    holds(&short, b"--")
}
