//! The input of a cell, and our time for it.

use std::time::Duration;

use anyhow::{Result, ensure};
use gpusort::{Algorithm, Buffer, Gpu, Pinned, RawSlice, field};
use gpusort_inputs::{Distribution, TestKey};
use gpusort_test_functions::{ByA, Record};
use rayon::prelude::*;

use crate::cell::{Cell, Form, with_key};

/// Keys, and values.
pub(crate) type Columns = [Buffer<u8>; 2];

/// Memory for timing any of some cells.
pub struct Bench {
    pub(crate) gpu: Gpu,
    /// The keys last loaded.
    pub(crate) host: Pinned<u8>,
    /// The values are each key's index.
    pub(crate) input: Columns,
    /// The offsets or the flags, if the cell has any.
    pub(crate) extra: Buffer<u8>,
    pub(crate) ours: Columns,
    pub(crate) theirs: [Columns; 2],
}

impl Bench {
    /// Allocates enough for the largest of `cells`.
    pub fn new(gpu: &Gpu, cells: &[Cell]) -> Result<Self> {
        let [keys, values] =
            [0, 1].map(|column| cells.iter().map(|cell| cell.bytes()[column]).max().unwrap_or(0));
        let columns = || -> Result<Columns> { Ok([gpu.zeros(keys)?, gpu.zeros(values)?]) };
        let (mut host, mut input) = (gpu.pinned::<u8>(keys.max(values))?, columns()?);
        let indices = &mut host.as_mut_slice()?[..values];
        bytemuck::cast_slice_mut::<u8, u32>(indices)
            .par_iter_mut()
            .enumerate()
            .for_each(|(i, index)| *index = i as u32);
        input[1].write(indices)?;
        let (extra, ours, theirs) = (gpu.zeros(0)?, columns()?, [columns()?, columns()?]);
        Ok(Self { gpu: gpu.clone(), host, input, extra, ours, theirs })
    }

    /// Generates the input of `cell`, for the timings that follow.
    pub fn load(&mut self, cell: &Cell, seed: u64) -> Result<()> {
        let [keys, values] = cell.bytes();
        self.input[1].slice(..values)?;
        let mut device = self.input[0].slice_mut(..keys)?;
        let host = &mut self.host.as_mut_slice()?[..keys];
        with_key!(cell, K => fill::<K>(cell.distribution, bytemuck::cast_slice_mut(host), seed));
        device.write(host)?;

        let offsets = |offsets: Vec<u32>| self.gpu.upload(bytemuck::cast_slice(&offsets));
        self.extra = match cell.form {
            Form::Rows(width) => offsets((0..=cell.n as u32).step_by(width).collect()),
            Form::ZipfSegments => offsets(zipf_offsets(cell.n, seed)),
            Form::Select => {
                let noise = Distribution::Uniform.generate::<u8>(cell.n, !seed);
                self.gpu.upload(&Vec::from_iter(noise.iter().map(|byte| byte % 2)))
            }
            _ => return Ok(()),
        }?;
        Ok(())
    }

    /// Restores the input and times our work once. `tuned` must share the bench's stream.
    pub fn time_once(
        &mut self,
        cell: &Cell,
        tuned: &Gpu,
        algorithm: Algorithm,
    ) -> Result<Duration> {
        let has_ptx = cell.form != Form::ByComparator || gpusort_test_functions::HAS_PTX;
        ensure!(has_ptx, "a comparator needs the `functions` feature");
        restore(&self.gpu, cell, &self.input, &mut self.ours)?;
        Ok(with_key!(cell, K => self.gpu.time(|| self.queue::<K>(cell, tuned, algorithm)))?.1)
    }

    /// Our median time, in milliseconds.
    pub fn time_ours(&mut self, cell: &Cell, tuned: &Gpu, algorithm: Algorithm) -> Result<f64> {
        median(repeats_for(cell.n), || self.time_once(cell, tuned, algorithm))
    }

    /// The median time of one device copy of the cell's keys.
    pub fn time_copy(&mut self, cell: &Cell) -> Result<f64> {
        let (gpu, [bytes, _]) = (&self.gpu, cell.bytes());
        let (from, mut to) = (self.input[0].slice(..bytes)?, self.ours[0].slice_mut(..bytes)?);
        median(repeats_for(cell.n), || Ok(gpu.time(|| gpu.copy(&from, &mut to))?.1))
    }

