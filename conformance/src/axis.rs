//! Any axis of a dense tensor, and rows with a pitch.

use anyhow::{Context, Result};
use bytemuck::Pod;
use gpusort::FloatOrder::Numeric;
use gpusort::{Error, Gpu};
use gpusort_inputs::{Distribution, TestKey};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::check::{holds, noise, with_ties};
use super::errors::fails;
use super::results::rng_for;
use super::{Case, Rig, cases};

pub fn cases() -> Vec<Case> {
    cases! {
        Backend: axis_of_awkward_shapes, axis_of_random_shapes, axis_errors;
        Shapes: pitch_at_every_width;
    }
}

/// The positions of each span along an axis, in the order of a row-major tensor's other dimensions.
fn along(shape: &[usize], axis: usize) -> Vec<Vec<usize>> {
    let (len, width): (usize, _) = (shape.iter().product(), shape[axis]);
    let stride: usize = shape[axis + 1..].iter().product();
    let firsts = (0..len).filter(|position| (position / stride).is_multiple_of(width));
    firsts.map(|first| (0..width).map(|i| first + i * stride).collect()).collect()
}

/// The indices of the keys at `span`, in their stable, descending, numeric order.
fn order<K: TestKey>(keys: &[K], span: &[usize]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..span.len());
    order.sort_by(|&a, &b| keys[span[b]].compare_in(&keys[span[a]], Numeric));
    order
}

fn keys<K: TestKey>(len: usize) -> Vec<K> {
    with_ties(Distribution::Zipf.generate(len, len as u64), 10, 1)
}

/// Checks a sort, an argsort and both forms of `sorted` of `len` keys, with these options. The
/// `spans` are the positions that each of them should sort together.
macro_rules! check_sorts {
    ($gpu:expr, $len:expr, $spans:expr, $($options:tt)*) => {{
        let (gpu, input, payload) = ($gpu, keys::<K>($len), noise::<V>($len, 2));
        let (unsorted, unnumbered) = (noise::<K>($len, 3), noise::<i64>($len, 4));
        let (mut in_place, mut values) = (input.clone(), payload.clone());
        let (mut sorted, mut indices) = (unsorted.clone(), unnumbered.clone());
        for span in $spans {
            for (&to, index) in span.iter().zip(order(&input, &span)) {
                (in_place[to], values[to]) = (input[span[index]], payload[span[index]]);
                (sorted[to], indices[to]) = (input[span[index]], index as i64);
            }
        }
        let (mut keys, mut moved) = (gpu.upload(&input)?, gpu.upload(&payload)?);
        let (mut output, mut numbers) = (gpu.upload(&unsorted)?, gpu.upload(&unnumbered)?);
        let sort = || gpu.sorted(&keys).descending().float_order(Numeric)$($options)*;
        sort().with_indices().run_into(&mut output, &mut numbers)?;
        holds(&output, &sorted).and(holds(&numbers, &indices)).context("with indices")?;
        output.write(&unsorted).and_then(|()| sort().run_into(&mut output))?;
        holds(&output, &sorted).context("sorted")?;
        numbers.write(&unnumbered)?;
        gpu.argsort(&keys).descending().float_order(Numeric)$($options)*.run_into(&mut numbers)?;
        holds(&numbers, &indices).and(holds(&keys, &input)).context("argsort")?;
        gpu.sort(&mut keys).values(&mut moved).descending().float_order(Numeric)$($options)*.run()?;
        holds(&keys, &in_place).and(holds(&moved, &values)).context("in place")
    }};
}

pub fn check<K: TestKey, V: Pod>(gpu: &Gpu, shape: &[usize], axis: usize) -> Result<()> {
    let (len, spans) = (shape.iter().product(), along(shape, axis));
    let attempt = || check_sorts!(gpu, len, &spans, .axis(shape, axis));
    attempt().with_context(|| format!("{} keys, axis {axis} of {shape:?}", K::NAME))
}

