//! Results equal the standard library's.

use anyhow::{Result, ensure};
use gpusort::internals::launches;
use gpusort::{Algorithm, Buffer, FloatOrder, Gpu, RawSlice};
use gpusort_inputs::{Distribution, TestKey, for_each_key};
use rand::rngs::SmallRng;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use super::bit_range::BitRange;
use super::check::{Parts, Trial, holds, noise, sorted};
use super::{Case, Needs, Rig, cases};

pub const ALGORITHMS: [Algorithm; 3] =
    [Algorithm::Adaptive, Algorithm::EightBit, Algorithm::TwoBit];

pub fn cases() -> Vec<Case> {
    let case = |name, key, run| Case { name: format!("{name}_{key}"), needs: Needs::Shapes, run };
    let mut all = cases! {
        Shapes: counting_sort;
        Backend: signed_zeros, descending_keeps_ties, empty_bit_range, odd_and_large_values,
            misaligned_values, gather, every_scale_at_once;
        Emulator: hundred_thousand_keys;
    };
    all.extend(for_each_key!(K => case("random", K::NAME, random::<K>)));
    all.extend(for_each_key!(K in u16, u32, u64 => case("edges", K::NAME, edges::<K>)));
    all.extend(
        for_each_key!(K in u32, f64, u128 => case("distributions", K::NAME, distributions::<K>)),
    );
    all
}

/// A function that runs a trial, with one type of values or indices.
type Form = fn(&Trial, &Gpu) -> Result<()>;

/// Draws every option of a whole sort.
pub fn draw<K: BitRange>(rig: &Rig, rng: &mut SmallRng) -> (Trial, Form) {
    let len = rng.random_range(0..=rig.setup.max_len) >> [0, 0, 1, 3, 6, 9].choose(rng).unwrap();
    let (a, b) = (rng.random_range(0..=K::BITS), rng.random_range(0..=K::BITS));
    let trial = Trial {
        len,
        distribution: Distribution::all().choose(rng).unwrap(),
        seed: rng.random_range(0..1 << 20),
        algorithm: ALGORITHMS[*[0, 0, 0, 0, 1, 2].choose(rng).unwrap()],
        descending: rng.random(),
        float_order: *[FloatOrder::Total, FloatOrder::Numeric].choose(rng).unwrap(),
        tie_percent: *[0, 0, 1, 30, 100].choose(rng).unwrap(),
        bits: rng.random_bool(0.3).then_some(a.min(b)..a.max(b)),
        offset: rng.random_range(0..4),
        device_len: rng.random_bool(0.25).then(|| rng.random_range(0..=len as u32 * 5 / 4)),
        parts: Parts::Whole,
    };
    let forms = [
        Trial::sort::<K, ()>,
        Trial::sort::<K, ()>,
        Trial::sort::<K, u32>,
        Trial::sort::<K, u64>,
        Trial::sort::<K, u16>,
        Trial::sort::<K, [u32; 3]>,
        Trial::argsort::<K, u32>,
        Trial::argsort::<K, u64>,
    ];
    (trial, *forms.choose(rng).unwrap())
}

/// The source of a property test's draws, which differ from one type of key to the next.
pub fn rng_for<K: TestKey>() -> SmallRng {
    SmallRng::seed_from_u64(K::NAME.bytes().map(u64::from).sum())
}

fn random<K: BitRange>(rig: &Rig) -> Result<()> {
    let rng = &mut rng_for::<K>();
    (0..rig.setup.draws)
        .map(|_| draw::<K>(rig, rng))
        .try_for_each(|(trial, form)| form(&trial, &rig.gpu))
}

/// Lengths around every tile, and around every length at which the launches change.
fn edges<K: BitRange>(rig: &Rig) -> Result<()> {
    for algorithm in ALGORITHMS {
        for len in edge_lengths::<K, ()>(rig, algorithm)? {
            Trial { algorithm, offset: len % 4, ..Trial::of(len, Distribution::Uniform) }
                .sort::<K, ()>(&rig.gpu)?;
        }
    }
    for len in edge_lengths::<K, u32>(rig, Algorithm::Adaptive)? {
        Trial::of(len, Distribution::Uniform).sort::<K, u32>(&rig.gpu)?;
    }
    Ok(())
}

