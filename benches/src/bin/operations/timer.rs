//! The timing of one call, and its floor.

use std::time::Instant;

use anyhow::{Result, ensure};
use bytemuck::Pod;
use gpusort::{Buffer, Gpu};
use gpusort_benches::timing::{median, repeats_for};
use gpusort_inputs::Distribution;
use rayon::prelude::*;

/// Uniform keys, with the results of their sort and argsort.
pub struct Input {
    pub random: Vec<u32>,
    pub sorted: Vec<u32>,
    pub order: Vec<u32>,
}

impl Input {
    pub fn new(n: usize) -> Self {
        let random = Distribution::Uniform.generate::<u32>(n, 1);
        let order = order_by(n, |i| random[i]);
        Self { sorted: permuted(&random, &order), random, order }
    }
}

/// The indices below `n`, in the stable order of their keys.
pub fn order_by<K: Ord + Send>(n: usize, key: impl Fn(usize) -> K + Sync) -> Vec<u32> {
    let mut pairs: Vec<_> = (0..n).into_par_iter().map(|i| (key(i), i as u32)).collect();
    pairs.par_sort_unstable();
    pairs.into_par_iter().map(|(_, i)| i).collect()
}

pub fn permuted<T: Copy + Send + Sync>(elements: &[T], order: &[u32]) -> Vec<T> {
    order.par_iter().map(|&i| elements[i as usize]).collect()
}

/// The bytes that any method must move.
#[derive(Clone, Copy)]
pub enum Traffic {
    /// Reads and writes together.
    Device(usize),
    Bus(usize),
}

#[derive(Clone, Copy)]
pub struct Timer<'a> {
    pub gpu: &'a Gpu,
    pub n: usize,
    /// The milliseconds for a byte of each kind of [`Traffic`], in a large copy.
    pub ms_per_byte: [f64; 2],
}

impl<'a> Timer<'a> {
    pub fn new(gpu: &'a Gpu) -> Result<Self> {
        const BYTES: usize = 1 << 29;
        let (from, mut to, mut host) =
            (gpu.zeros::<u8>(BYTES)?, gpu.zeros(BYTES)?, gpu.pinned(BYTES)?);
        let device = median(9, || Ok(gpu.time(|| gpu.copy(&from, &mut to))?.1))? / 2.0;
        let bus = median(9, || Ok(gpu.time(|| to.queue_write(&mut host))?.1))?;
        Ok(Self { gpu, n: 0, ms_per_byte: [device, bus].map(|ms| ms / BYTES as f64) })
    }

    /// Times `work` from its call until the stream is idle and its result is dropped, each time
    /// after a `reset`. Returns the result of one more call.
    pub fn time<S, R>(
        &self,
        (name, traffic): (&str, Traffic),
        state: &mut S,
        reset: impl Fn(&mut S) -> gpusort::Result<()>,
        mut work: impl FnMut(&mut S) -> gpusort::Result<R>,
    ) -> Result<R> {
        let ms = median(repeats_for(self.n), || {
            reset(state).and(self.gpu.wait())?;
            let start = Instant::now();
            drop(work(state)?);
            self.gpu.wait()?;
            Ok(start.elapsed())
        })?;
        let floor = match traffic {
            Traffic::Device(bytes) => bytes as f64 * self.ms_per_byte[0],
            Traffic::Bus(bytes) => bytes as f64 * self.ms_per_byte[1],
        };
        println!("{name},{},{ms:.4},{floor:.4}", self.n);
        Ok(reset(state).and_then(|()| work(state))?)
    }

    /// Times a call that needs no reset.
    pub fn call<R>(
        &self,
        row: (&str, Traffic),
        mut work: impl FnMut() -> gpusort::Result<R>,
    ) -> Result<R> {
        self.time(row, &mut (), |()| Ok(()), |()| work())
    }

    /// Times a call that moves `bytes` on the device, and checks the start of what it writes.
    pub fn row<T: Pod>(
        &self,
        (name, bytes): (&str, usize),
        output: &mut Buffer<T>,
        expected: &[T],
        mut work: impl FnMut(&mut Buffer<T>) -> gpusort::Result<()>,
    ) -> Result<()> {
        self.call((name, Traffic::Device(bytes)), || work(output))?;
        check(name, output, expected)
    }
}

/// Checks the start of `output`.
pub fn check<T: Pod>(name: &str, output: &Buffer<T>, expected: &[T]) -> Result<()> {
    let found = output.slice(..expected.len())?.to_vec()?;
    let bytes = bytemuck::cast_slice::<_, u8>;
    ensure!(bytes(&found) == bytes(expected), "wrong result for {name}");
    Ok(())
}
