//! One sort to time: ours, and the peer's on the same input.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use clap::ValueEnum;
use gpusort::{Algorithm, Buffer, Gpu, Pinned, RawSlice};
use gpusort_demo::{Distribution, TestKey, for_each_key};
use rayon::prelude::*;

use crate::cub::{Call, Cub};

/// Timed runs, after one to warm up. Short sorts vary more, and get more.
fn repeats(len: usize) -> usize {
    if len < 1 << 24 { 31 } else { 9 }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Keys,
    /// With `u32` values.
    Pairs,
    /// With `u32` values, by the low 45 bits of `u64` keys.
    Pairs45,
    /// CUB has none, so it sorts pairs, and gets its indices for free.
    Argsort,
}

/// A workload, such as `keys_u32`, `pairs_u64_u32` or `argsort_f32`, with a size and a distribution.
#[derive(Clone)]
pub struct Cell {
    /// The workload's name.
    pub workload: String,
    /// The number of keys.
    pub n: usize,
    /// The kind of keys.
    pub distribution: Distribution,
    form: Form,
    key: Key,
}

/// The two steps that depend on the key's type.
#[derive(Clone, Copy)]
struct Key {
    name: &'static str,
    bytes: usize,
    fill: fn(Distribution, &mut [u8], u64),
    sort: fn(&Bench, &Cell, &Gpu, Algorithm) -> gpusort::Result<()>,
}

impl Cell {
    /// Reads a cell from its names.
    pub fn parse(workload: &str, n: usize, distribution: &str) -> Result<Self> {
        let (form, key) = match workload.split('_').collect::<Vec<_>>()[..] {
            ["keys", key] => (Form::Keys, key),
            ["pairs", key, "u32"] => (Form::Pairs, key),
            ["pairs", "u64", "u32", "bits45"] => (Form::Pairs45, "u64"),
            ["argsort", key] => (Form::Argsort, key),
            _ => bail!("no workload is named `{workload}`"),
        };
        let keys = for_each_key!(K => Key { name: K::NAME, bytes: size_of::<K>(), fill: fill::<K>, sort: sort::<K> });
        let key = keys
            .into_iter()
            .find(|known| known.name == key)
            .ok_or_else(|| anyhow!("no key is named `{key}`"))?;
        let distribution =
            Distribution::from_str(distribution, false).map_err(|error| anyhow!(error))?;
        ensure!((1..1 << 31).contains(&n), "the number of keys must be from 1 to 2^31 - 1");
        Ok(Self { workload: workload.into(), n, distribution, form, key })
    }

    /// The bytes of its keys, and of its values.
    pub fn bytes(&self) -> [usize; 2] {
        [self.n * self.key.bytes, if self.form == Form::Keys { 0 } else { self.n * 4 }]
    }

    /// The bytes that any sort must read and write.
    pub fn least_traffic(&self) -> usize {
        let [keys, values] = self.bytes();
        if self.form == Form::Argsort { keys + values } else { 2 * (keys + values) }
    }
}

/// CUB treats the two zeros as equal, so its results are comparable only without `-0.0`.
fn fill<K: TestKey>(distribution: Distribution, bytes: &mut [u8], seed: u64) {
    let keys: &mut [K] = bytemuck::cast_slice_mut(bytes);
    distribution.fill(keys, seed);
    if K::NAME.contains('f') {
        let sign = 1 << (K::BITS - 1);
        keys.par_iter_mut().filter(|key| key.bits() == sign).for_each(|key| *key = K::zeroed());
    }
}

fn sort<K: TestKey>(
    bench: &Bench,
    cell: &Cell,
    gpu: &Gpu,
    algorithm: Algorithm,
) -> gpusort::Result<()> {
    let [keys, values] = bench.ours.each_ref().map(Buffer::address);
    // SAFETY: these are the bench's buffers, on its stream, and `load` checked their size.
    let (mut keys, mut values, mut wide) = unsafe {
        (
            RawSlice::<K>::new(keys, cell.n),
            RawSlice::<u32>::new(values, cell.n),
            RawSlice::<u64>::new(keys, cell.n),
        )
    };
    match cell.form {
        Form::Keys => gpu.sort(&mut keys).algorithm(algorithm).run(),
        Form::Pairs => gpu.sort(&mut keys).values(&mut values).algorithm(algorithm).run(),
        Form::Pairs45 => {
            gpu.sort(&mut wide).values(&mut values).bits(0..45).algorithm(algorithm).run()
        }
        Form::Argsort => gpu.argsort(&keys).algorithm(algorithm).run_into(&mut values),
    }
}

