//! The input of a cell, and our time for it.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use gpusort::{Algorithm, Buffer, Gpu, Pinned, RawSlice, field};
use gpusort_inputs::{Distribution, TestKey, Text};
use gpusort_test_functions::{ByA, Record};
use rayon::prelude::*;

use crate::cell::{Cell, Form, Input, Spans, with_key};
use crate::timing::{Method, QUEUE_LEN, repeats_for};

/// A buffer of keys and one of values. They hold several copies of a cell that may be queued.
pub(crate) struct Arrays(pub [Buffer<u8>; 2]);

impl Arrays {
    /// The bytes from one copy of a column to the next.
    fn stride(cell: &Cell, column: usize) -> usize {
        cell.bytes()[column].next_multiple_of(256)
    }

    fn new(gpu: &Gpu, cells: &[Cell], copies: impl Fn(&Cell) -> usize) -> Result<Self> {
        let bytes =
            |column| cells.iter().map(|cell| copies(cell) * Self::stride(cell, column)).max();
        Ok(Self([gpu.zeros(bytes(0).unwrap_or(0))?, gpu.zeros(bytes(1).unwrap_or(0))?]))
    }

    /// The address of one copy of a cell's keys (column 0) or values (column 1).
    pub fn address(&self, cell: &Cell, column: usize, copy: usize) -> u64 {
        let (buffer, start) = (&self.0[column], copy * Self::stride(cell, column));
        assert!(start + cell.bytes()[column] <= buffer.len(), "the bench is too small for {cell}");
        buffer.address() + start as u64
    }

    fn view<T: bytemuck::Pod>(&self, cell: &Cell, column: usize, copy: usize) -> RawSlice<T> {
        let len = cell.bytes()[column] / size_of::<T>();
        // SAFETY: the view is within the buffer, and is used at once, on that buffer's stream.
        unsafe { RawSlice::new(self.address(cell, column, copy), len) }
    }
}

