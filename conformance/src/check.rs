//! Runs one sort, and compares all that it could have touched with what `slice::sort_by` gives.

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use bytemuck::Pod;
use gpusort::internals::reveal_sample;
use gpusort::{Algorithm, Buffer, FloatOrder, Gpu};
use gpusort_inputs::{Distribution, TestKey};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use super::bit_range::BitRange;
use super::scratch_bound::Sizes;

/// How a trial divides its keys into spans.
#[derive(Clone)]
pub enum Parts {
    Whole,
    Rows(usize),
    Segments(Vec<usize>),
}

impl fmt::Debug for Parts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Whole => write!(f, "whole"),
            Self::Rows(width) => write!(f, "rows of {width}"),
            Self::Segments(offsets) => write!(f, "{} offsets", offsets.len()),
        }
    }
}

/// One sort to try.
#[derive(Clone, Debug)]
pub struct Trial {
    pub len: usize,
    pub distribution: Distribution,
    pub seed: u64,
    pub algorithm: Algorithm,
    pub descending: bool,
    pub float_order: FloatOrder,
    /// See [`with_ties`].
    pub tie_percent: u8,
    /// Ignored for keys that are not unsigned.
    pub bits: Option<Range<u32>>,
    /// Elements of each buffer before the view that is sorted. One more follows it.
    pub offset: usize,
    pub device_len: Option<u32>,
    pub parts: Parts,
}

impl Trial {
    pub fn of(len: usize, distribution: Distribution) -> Self {
        let (seed, algorithm) = (len as u64, Algorithm::default());
        Self {
            len,
            distribution,
            seed,
            algorithm,
            descending: false,
            float_order: FloatOrder::Total,
            tie_percent: 0,
            bits: None,
            offset: 0,
            device_len: None,
            parts: Parts::Whole,
        }
    }