    fn queue<K: TestKey>(
        &self,
        cell: &Cell,
        gpu: &Gpu,
        algorithm: Algorithm,
    ) -> gpusort::Result<()> {
        let ([key_bytes, value_bytes], [ours, our_values]) = (cell.bytes(), &self.ours);
        let (keys, values) =
            (&mut view::<K>(ours, key_bytes), &mut view::<u32>(our_values, value_bytes));
        let (input, records) =
            (&view::<u32>(&self.input[0], key_bytes), &mut view::<Record>(ours, key_bytes));
        match cell.form {
            Form::Keys => gpu.sort(keys).algorithm(algorithm).run(),
            Form::Pairs => gpu.sort(keys).values(values).algorithm(algorithm).run(),
            Form::Pairs45 => gpu
                .sort(&mut view::<u64>(ours, key_bytes))
                .values(values)
                .bits(0..45)
                .algorithm(algorithm)
                .run(),
            Form::Argsort => gpu.argsort(keys).algorithm(algorithm).run_into(values),
            Form::Rows(width) => gpu.sort(keys).values(values).rows(width).run(),
            Form::ZipfSegments => gpu
                .sort(keys)
                .values(values)
                .segments(&view::<u32>(&self.extra, self.extra.len()))
                .run(),
            Form::TopK { k, width } => {
                let (input, mut best) =
                    (view::<f32>(&self.input[0], key_bytes), view(ours, value_bytes));
                gpu.top_k(&input, k).rows(width).run_into(&mut best, values)
            }
            Form::ByField => gpu.sort_by_fields(records, [field!(Record, a)]).run(),
            Form::ByComparator => gpu.sort_by(records, ByA).run(),
            Form::Scan => gpu.exclusive_scan(input).run_into(&mut view(ours, key_bytes)),
            Form::Select => {
                gpu.select(input, &self.extra).run_into(&mut view(ours, key_bytes), values)
            }
        }
    }
}

/// The first `bytes` of one of the bench's buffers, as elements of another type.
fn view<T: bytemuck::Pod>(buffer: &Buffer<u8>, bytes: usize) -> RawSlice<T> {
    // SAFETY: the view is within the buffer, and is used at once, on that buffer's stream.
    unsafe { RawSlice::new(buffer.address(), bytes.min(buffer.len()) / size_of::<T>()) }
}

/// The peers treat the two zeros as equal, so their results are comparable only without `-0.0`.
fn fill<K: TestKey>(distribution: Distribution, keys: &mut [K], seed: u64) {
    distribution.fill(keys, seed);
    if K::NAME.contains('f') {
        let sign = 1 << (K::BITS - 1);
        keys.par_iter_mut().filter(|key| key.bits() == sign).for_each(|key| *key = K::zeroed());
    }
}

/// The offsets of [`Form::ZipfSegments`].
pub fn zipf_offsets(len: usize, seed: u64) -> Vec<u32> {
    let lots = Distribution::Uniform.generate::<u64>(1 << 20, seed);
    let mut ranks = Vec::from_iter(1..=lots.len());
    ranks.sort_by_key(|rank| lots[rank - 1]);
    let mut sums = vec![0.0];
    ranks.iter().for_each(|&rank| sums.push(sums[sums.len() - 1] + 1.0 / rank as f64));
    sums.iter().map(|sum| (sum / sums[ranks.len()] * len as f64) as u32).collect()
}

/// Copies the input, and leaves the GPU idle, so that the cost of launches counts.
pub(crate) fn restore(gpu: &Gpu, cell: &Cell, input: &Columns, copy: &mut Columns) -> Result<()> {
    for ((from, to), bytes) in input.iter().zip(copy).zip(cell.bytes()) {
        gpu.copy(&from.slice(..bytes)?, &mut to.slice_mut(..bytes)?)?;
    }
    Ok(gpu.wait()?)
}

/// How many runs on `n` elements to time. Short ones vary more, and get more.
pub fn repeats_for(n: usize) -> usize {
    if n < 1 << 24 { 31 } else { 9 }
}

/// The median of `repeats` times, after one to warm up, in milliseconds.
pub fn median(repeats: usize, mut time: impl FnMut() -> Result<Duration>) -> Result<f64> {
    time()?;
    let mut times = (0..repeats).map(|_| time()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}