/// Keys, and values.
type Columns = [Buffer<u8>; 2];

/// Memory for timing any of some cells.
pub struct Bench {
    gpu: Gpu,
    host: Pinned<u8>,
    /// The values are each key's index.
    input: Columns,
    ours: Columns,
    theirs: [Columns; 2],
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
        Ok(Self {
            gpu: gpu.clone(),
            host,
            input,
            ours: columns()?,
            theirs: [columns()?, columns()?],
        })
    }

    /// Generates the keys of `cell`, for the timings that follow.
    pub fn load(&mut self, cell: &Cell, seed: u64) -> Result<()> {
        let [keys, values] = cell.bytes();
        self.input[1].slice(..values)?;
        let mut device = self.input[0].slice_mut(..keys)?;
        let host = &mut self.host.as_mut_slice()?[..keys];
        (cell.key.fill)(cell.distribution, host, seed);
        Ok(device.write(host)?)
    }

    /// Restores the input and times our sort once. `tuned` must share the bench's stream.
    pub fn time_once(
        &mut self,
        cell: &Cell,
        tuned: &Gpu,
        algorithm: Algorithm,
    ) -> Result<Duration> {
        restore(&self.gpu, cell, &self.input, &mut self.ours)?;
        Ok(self.gpu.time(|| (cell.key.sort)(self, cell, tuned, algorithm))?.1)
    }

    /// Our median time, in milliseconds.
    pub fn time_ours(&mut self, cell: &Cell, tuned: &Gpu, algorithm: Algorithm) -> Result<f64> {
        median(cell, || self.time_once(cell, tuned, algorithm))
    }

    /// The median time of one device copy of the cell's keys.
    pub fn time_copy(&mut self, cell: &Cell) -> Result<f64> {
        let (gpu, [bytes, _]) = (&self.gpu, cell.bytes());
        let (from, mut to) = (self.input[0].slice(..bytes)?, self.ours[0].slice_mut(..bytes)?);
        median(cell, || Ok(gpu.time(|| gpu.copy(&from, &mut to))?.1))
    }

    /// CUB's median time, in milliseconds. Fails unless our last result equals CUB's.
    pub fn time_peer(&mut self, cell: &Cell, cub: &Cub) -> Result<f64> {
        let gpu = &self.gpu;
        let sort = cub.sort(&format!(
            "{}_{}",
            if cell.form == Form::Keys { "keys" } else { "pairs" },
            cell.key.name
        ))?;
        let [keys, values] =
            [0, 1].map(|column| self.theirs.each_ref().map(|copy| copy[column].address()));
        let end_bit = if cell.form == Form::Pairs45 { 45 } else { 8 * cell.key.bytes as i32 };
        let (stream, len) = (gpu.raw_stream(), cell.n as i32);
        let mut call =
            Call { keys, values, scratch: 0, scratch_bytes: 0, stream, len, end_bit, result: 0 };
        // SAFETY: without scratch, the call only says how much it needs.
        let mut status = unsafe { sort(&mut call) };
        let scratch = gpu.zeros::<u8>(call.scratch_bytes)?;
        call.scratch = scratch.address();

        let ms = median(cell, || {
            restore(gpu, cell, &self.input, &mut self.theirs[0])?;
            // SAFETY: the buffers are large enough, and on this stream.
            let (latest, time) = gpu.time(|| Ok(unsafe { sort(&mut call) }))?;
            status |= latest;
            Ok(time)
        })?;
        ensure!(status == 0, "CUB failed with CUDA error {status}");
        for column in usize::from(cell.form == Form::Argsort)..2 {
            let [ours, theirs] =
                [&self.ours, &self.theirs[call.result as usize]].map(|copy| copy[column].address());
            // SAFETY: as above.
            let same = unsafe { cub.same_bytes(gpu, ours, theirs, cell.bytes()[column])? };
            ensure!(same, "wrong result for {},{},{}", cell.workload, cell.n, cell.distribution);
        }
        Ok(ms)
    }
}

/// Copies the input, and leaves the GPU idle, so that the cost of launches counts.
fn restore(gpu: &Gpu, cell: &Cell, input: &Columns, copy: &mut Columns) -> Result<()> {
    for ((from, to), bytes) in input.iter().zip(copy).zip(cell.bytes()) {
        gpu.copy(&from.slice(..bytes)?, &mut to.slice_mut(..bytes)?)?;
    }
    Ok(gpu.wait()?)
}

fn median(cell: &Cell, mut time: impl FnMut() -> Result<Duration>) -> Result<f64> {
    time()?;
    let mut times = (0..repeats(cell.n)).map(|_| time()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}
