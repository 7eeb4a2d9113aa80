//! Rows and segments.

use std::ops::Range;

use anyhow::Result;
use gpusort::{Algorithm, Error, RawSlice};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::bit_range::BitRange;
use super::check::{Parts, Trial, holds, noise};
use super::errors::fails;
use super::results::{draw, rng_for};
use super::{Case, Needs, Rig, cases};

pub fn cases() -> Vec<Case> {
    let mut all = cases! {
        Shapes: row_widths, segments_of_every_class;
        Backend: gaps_stay_untouched, empty_segments, bad_offsets, bad_rows, segments_in_a_graph;
    };
    all.extend(for_each_key!(K in u8, i16, half::bf16, u32, f32, i64, f64, u128 => {
        Case { name: format!("random_spans_{}", K::NAME), needs: Needs::Shapes, run: random::<K> }
    }));
    all
}

/// A number up to `most`, of any magnitude.
pub fn any_size(rng: &mut SmallRng, most: usize) -> usize {
    let bound = most >> rng.random_range(0..=most.max(1).ilog2());
    rng.random_range(bound / 2..=bound)
}

/// Divides a trial into rows or segments of any lengths.
pub fn draw_parts(trial: &mut Trial, rng: &mut SmallRng) {
    let longest = any_size(rng, trial.len).max(trial.len / rng.random_range(1..=500)).max(1);
    trial.algorithm = Algorithm::Adaptive;
    if rng.random() {
        (trial.len, trial.parts) = (trial.len / longest * longest, Parts::Rows(longest));
    } else {
        let first = any_size(rng, trial.len / 8);
        let next = |&offset: &usize| Some(offset + any_size(rng, longest + 1));
        let offsets = std::iter::successors(Some(first), next).take_while(|&end| end <= trial.len);
        trial.parts = Parts::Segments(offsets.collect());
    }
}

pub fn draw_spans<K: BitRange>(rig: &Rig, rng: &mut SmallRng) -> Result<()> {
    let (mut trial, form) = draw::<K>(rig, rng);
    draw_parts(&mut trial, rng);
    form(&trial, &rig.gpu)
}

fn random<K: BitRange>(rig: &Rig) -> Result<()> {
    let rng = &mut rng_for::<K>();
    (0..rig.setup.draws).try_for_each(|_| draw_spans::<K>(rig, rng))
}

/// Lengths around each at which a span changes its class.
fn class_edges(rig: &Rig) -> Vec<usize> {
    let tuning = rig.setup.tuning;
    let blocks =
        tuning.many_blocks.iter().chain(tuning.one_block).map(|family| family.sort.tile as usize);
    let edges =
        (0..=10).map(|log| 1 << log).chain(blocks).filter(|&edge| edge < rig.setup.max_len / 4);
    let mut lengths: Vec<_> = edges.flat_map(|edge| [edge, edge + 1]).collect();
    lengths.sort_unstable();
    lengths.dedup();
    lengths
}

fn row_widths(rig: &Rig) -> Result<()> {
    let (rng, most) = (&mut SmallRng::seed_from_u64(1), rig.setup.max_len);
    let widths = class_edges(rig).into_iter().chain([32_000, 128_256, most / 3, most / 2]);
    for width in widths.filter(|&width| width <= most / 2) {
        // Few rows and many take different kernels.
        let rows = (most / width).min(if rig.setup.driver.is_some() {
            *[3, 200].choose(rng).unwrap()
        } else {
            4
        });
        let trial = Trial::of(rows * width, Distribution::all().choose(rng).unwrap());
        let forms = [Trial::sort::<f32, ()>, Trial::sort::<f32, u32>, Trial::argsort::<u64, u32>];
        let forms = forms.sample(rng, if rig.setup.draws > 8 { 3 } else { 1 });
        let trial = Trial { offset: width % 4, parts: Parts::Rows(width), ..trial };
        forms.into_iter().try_for_each(|form| form(&trial, &rig.gpu))?;
    }
    Ok(())
}

/// One list with all classes, and segments that need one split and two.
fn segments_of_every_class(rig: &Rig) -> Result<()> {
    let most = rig.setup.max_len;
    let edges = class_edges(rig).into_iter().filter(|&len| len <= most / 8);
    let lengths = [2 * most, 0].into_iter().chain(edges).chain([most / 6, 0, 3 * most / 2]);
    let offsets: Vec<_> =
        lengths.scan(5, |end, len| Some(std::mem::replace(end, *end + len))).collect();
    let len = offsets[offsets.len() - 1] + 3 * most / 2;
    let trial = Trial {
        parts: Parts::Segments([offsets, vec![len]].concat()),
        ..Trial::of(len + 2, Distribution::Zipf)
    };
    trial.argsort::<f32, u32>(&rig.gpu)?;
    Trial { distribution: Distribution::Normal, ..trial }.sort::<u32, ()>(&rig.gpu)
}