/// All that a cell's keys depend on: their kind, type, bytes, independent rows, and seed.
type KeysId = (Input, &'static str, usize, Option<usize>, u64);

/// Memory for timing any of some cells.
pub struct Bench {
    pub(crate) gpu: Gpu,
    /// The source of the `text` input.
    pub text: Option<Text>,
    /// The keys last loaded.
    pub(crate) host: Pinned<u8>,
    loaded: Option<KeysId>,
    input: Arrays,
    /// Each value is its key's index, modulo this.
    index_period: Option<usize>,
    /// The offsets or the flags, if the cell has any.
    pub(crate) extra: Buffer<u8>,
    pub(crate) ours: Arrays,
    /// CUB's primary and alternate buffers.
    pub(crate) theirs: [Arrays; 2],
}

impl Bench {
    /// Allocates enough for the largest of `cells`.
    pub fn new(gpu: &Gpu, cells: &[Cell]) -> Result<Self> {
        let input = Arrays::new(gpu, cells, |_| 1)?;
        let work =
            || Arrays::new(gpu, cells, |cell| if cell.may_be_queued() { QUEUE_LEN } else { 1 });
        Ok(Self {
            gpu: gpu.clone(),
            text: None,
            host: gpu.pinned(input.0[0].len().max(input.0[1].len()))?,
            loaded: None,
            input,
            index_period: None,
            extra: gpu.zeros(0)?,
            ours: work()?,
            theirs: [work()?, work()?],
        })
    }

    /// Generates the input of `cell`, for the timings that follow. It reuses the last cell's keys if
    /// they are the same.
    pub fn load(&mut self, cell: &Cell, seed: u64) -> Result<()> {
        self.load_values(cell)?;
        let bytes = cell.bytes()[0];
        let id = Some((cell.input, cell.key, bytes, cell.independent_rows(), seed));
        if self.loaded != id {
            let (host, text) = (&mut self.host.as_mut_slice()?[..bytes], self.text.as_ref());
            with_key!(cell, K => fill::<K>(cell, text, bytemuck::cast_slice_mut(host), seed))?;
            self.input.0[0].slice_mut(..bytes)?.write(host)?;
            self.loaded = id;
        }
        let offsets = |offsets: Vec<u32>| self.gpu.upload(bytemuck::cast_slice(&offsets));
        self.extra = match (cell.form, cell.spans) {
            (Form::Select, _) => {
                let noise = Distribution::Uniform.generate::<u8>(cell.n, !seed);
                self.gpu.upload(&Vec::from_iter(noise.iter().map(|byte| byte % 2)))
            }
            (_, Spans::Whole) => return Ok(()),
            (_, Spans::Rows(width)) => offsets((0..=cell.n as u32).step_by(width).collect()),
            (_, Spans::ZipfSegments) => offsets(zipf_offsets(cell.n, seed)),
        }?;
        Ok(())
    }

    /// Fills the input's values with indices, which for an argsort count from the start of each row.
    fn load_values(&mut self, cell: &Cell) -> Result<()> {
        let period = cell.index_period();
        if self.index_period != Some(period) {
            let values = &mut self.input.0[1];
            let host = &mut self.host.as_mut_slice()?[..values.len()];
            let indices = bytemuck::cast_slice_mut::<u8, u32>(host).par_iter_mut().enumerate();
            indices.for_each(|(i, index)| *index = (i % period) as u32);
            values.write(host)?;
            (self.index_period, self.loaded) = (Some(period), None);
        }
        Ok(())
    }

    /// Queues a copy of the input to one of the copies in `arrays`.
    pub(crate) fn restore(&self, cell: &Cell, arrays: &Arrays, copy: usize) -> gpusort::Result<()> {
        (0..2).try_for_each(|column| {
            let from = self.input.view::<u8>(cell, column, 0);
            self.gpu.copy(&from, &mut arrays.view(cell, column, copy))
        })
    }

    /// Restores the input and times our work once. `tuned` must share the bench's stream.
    pub fn time_once(&self, cell: &Cell, tuned: &Gpu, algorithm: Algorithm) -> Result<Duration> {
        let restore = |copy| self.restore(cell, &self.ours, copy);
        Method::Idle.time(&self.gpu, restore, self.work(cell, tuned, algorithm)?)
    }

    /// Our median time, in milliseconds.
    pub fn time_ours(
        &self,
        cell: &Cell,
        tuned: &Gpu,
        algorithm: Algorithm,
        method: Method,
    ) -> Result<f64> {
        let restore = |copy| self.restore(cell, &self.ours, copy);
        method.median(&self.gpu, repeats_for(cell.n), restore, self.work(cell, tuned, algorithm)?)
    }

    /// The median time of one device copy of the cell's keys.
    pub fn time_copy(&self, cell: &Cell) -> Result<f64> {
        let (from, mut to) = (self.input.view::<u8>(cell, 0, 0), self.ours.view(cell, 0, 0));
        Method::Idle.median(
            &self.gpu,
            repeats_for(cell.n),
            |_| Ok(()),
            |_| self.gpu.copy(&from, &mut to),
        )
    }

    /// Our work on one copy of the input.
    fn work(
        &self,
        cell: &Cell,
        gpu: &Gpu,
        algorithm: Algorithm,
    ) -> Result<impl Fn(usize) -> gpusort::Result<()>> {
        let has_ptx = cell.form != Form::ByComparator || gpusort_test_functions::HAS_PTX;
        ensure!(has_ptx, "a comparator needs the `functions` feature");
        type Queue = fn(&Bench, &Cell, &Gpu, Algorithm, usize) -> gpusort::Result<()>;
        let queue = with_key!(cell, K => Self::queue::<K> as Queue);
        Ok(move |copy| queue(self, cell, gpu, algorithm, copy))
    }

    fn queue<K: TestKey>(
        &self,
        cell: &Cell,
        gpu: &Gpu,
        algorithm: Algorithm,
        copy: usize,
    ) -> gpusort::Result<()> {
        let ours = &self.ours;
        let (keys, values) =
            (&mut ours.view::<K>(cell, 0, copy), &mut ours.view::<u32>(cell, 1, copy));
        // SAFETY: the view is the whole buffer, and is used at once, on that buffer's stream.
        let offsets = unsafe { RawSlice::<u32>::new(self.extra.address(), self.extra.len() / 4) };
        macro_rules! in_spans {
            ($builder:expr) => {
                match cell.spans {
                    Spans::Whole => $builder.algorithm(algorithm),
                    Spans::Rows(width) => $builder.rows(width),
                    Spans::ZipfSegments => $builder.segments(&offsets),
                }
            };
        }
        match cell.form {
            Form::Keys => in_spans!(gpu.sort(keys)).run(),
            Form::Pairs => in_spans!(gpu.sort(keys).values(values)).run(),
            Form::Argsort => in_spans!(gpu.argsort(keys)).run_into(values),
            Form::Pairs45 => {
                let keys = &mut ours.view::<u64>(cell, 0, copy);
                gpu.sort(keys).values(values).bits(0..45).algorithm(algorithm).run()
            }
            Form::TopK { k, width } => {
                // SAFETY: there are no more results than keys, and the view is used as the others are.
                let mut best =
                    unsafe { RawSlice::new(ours.address(cell, 0, copy), cell.n / width * k) };
                gpu.top_k(&self.input.view::<f32>(cell, 0, 0), k)
                    .rows(width)
                    .run_into(&mut best, values)
            }
            Form::ByField => gpu
                .sort_by_fields(&mut ours.view::<Record>(cell, 0, copy), [field!(Record, a)])
                .run(),
            Form::ByComparator => gpu.sort_by(&mut ours.view::<Record>(cell, 0, copy), ByA).run(),
            Form::Scan => gpu
                .exclusive_scan(&self.input.view::<u32>(cell, 0, 0))
                .run_into(&mut ours.view(cell, 0, copy)),
            Form::Select => gpu
                .select(&self.input.view::<u32>(cell, 0, 0), &self.extra)
                .run_into(&mut ours.view(cell, 0, copy), values),
        }
    }
}

fn fill<K: TestKey>(cell: &Cell, text: Option<&Text>, keys: &mut [K], seed: u64) -> Result<()> {
    match (cell.input, cell.independent_rows()) {
        (Input::Synthetic(kind), Some(width)) => {
            let rows = keys.par_chunks_mut(width).enumerate();
            rows.for_each(|(number, row)| kind.fill(row, seed.wrapping_add(number as u64)));
        }
        (Input::Synthetic(kind), None) => kind.fill(keys, seed),
        (Input::Realistic(kind), _) => kind.fill(keys, seed),
        (Input::Text, _) => text.context("the text input needs `--text DIR`")?.fill(keys),
    }
    // The peers treat the two zeros as equal, so their results are comparable only without `-0.0`.
    if K::NAME.contains('f') {
        let sign = 1 << (K::BITS - 1);
        keys.par_iter_mut().filter(|key| key.bits() == sign).for_each(|key| *key = K::zeroed());
    }
    Ok(())
}

/// The offsets of [`Spans::ZipfSegments`].
pub fn zipf_offsets(len: usize, seed: u64) -> Vec<u32> {
    let lots = Distribution::Uniform.generate::<u64>(1 << 20, seed);
    let mut ranks = Vec::from_iter(1..=lots.len());
    ranks.par_sort_by_key(|rank| lots[rank - 1]);
    let mut sums = vec![0.0];
    ranks.iter().for_each(|&rank| sums.push(sums[sums.len() - 1] + 1.0 / rank as f64));
    sums.iter().map(|sum| (sum / sums[ranks.len()] * len as f64) as u32).collect()
}