    pub fn view(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    pub fn input<K: TestKey>(&self) -> Vec<K> {
        let mut keys = noise(self.offset + self.len + 1, self.seed);
        self.distribution.fill(&mut keys[self.view()], self.seed);
        with_ties(keys, self.tie_percent, self.seed)
    }

    pub fn offsets(&self) -> Vec<u32> {
        match &self.parts {
            Parts::Whole => vec![0, self.len as u32],
            Parts::Rows(width) => (0..=self.len as u32).step_by(*width).collect(),
            Parts::Segments(offsets) => offsets.iter().map(|&offset| offset as u32).collect(),
        }
    }

    /// The `Gpu` to run on. Input that is built to mislead the sample needs the seed it was built for.
    pub fn device(&self, gpu: &Gpu) -> Gpu {
        if self.distribution == Distribution::FoolsSample {
            reveal_sample(gpu)
        } else {
            gpu.clone()
        }
    }

    /// The sizes that bound the scratch, for offsets of type `O`.
    fn sizes<K: TestKey, V, O>(&self, is_argsort: bool) -> Sizes {
        let offsets = if let Parts::Segments(offsets) = &self.parts { offsets.len() } else { 0 };
        Sizes {
            len: self.len,
            key_bytes: size_of::<K>(),
            value_bytes: size_of::<V>(),
            is_argsort,
            is_numeric: K::IS_FLOAT && self.float_order == FloatOrder::Numeric,
            is_whole: matches!(self.parts, Parts::Whole),
            offset_bytes: offsets * size_of::<O>(),
        }
    }

    /// For each position that is sorted: the start of its span, the position, and its element's old
    /// index in the span. Positions count from the start of the buffer.
    pub fn moves<K: BitRange>(&self, keys: &[K]) -> Vec<[usize; 3]> {
        let place =
            |offset: u32| self.offset + offset.min(self.device_len.unwrap_or(offset)) as usize;
        let spans = |pair: &[u32]| {
            let (start, end) = (place(pair[0]), place(pair[1]));
            (start..).zip(self.order(&keys[start..end])).map(move |(to, from)| [start, to, from])
        };
        self.offsets().windows(2).flat_map(spans).collect()
    }

    /// The stable order of one span of `keys`, as the index of the key at each position.
    pub fn order<K: BitRange>(&self, keys: &[K]) -> Vec<usize> {
        let compared = |&key: &K| match &self.bits {
            Some(bits) if K::HAS_BITS => K::of_bits(
                key.bits().unbounded_shl(128 - bits.end).unbounded_shr(128 - bits.len() as u32),
            ),
            _ => key,
        };
        let mut pairs: Vec<_> = keys.iter().map(compared).zip(0u32..).collect();
        let compare = |a: &K, b: &K| a.compare_in(b, self.float_order);
        pairs.sort_by(|(a, _), (b, _)| if self.descending { compare(b, a) } else { compare(a, b) });
        pairs.into_iter().map(|(_, from)| from as usize).collect()
    }

    /// Sorts keys with values of type `V`, or alone if that is `()`.
    pub fn sort<K: BitRange, V: Pod>(&self, gpu: &Gpu) -> Result<()> {
        let gpu = &self.device(gpu);
        let attempt = || {
            let input = self.input::<K>();
            let payload: Vec<V> = noise(input.len(), !self.seed);
            let (mut keys, mut values) = (gpu.upload(&input)?, gpu.upload(&payload)?);
            let len = self.device_len.map(|len| gpu.upload(&[len])).transpose()?;
            let offsets = gpu.upload(&self.offsets())?;

            let (mut key_view, mut value_view) =
                (keys.slice_mut(self.view())?, values.slice_mut(self.view())?);
            let mut sort =
                gpu.sort(&mut key_view).algorithm(self.algorithm).float_order(self.float_order);
            sort = if size_of::<V>() > 0 { sort.values(&mut value_view) } else { sort };
            sort = if self.descending { sort.descending() } else { sort };
            sort = self.bits.iter().fold(sort, |sort, bits| K::sort_by_bits(sort, bits.clone()));
            sort = match self.parts {
                Parts::Whole => sort,
                Parts::Rows(width) => sort.rows(width),
                Parts::Segments(_) => sort.segments(&offsets),
            };
            sort = len.iter().fold(sort, |sort, len| sort.len_from(len));
            self.sizes::<K, V, u32>(false).check(sort.scratch_bytes()?)?;
            sort.run()?;

            let moves = self.moves(&input);
            holds(&keys, &permuted(&input, &moves)).context("keys")?;
            holds(&values, &permuted(&payload, &moves)).context("values")
        };
        attempt()
            .with_context(|| format!("{} keys, {}-byte values, {self:?}", K::NAME, size_of::<V>()))
    }

    /// Finds the order of keys, as indices of type `I`.
    pub fn argsort<K: BitRange, I: gpusort::Index + TestKey>(&self, gpu: &Gpu) -> Result<()> {
        let gpu = &self.device(gpu);
        let attempt = || {
            let input = self.input::<K>();
            let mut expected: Vec<I> = noise(input.len(), !self.seed);
            let (keys, mut indices) = (gpu.upload(&input)?, gpu.upload(&expected)?);
            let len = self.device_len.map(|len| gpu.upload(&[u64::from(len)])).transpose()?;
            let offsets = gpu.upload(&Vec::from_iter(self.offsets().into_iter().map(u64::from)))?;

            let view = keys.slice(self.view())?;
            let mut argsort =
                gpu.argsort(&view).algorithm(self.algorithm).float_order(self.float_order);
            argsort = if self.descending { argsort.descending() } else { argsort };
            argsort = self
                .bits
                .iter()
                .fold(argsort, |argsort, bits| K::argsort_by_bits(argsort, bits.clone()));
            argsort = match self.parts {
                Parts::Whole => argsort,
                Parts::Rows(width) => argsort.rows(width),
                Parts::Segments(_) => argsort.segments(&offsets),
            };
            let argsort = len.iter().fold(argsort, |argsort, len| argsort.len_from(len));
            self.sizes::<K, I, u64>(true).check(argsort.scratch_bytes::<I>()?)?;
            argsort.run_into(&mut indices.slice_mut(self.view())?)?;

            for [_, to, from] in self.moves(&input) {
                expected[to] = I::of_bits(from as u128);
            }
            holds(&keys, &input).context("keys")?;
            holds(&indices, &expected).context("indices")
        };
        attempt().with_context(|| format!("{} keys, {} indices, {self:?}", K::NAME, I::NAME))
    }

    /// Like [`sort`](Self::sort) and then [`argsort`](Self::argsort), on host slices. These have no
    /// length on the device, and the default algorithm goes unnamed.
    pub fn on_host<K: BitRange, V: Pod>(&self, gpu: &Gpu, limit: usize) -> Result<()> {
        let trial = Self { device_len: None, ..self.clone() };
        macro_rules! with_options {
            ($builder:expr, $bits:path, $offsets:expr) => {{
                let mut builder = $builder.device_memory_limit(limit).float_order(self.float_order);
                builder = if self.descending { builder.descending() } else { builder };
                builder =
                    self.bits.iter().fold(builder, |builder, bits| $bits(builder, bits.clone()));
                if self.algorithm != Algorithm::default() {
                    builder = builder.algorithm(self.algorithm);
                }
                match self.parts {
                    Parts::Whole => builder,
                    Parts::Rows(width) => builder.rows(width),
                    Parts::Segments(_) => builder.segments($offsets),
                }
            }};
        }
        let gpu = &self.device(gpu);
        let attempt = || {
            let (input, offsets) = (self.input::<K>(), self.offsets());
            let (payload, moves) = (noise::<V>(input.len(), !self.seed), trial.moves(&input));
            let (mut keys, mut values) = (input.clone(), payload.clone());
            let sort = gpu.sort_host(&mut keys[self.view()]).values(&mut values[self.view()]);
            with_options!(sort, K::host_sort_by_bits, &offsets).run()?;
            same(&keys, &permuted(&input, &moves)).context("keys")?;
            same(&values, &permuted(&payload, &moves)).context("values")?;

            let (mut expected, argsort) =
                (vec![0; self.len], gpu.argsort_host(&input[self.view()]));
            moves.iter().for_each(|&[_, to, from]| expected[to - self.offset] = from as u32);
            same(&with_options!(argsort, K::host_argsort_by_bits, &offsets).run()?, &expected)
                .context("indices")
        };
        attempt().with_context(|| {
            format!("{} keys, {}-byte values, limit {limit}, {self:?}", K::NAME, size_of::<V>())
        })
    }
}

fn permuted<T: Copy>(input: &[T], moves: &[[usize; 3]]) -> Vec<T> {
    let mut output = input.to_vec();
    moves.iter().for_each(|&[start, to, from]| output[to] = input[start + from]);
    output
}

/// Elements of random bytes.
pub fn noise<T: Pod>(len: usize, seed: u64) -> Vec<T> {
    let mut elements = bytemuck::zeroed_vec(len);
    if size_of::<T>() > 0 {
        SmallRng::seed_from_u64(seed).fill_bytes(bytemuck::cast_slice_mut(&mut elements));
    }
    elements
}

/// Replaces this percentage of float keys by zeros, infinities and NaNs, of both signs and any payload.
pub fn with_ties<K: TestKey>(mut keys: Vec<K>, percent: u8, seed: u64) -> Vec<K> {
    if K::IS_FLOAT && percent > 0 {
        let (sign, infinity) = (1 << (K::BITS - 1), K::of_real(f64::INFINITY).bits());
        let draws = noise::<[u64; 3]>(keys.len(), seed + 1);
        for (key, [chance, kind, bits]) in keys.iter_mut().zip(draws) {
            let bits = u128::from(bits);
            let magnitudes = [0, 0, 0, infinity, infinity + 1, sign - 1, infinity | bits];
            if chance % 100 < percent.into() {
                *key = K::of_bits(magnitudes[kind as usize % magnitudes.len()] | bits & sign);
            }
        }
    }
    keys
}

/// `keys` in the standard library's order.
pub fn sorted<K: TestKey>(keys: &[K]) -> Vec<K> {
    let mut keys = keys.to_vec();
    keys.par_sort_unstable_by(K::compare);
    keys
}

/// Checks a buffer bit for bit.
pub fn holds<T: Pod>(buffer: &Buffer<T>, expected: &[T]) -> Result<()> {
    same(&buffer.to_vec()?, expected)
}

/// Checks a slice bit for bit.
pub fn same<T: Pod>(found: &[T], expected: &[T]) -> Result<()> {
    ensure!(found.len() == expected.len(), "{} elements, not {}", found.len(), expected.len());
    if size_of::<T>() == 0
        || bytemuck::cast_slice::<T, u8>(found) == bytemuck::cast_slice::<T, u8>(expected)
    {
        return Ok(());
    }
    let pairs = found.iter().map(bytemuck::bytes_of).zip(expected.iter().map(bytemuck::bytes_of));
    let mut wrong = pairs.enumerate().filter(|(_, (a, b))| a != b);
    let (i, (a, b)) = wrong.next().expect("the bytes differ");
    bail!("element {i} has bytes {a:02x?}, not {b:02x?}, and {} more are wrong", wrong.count())
}