fn gaps_stay_untouched(Rig { gpu, .. }: &Rig) -> Result<()> {
    let trial =
        Trial { parts: Parts::Segments(vec![3, 7]), ..Trial::of(10, Distribution::Reversed) };
    trial.sort::<u32, ()>(gpu)?;
    trial.sort::<u8, [u32; 3]>(gpu)?;
    trial.argsort::<i64, u64>(gpu)
}

fn empty_segments(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, offsets) =
        (gpu.upload(&[3u32, 2, 1, 9, 8, 7, 6])?, gpu.upload(&[0u32, 3, 3, 7])?);
    let bytes = gpu.sort(&mut keys).segments(&offsets).scratch_bytes()?;
    gpu.sort(&mut keys)
        .segments(&offsets)
        .scratch(&mut gpu.upload(&noise::<u8>(bytes, 1))?)
        .run()?;
    holds(&keys, &[1, 2, 3, 6, 7, 8, 9])?;
    for (len, offsets) in [(0, vec![0]), (0, vec![0, 0]), (5, vec![5]), (5, vec![2, 2, 2])] {
        let trial =
            Trial { parts: Parts::Segments(offsets), ..Trial::of(len, Distribution::Reversed) };
        trial.sort::<u16, [u8; 9]>(gpu).and(trial.argsort::<u32, u32>(gpu))?;
    }
    Trial { parts: Parts::Rows(7), ..Trial::of(0, Distribution::Uniform) }.argsort::<u32, u32>(gpu)
}

fn bad_offsets(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (len, input) = (setup.max_len as u64, noise::<u16>(setup.max_len, 1));
    let (mut keys, mut values) =
        (gpu.upload(&input)?, gpu.upload(&noise::<[u32; 3]>(input.len(), 2))?);
    let late_descent = (0..len - 1).step_by(2).chain([0]).collect();
    for offsets in [
        vec![0, 9, 8, len],
        vec![0, 9, len + 1],
        vec![len + 1],
        vec![0, 5, 1 << 32 | 9],
        late_descent,
    ] {
        gpu.sort(&mut keys).values(&mut values).segments(&gpu.upload(&offsets)?).run()?;
        fails!(gpu.wait(), Error::BadOffsets);
        holds(&keys, &input).and(holds(&values, &noise(input.len(), 2)))?;
    }
    fails!(gpu.sort(&mut keys).segments(&gpu.zeros::<u32>(0)?).run(), Error::LengthMismatch { .. });
    Ok(())
}

fn bad_rows(Rig { gpu, .. }: &Rig) -> Result<()> {
    let (mut keys, offsets) = (gpu.upload(&[4u32, 3, 2, 1])?, gpu.upload(&[0u32, 4])?);
    for width in [0, 3, 8] {
        fails!(gpu.sort(&mut keys).rows(width).run(), Error::BadWidth { len: 4, .. });
        fails!(gpu.argsort(&keys).rows(width).run::<u32>(), Error::BadWidth { .. });
    }
    for algorithm in [Algorithm::TwoBit, Algorithm::EightBit] {
        fails!(
            gpu.sort(&mut keys).rows(2).algorithm(algorithm).run(),
            Error::WholeBuffersOnly { .. }
        );
        fails!(
            gpu.sort(&mut keys).segments(&offsets).algorithm(algorithm).run(),
            Error::WholeBuffersOnly { .. }
        );
    }
    // SAFETY: these are only planned for.
    let [mut most, mut too_many] =
        [0, 2].map(|more| unsafe { RawSlice::<u32>::new(1 << 40, (1 << 31) + more) });
    for width in [2, 1 << 16, 1 << 30] {
        gpu.sort(&mut most).rows(width).scratch_bytes()?;
    }
    gpu.sort(&mut most).segments(&offsets).scratch_bytes()?;
    gpu.sort(&mut too_many).rows(2).scratch_bytes()?;
    fails!(gpu.sort(&mut too_many).segments(&offsets).scratch_bytes(), Error::TooLong { .. });
    holds(&keys, &[4, 3, 2, 1])
}

/// The replays get new keys and new offsets.
fn segments_in_a_graph(Rig { gpu, setup }: &Rig) -> Result<()> {
    let (count, width) = (501, if setup.driver.is_some() { 128 } else { 8 });
    let buffers = (gpu.zeros::<u32>(count * width)?, gpu.zeros::<u32>(count + 1)?);
    let mut graph =
        gpu.capture(buffers, |gpu, (keys, offsets)| gpu.sort(keys).segments(offsets).run())?;
    let even: Vec<_> = (0..=count).map(|i| i * width).collect();
    let uneven = (0..=count).map(|i| if i < 400 { i } else { i * width }).collect();
    for (seed, offsets) in (0..).zip([even, uneven]) {
        let mut data = noise::<u32>(count * width, seed);
        graph.buffers().0.write(&data)?;
        graph.buffers().1.write(&Vec::from_iter(offsets.iter().map(|&offset| offset as u32)))?;
        graph.replay()?;
        let spans = offsets.windows(2).map(|pair| Range { start: pair[0], end: pair[1] });
        spans.for_each(|span| data[span].sort_unstable());
        holds(&graph.buffers().0, &data)?;
    }
    Ok(())
}