/// Empty tensors, and matrices that are narrow, flat, tiny, or just over a tile of the transpose.
fn axis_of_awkward_shapes(Rig { gpu, .. }: &Rig) -> Result<()> {
    let shapes: [&[usize]; 9] =
        [&[0, 3], &[3, 0], &[1, 7], &[7, 1], &[2, 2100], &[2100, 2], &[65, 65], &[9], &[5, 1, 3]];
    shapes.iter().try_for_each(|shape| check::<f32, [u16; 3]>(gpu, shape, 0))?;
    check::<u8, [u128; 2]>(gpu, &[700, 3, 2], 1)?;
    check::<i64, ()>(gpu, &[2, 33, 67], 1)
}

fn axis_of_random_shapes(Rig { gpu, setup }: &Rig) -> Result<()> {
    let rng = &mut rng_for::<u8>();
    (0..setup.draws / 2).try_for_each(|_| {
        let (mut shape, mut left) = (Vec::new(), setup.max_len.min(300_000) / 2);
        for _ in 0..rng.random_range(2..=4) {
            let most = (left >> rng.random_range(0..=left.ilog2())).max(1);
            let dimension = rng.random_range(most.div_ceil(2)..=most);
            shape.insert(rng.random_range(0..=shape.len()), dimension);
            left /= dimension;
        }
        let checks = [check::<u8, [u128; 2]>, check::<half::bf16, u64>, check::<f32, [u16; 3]>];
        checks.choose(rng).expect("there are some")(gpu, &shape, rng.random_range(0..shape.len()))
    })
}

fn check_pitch<K: TestKey, V: Pod>(gpu: &Gpu, [rows, width, pitch, len]: [usize; 4]) -> Result<()> {
    let spans = (0..rows).map(|row| Vec::from_iter(row * pitch..row * pitch + width));
    let spans = Vec::from_iter(spans);
    let attempt = || check_sorts!(gpu, len, &spans, .rows(width).pitch(pitch));
    attempt().with_context(|| format!("{len} {} keys, rows of {width} every {pitch}", K::NAME))
}

/// Rows for a warp, a block and the adaptive sort, in buffers that end with or without the padding.
fn pitch_at_every_width(Rig { gpu, setup }: &Rig) -> Result<()> {
    let long = setup.max_len.min(90_000) / 3;
    for (rows, width, pitch) in [(4, 0, 2), (5, 1, 3), (1, 9, 12), (9, 7, 8), (3, 150, 400)] {
        check_pitch::<f32, [u32; 3]>(gpu, [rows, width, pitch, rows * pitch])?;
    }
    check_pitch::<f32, u32>(gpu, [2, long, long + 5, 2 * long + 5])?;
    check_pitch::<half::bf16, u64>(gpu, [3, 1100, 1101, 3302])
}

fn axis_errors(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, len) = (gpu.upload(b"fedcba")?, gpu.upload(&[2u32])?);
    let shapes: [(&[usize], _); 4] = [(&[2, 2], 0), (&[2, 3], 2), (&[], 0), (&[usize::MAX, 6], 1)];
    for (shape, axis) in shapes {
        fails!(gpu.sort(&mut keys).axis(shape, axis).run(), Error::BadShape { .. });
        fails!(gpu.argsort(&keys).axis(shape, axis).run::<u32>(), Error::BadShape { .. });
    }
    for (width, pitch) in [(3, 2), (3, 4), (2, 0), (7, 8)] {
        fails!(gpu.sort(&mut keys).rows(width).pitch(pitch).run(), Error::BadPitch { .. });
    }
    fails!(gpu.sort(&mut keys).pitch(3).rows(2).run(), Error::MissingOption { .. });
    fails!(gpu.sort(&mut keys).axis(&[2, 3], 1).pitch(3).run(), Error::MissingOption { .. });
    fails!(gpu.sort(&mut keys).rows(1).pitch(2).pitch(3).run(), Error::ConflictingOptions { .. });
    fails!(gpu.sort(&mut keys).rows(3).axis(&[2, 3], 1).run(), Error::ConflictingOptions { .. });
    let cut_short = gpu.sort(&mut keys).axis(&[2, 3], 1).len_from(&len);
    fails!(cut_short.run(), Error::ConflictingOptions { .. });
    holds(&keys, b"fedcba")
}
