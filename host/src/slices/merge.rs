//! Sorts a span that does not fit the device, in two trips for each key.
//!
//! The first trips sort chunks of the input into *runs*, in a copy in host memory. Each chunk of the
//! output is then a piece of every run. The host finds the pieces by bisection, and the GPU merges
//! them by another stable sort.

use std::ops::Range;

use bytemuck::Pod;
use gpusort_kernels::data::{Order, Word};
use gpusort_kernels::with_unit;

use super::job::{Arrays, Job};
use super::room::{Load, Room};
use super::trips::Meter;
use crate::Result;
use crate::memory::{bytes, bytes_mut, zeroed_vec};

/// Room for the runs: keys, and values. Their words are aligned for any key.
pub(super) struct Runs([Vec<u128>; 2]);

impl Runs {
    pub fn new(job: &Job, len: usize) -> Result<Self> {
        let [keys, values] = job.widths().map(|width| zeroed_vec((width * len).div_ceil(16)));
        Ok(Self([keys?, values?]))
    }

    fn columns(&self) -> [&[u8]; 2] {
        self.0.each_ref().map(|column| bytes(column))
    }

    pub fn sort<'a>(
        &mut self,
        job: &Job<'a>,
        room: &Room<'a>,
        mut span: Arrays,
        meter: &mut Meter,
    ) -> Result<()> {
        let (widths, order) = (job.widths(), job.ordering.order()?);
        let (len, chunk) = (span.columns()[0].len() / widths[0], room.capacity.keys);
        let chunks = || (0..len).step_by(chunk).map(|start| start..len.min(start + chunk));
        if job.is_argsort {
            span.write_indices(job.value_bytes, 0..len);
        }
        for range in chunks() {
            let part = span.part(job, range.clone());
            let [keys, values] = part.columns();
            room.sort(job, Load::Chunk, [&[keys], &[values]])?;
            meter.advance(range.len());
            let [keys, values] = self.0.each_mut().map(|column| bytes_mut(column));
            let [in_keys, in_values] = widths.map(|width| range.start * width..range.end * width);
            room.fetch(job, [&mut keys[in_keys], &mut values[in_values]])?;
            meter.advance(range.len());
        }

        let mut output = Overwritten { span, runs: Some(self) };
        let mut starts: Vec<_> = chunks().map(|run| run.start).collect();
        for range in chunks() {
            let rests = starts.iter().zip(chunks()).map(|(&start, run)| start..run.end);
            let keys = &self.columns()[0][..len * widths[0]];
            let ends = with_unit!(widths[0].ilog2(), W => cut::<W>(&order, keys, rests.collect(), range.len()));
            let [keys, values] = [0, 1].map(|column| {
                let piece = |(start, end)| {
                    &self.columns()[column][start * widths[column]..end * widths[column]]
                };
                Vec::from_iter(starts.iter().zip(&ends).map(piece))
            });
            room.sort(job, Load::Chunk, [&keys, &values])?;
            meter.advance(range.len());
            room.fetch(job, output.span.part(job, range.clone()).outputs())?;
            meter.advance(range.len());
            starts = ends;
        }
        output.runs = None;
        Ok(())
    }
}

/// The caller's slices while they are half written. After an error or a panic they get the runs.
struct Overwritten<'a> {
    span: Arrays<'a>,
    runs: Option<&'a Runs>,
}

impl Drop for Overwritten<'_> {
    fn drop(&mut self) {
        for (output, runs) in
            self.span.outputs().into_iter().zip(self.runs.iter().flat_map(|runs| runs.columns()))
        {
            output.copy_from_slice(&runs[..output.len()]);
        }
    }
}

/// Where each of the sorted `runs` ends, if only the first `count` keys of their stable merge are
/// taken.
fn cut<W: Word + Pod>(
    order: &Order,
    keys: &[u8],
    mut runs: Vec<Range<usize>>,
    mut count: usize,
) -> Vec<usize> {
    let keys: &[W] = bytemuck::cast_slice(keys);
    // Each bit of the ordinal halves the keys that are neither taken nor left for sure.
    for bit in order.bits().rev() {
        let is_low = |&key: &W| order.ordinal(key) >> bit & W::ONE == W::ZERO;
        let lows: Vec<_> =
            runs.iter().map(|run| keys[run.clone()].partition_point(is_low)).collect();
        let all_lows = lows.iter().sum();
        let takes_lows = all_lows <= count;
        for (run, lows) in runs.iter_mut().zip(lows) {
            *run = if takes_lows { run.start + lows..run.end } else { run.start..run.start + lows };
        }
        count -= if takes_lows { all_lows } else { 0 };
    }
    // The rest are ties, which go to the earliest runs.
    let take = |run: &Range<usize>| {
        let taken = run.len().min(count);
        count -= taken;
        run.start + taken
    };
    runs.iter().map(take).collect()
}