fn edge_lengths<K: TestKey, V: bytemuck::Pod>(
    rig: &Rig,
    algorithm: Algorithm,
) -> Result<Vec<usize>> {
    let modules = |len| {
        // SAFETY: these are only planned for, never run on.
        let (mut keys, mut values) =
            unsafe { (RawSlice::<K>::new(1 << 40, len), RawSlice::<V>::new(2 << 40, len)) };
        launches(&rig.gpu.sort(&mut keys).values(&mut values).algorithm(algorithm))
    };
    let (max_len, kernels) = (rig.setup.max_len, rig.setup.tuning.kernels());
    let (mut edges, mut from) = (vec![1, 32], 2);
    while from < max_len {
        let used = modules(from)?;
        edges.extend(
            kernels
                .iter()
                .filter(|kernel| used.contains(&kernel.module()))
                .map(|kernel| kernel.tile as usize),
        );
        // Bisects for the first length with other launches.
        let mut to = max_len;
        while from + 1 < to {
            let middle = from.midpoint(to);
            *(if modules(middle)? == used { &mut from } else { &mut to }) = middle;
        }
        edges.extend((to < max_len).then_some(from));
        from = to;
    }
    let mut lengths: Vec<_> = edges.iter().flat_map(|edge| [edge - 1, *edge, edge + 1]).collect();
    lengths.sort_unstable();
    lengths.dedup();
    Ok(lengths)
}

fn distributions<K: BitRange>(rig: &Rig) -> Result<()> {
    let Rig { gpu, setup } = rig;
    for (i, distribution) in Distribution::all().enumerate() {
        let trial = Trial::of(setup.max_len - i, distribution);
        trial.sort::<K, ()>(gpu)?;
        if setup.draws > 8 {
            trial.sort::<K, u32>(gpu)?;
            Trial::of(setup.max_len / 5 - i, distribution).sort::<K, ()>(gpu)?;
            Trial::of(setup.max_len / 5 - i, distribution).argsort::<K, u32>(gpu)?;
            for algorithm in [Algorithm::EightBit, Algorithm::TwoBit] {
                Trial { algorithm, ..Trial::of(setup.max_len / 9, distribution) }
                    .sort::<K, ()>(gpu)?;
            }
        }
    }
    Ok(())
}

/// Keys whose magnitudes span the whole type overflow their buckets in round after round.
fn every_scale_at_once(Rig { gpu, setup }: &Rig) -> Result<()> {
    let input: Vec<_> =
        noise::<u128>(setup.max_len * 4, 1).iter().map(|key| key >> (key % 128)).collect();
    let mut keys = gpu.upload(&input)?;
    gpu.sort(&mut keys).run()?;
    holds(&keys, &sorted(&input))
}

fn counting_sort(rig: &Rig) -> Result<()> {
    fn check<K: BitRange>(gpu: &Gpu, trial: Trial) -> Result<()> {
        let modules = launches(&gpu.sort(&mut gpu.zeros::<K>(trial.len)?))?;
        ensure!(modules[0].starts_with("counting"), "{modules:?}");
        trial.sort::<K, ()>(gpu)
    }
    for (offset, distribution) in Distribution::all().enumerate() {
        check::<i8>(
            &rig.gpu,
            Trial { offset, descending: offset % 2 == 0, ..Trial::of(20_003, distribution) },
        )?;
    }
    let len = (rig.setup.tuning.keys_per_counter as usize) << 16;
    for device_len in [Some(3), Some(len as u32 / 2 + 1), None] {
        let trial = Trial { offset: 3, device_len, ..Trial::of(len, Distribution::Normal) };
        check::<half::f16>(&rig.gpu, trial)?;
    }
    Ok(())
}

/// The emulator as users get it.
fn hundred_thousand_keys(_: &Rig) -> Result<()> {
    Trial::of(100_000, Distribution::Uniform).sort::<u32, ()>(&Gpu::emulated())
}

