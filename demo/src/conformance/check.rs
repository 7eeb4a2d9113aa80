//! Runs one sort, and compares all that it could have touched with what `slice::sort_by` gives.

use std::ops::Range;

use anyhow::{Context, Result, bail};
use bytemuck::Pod;
use gpusort::{Algorithm, Argsort, Buffer, Gpu, Sort};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use rayon::prelude::*;

use crate::{Distribution, TestKey};

/// One sort to try.
#[derive(Clone, Debug)]
pub struct Trial {
    pub len: usize,
    pub distribution: Distribution,
    pub seed: u64,
    pub algorithm: Algorithm,
    pub descending: bool,
    /// Ignored for keys that are not unsigned.
    pub bits: Option<Range<u32>>,
    /// Elements of each buffer before the view that is sorted. One more follows it.
    pub offset: usize,
    pub device_len: Option<u32>,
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
            bits: None,
            offset: 0,
            device_len: None,
        }
    }

    fn view(&self) -> Range<usize> {
        self.offset..self.offset + self.len
    }

    fn input<K: TestKey>(&self) -> Vec<K> {
        let mut keys = noise(self.offset + self.len + 1, self.seed);
        self.distribution.fill(&mut keys[self.view()], self.seed);
        keys
    }

    /// For each place in the view that is sorted, the one that its element comes from.
    fn order<K: BitRange>(&self, keys: &[K]) -> Vec<usize> {
        let keys = &keys[self.view()];
        let len = self.device_len.map_or(self.len, |len| self.len.min(len as usize));
        let compared = |&key: &K| match &self.bits {
            Some(bits) if K::HAS_BITS => K::of_bits(
                key.bits().unbounded_shl(128 - bits.end).unbounded_shr(128 - bits.len() as u32),
            ),
            _ => key,
        };
        let mut pairs: Vec<_> = keys[..len].iter().map(compared).zip(0..len as u32).collect();
        pairs.sort_by(|(a, _), (b, _)| if self.descending { b.compare(a) } else { a.compare(b) });
        pairs.into_iter().map(|(_, from)| from as usize).collect()
    }

    fn permuted<T: Copy>(&self, input: &[T], order: &[usize]) -> Vec<T> {
        let mut output = input.to_vec();
        order
            .iter()
            .enumerate()
            .for_each(|(to, from)| output[self.offset + to] = input[self.offset + from]);
        output
    }

    /// Sorts keys with values of type `V`, or alone if that is `()`.
    pub fn sort<K: BitRange, V: Pod>(&self, gpu: &Gpu) -> Result<()> {
        let attempt = || {
            let input = self.input::<K>();
            let payload: Vec<V> = noise(input.len(), !self.seed);
            let (mut keys, mut values) = (gpu.upload(&input)?, gpu.upload(&payload)?);
            let len = self.device_len.map(|len| gpu.upload(&[len])).transpose()?;

            let (mut key_view, mut value_view) =
                (keys.slice_mut(self.view())?, values.slice_mut(self.view())?);
            let mut sort = gpu.sort(&mut key_view).algorithm(self.algorithm);
            sort = if size_of::<V>() > 0 { sort.values(&mut value_view) } else { sort };
            sort = if self.descending { sort.descending() } else { sort };
            sort = self.bits.iter().fold(sort, |sort, bits| K::sort_by_bits(sort, bits.clone()));
            len.iter().fold(sort, |sort, len| sort.len_from(len)).run()?;

            let order = self.order(&input);
            holds(&keys, &self.permuted(&input, &order)).context("keys")?;
            holds(&values, &self.permuted(&payload, &order)).context("values")
        };
        attempt()
            .with_context(|| format!("{} keys, {}-byte values, {self:?}", K::NAME, size_of::<V>()))
    }

    /// Finds the order of keys, as indices of type `I`.
    pub fn argsort<K: BitRange, I: gpusort::Index + TestKey>(&self, gpu: &Gpu) -> Result<()> {
        let attempt = || {
            let input = self.input::<K>();
            let mut expected: Vec<I> = noise(input.len(), !self.seed);
            let (keys, mut indices) = (gpu.upload(&input)?, gpu.upload(&expected)?);
            let len = self.device_len.map(|len| gpu.upload(&[u64::from(len)])).transpose()?;

            let view = keys.slice(self.view())?;
            let mut argsort = gpu.argsort(&view).algorithm(self.algorithm);
            argsort = if self.descending { argsort.descending() } else { argsort };
            argsort = self
                .bits
                .iter()
                .fold(argsort, |argsort, bits| K::argsort_by_bits(argsort, bits.clone()));
            let argsort = len.iter().fold(argsort, |argsort, len| argsort.len_from(len));
            argsort.run_into(&mut indices.slice_mut(self.view())?)?;

            for (index, from) in expected[self.offset..].iter_mut().zip(self.order(&input)) {
                *index = I::of_bits(from as u128);
            }
            holds(&keys, &input).context("keys")?;
            holds(&indices, &expected).context("indices")
        };
        attempt().with_context(|| format!("{} keys, {} indices, {self:?}", K::NAME, I::NAME))
    }
}

/// Lets generic code ask for a range of bits, which only unsigned keys have.
pub trait BitRange: TestKey {
    const HAS_BITS: bool = false;

    fn sort_by_bits(sort: Sort<Self>, _: Range<u32>) -> Sort<Self> {
        sort
    }

    fn argsort_by_bits(argsort: Argsort<Self>, _: Range<u32>) -> Argsort<Self> {
        argsort
    }
}

macro_rules! bit_ranges {
    ($($unsigned:ty),*; $($other:ty),*) => {
        $(impl BitRange for $other {})*
        $(impl BitRange for $unsigned {
            const HAS_BITS: bool = true;

            fn sort_by_bits(sort: Sort<Self>, bits: Range<u32>) -> Sort<Self> {
                sort.bits(bits)
            }

            fn argsort_by_bits(argsort: Argsort<Self>, bits: Range<u32>) -> Argsort<Self> {
                argsort.bits(bits)
            }
        })*
    };
}
bit_ranges!(u8, u16, u32, u64, u128, usize; i8, i16, i32, i64, i128, isize, half::f16, half::bf16, f32, f64);

/// Elements of random bytes.
pub fn noise<T: Pod>(len: usize, seed: u64) -> Vec<T> {
    let mut elements = bytemuck::zeroed_vec(len);
    if size_of::<T>() > 0 {
        SmallRng::seed_from_u64(seed).fill_bytes(bytemuck::cast_slice_mut(&mut elements));
    }
    elements
}

/// `keys` in the standard library's order.
pub fn sorted<K: TestKey>(keys: &[K]) -> Vec<K> {
    let mut keys = keys.to_vec();
    keys.par_sort_unstable_by(K::compare);
    keys
}

/// Checks a buffer bit for bit.
pub fn holds<T: Pod>(buffer: &Buffer<T>, expected: &[T]) -> Result<()> {
    let found = buffer.to_vec()?;
    assert_eq!(found.len(), expected.len());
    if size_of::<T>() == 0
        || bytemuck::cast_slice::<T, u8>(&found) == bytemuck::cast_slice::<T, u8>(expected)
    {
        return Ok(());
    }
    let pairs = found.iter().map(bytemuck::bytes_of).zip(expected.iter().map(bytemuck::bytes_of));
    let mut wrong = pairs.enumerate().filter(|(_, (a, b))| a != b);
    let (i, (a, b)) = wrong.next().expect("the bytes differ");
    bail!("element {i} has bytes {a:02x?}, not {b:02x?}, and {} more are wrong", wrong.count())
}