fn signed_zeros(Rig { gpu, .. }: &Rig) -> Result<()> {
    for algorithm in ALGORITHMS {
        let keys = gpu.upload(&[0.0f32, -0.0, 0.0, f32::NAN, -f32::NAN, f32::NEG_INFINITY])?;
        holds(&gpu.argsort(&keys).algorithm(algorithm).run()?, &[4u32, 5, 1, 0, 2, 3])?;
    }
    Ok(())
}

fn descending_keeps_ties(Rig { gpu, .. }: &Rig) -> Result<()> {
    for algorithm in ALGORITHMS {
        let keys = gpu.upload(&[0, 1, 0])?;
        holds(&gpu.argsort(&keys).algorithm(algorithm).descending().run()?, &[1u64, 0, 2])?;
    }
    Ok(())
}

fn empty_bit_range(Rig { gpu, setup }: &Rig) -> Result<()> {
    for (algorithm, bit) in
        ALGORITHMS.into_iter().flat_map(|algorithm| [0, 13, 32].map(|bit| (algorithm, bit)))
    {
        for len in [100, setup.max_len / 4] {
            let trial =
                Trial { algorithm, bits: Some(bit..bit), ..Trial::of(len, Distribution::Uniform) };
            trial.sort::<u32, u32>(gpu)?;
            trial.argsort::<u32, u32>(gpu)?;
        }
    }
    Ok(())
}

fn odd_and_large_values(Rig { gpu, .. }: &Rig) -> Result<()> {
    for algorithm in ALGORITHMS {
        let trial = Trial { algorithm, offset: 1, ..Trial::of(700, Distribution::Distinct256) };
        let _: [(); 7] = for_each_key!(V in u8, [u8; 3], [u8; 7], [u8; 9], [f32; 3], u128, [u64; 128] => {
            trial.sort::<u16, V>(gpu)?
        });
    }
    Ok(())
}

/// Values of 4 or 8 bytes need not be aligned as integers of that size are.
fn misaligned_values(Rig { gpu, .. }: &Rig) -> Result<()> {
    let input: Vec<u32> = (0..1000).rev().collect();
    let (mut keys, bytes) = (gpu.upload(&input)?, noise::<u8>(8001, 1));
    let values = gpu.upload(&bytes)?;
    // SAFETY: the slice lies within a buffer of this stream, which outlives the sort.
    let mut view = unsafe { RawSlice::<[u8; 8]>::new(values.address() + 1, 1000) };
    gpu.sort(&mut keys).values(&mut view).run()?;
    let reversed = bytes[1..].chunks(8).rev().flatten().copied();
    holds(&values, &[bytes[0]].into_iter().chain(reversed).collect::<Vec<_>>())
}

fn gather(Rig { gpu, .. }: &Rig) -> Result<()> {
    fn check<T: bytemuck::Pod, I: gpusort::Index + TestKey>(gpu: &Gpu) -> Result<()> {
        let source = noise::<T>(500, 2);
        let picks: Vec<_> =
            noise::<u16>(1500, 3).iter().map(|&pick| usize::from(pick) % 499).collect();
        let indices: Vec<_> = picks.iter().map(|&pick| I::of_bits(pick as u128)).collect();
        let (buffer, indices, len) =
            (gpu.upload(&source)?, gpu.upload(&indices)?, gpu.upload(&[1234u32])?);
        let mut expected: Vec<_> = picks.iter().map(|pick| source[1 + pick]).collect();
        holds(&gpu.gather(&buffer.slice(1..)?, &indices).run()?, &expected)?;

        expected[1234..].fill(T::zeroed());
        let shortened: Buffer<T> =
            gpu.gather(&buffer.slice(1..)?, &indices).len_from(&len).run()?;
        holds(&shortened, &expected)
    }
    let _: [(); 8] = for_each_key!(T in (), u8, u16, [u8; 3], f32, u64, [u32; 3], [u128; 4] => {
        check::<T, u32>(gpu).and(check::<T, u64>(gpu))?
    });
    Ok(())
}
