//! Sorts a span that does not fit the device, in two trips for each key.
//!
//! The first trips sort chunks of the input into *runs*, in a copy in host memory. Each chunk of the
//! output is then a piece of every run. The host finds the pieces by bisection, and the GPU merges
//! them by another stable sort.

use std::ops::Range;

use bytemuck::Pod;
use gpusort_kernels::data::{Order, Word};
use gpusort_kernels::with_unit;

use super::job::{Arrays, Job, Keys};
use super::room::{Load, Pieces, Room};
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

    fn arrays(&mut self) -> Arrays<'_> {
        let [keys, values] = self.0.each_mut().map(|column| bytes_mut(column));
        Arrays { keys: Keys::Sorted(keys), values }
    }

    pub fn sort<'a>(
        &mut self,
        job: &Job<'a>,
        room: &Room<'a>,
        mut span: Arrays,
        meter: &mut Meter,
    ) -> Result<()> {
        let (widths, order) = (job.widths(), job.ordering.order()?);
        let len = span.columns()[0].len() / widths[0];
        if job.is_argsort {
            span.write_indices(job.value_bytes, 0..len);
        }
        relay(job, room, meter, len, &mut self.arrays(), |chunk| {
            pieces(job, span.columns(), &[chunk])
        })?;

        let mut output = Overwritten { span, runs: Some(self) };
        let mut rests: Vec<_> = chunks(room, len).collect();
        relay(job, room, meter, len, &mut output.span, |chunk| {
            let keys = &self.columns()[0][..len * widths[0]];
            let ends = with_unit!(widths[0].ilog2(), W => cut::<W>(&order, keys, rests.clone(), chunk.len()));
            let take =
                |(rest, end): (&mut Range<usize>, _)| std::mem::replace(&mut rest.start, end)..end;
            pieces(job, self.columns(), &Vec::from_iter(rests.iter_mut().zip(ends).map(take)))
        })?;
        output.runs = None;
        Ok(())
    }
}

fn chunks(room: &Room, len: usize) -> impl Iterator<Item = Range<usize>> {
    let chunk = room.capacity.keys;
    (0..len).step_by(chunk).map(move |start| start..len.min(start + chunk))
}

fn pieces<'a>(job: &Job, columns: [&'a [u8]; 2], ranges: &[Range<usize>]) -> Pieces<'a> {
    [0, 1].map(|column| {
        let (column, width) = (columns[column], job.widths()[column]);
        ranges.iter().map(|range| &column[range.start * width..range.end * width]).collect()
    })
}

/// Fills each chunk of `output`, which has `len` keys, with the sorted `input` for it. One chunk
/// comes back while the next goes out.
fn relay<'a, 'i>(
    job: &Job<'a>,
    room: &Room<'a>,
    meter: &mut Meter,
    len: usize,
    output: &mut Arrays,
    mut input: impl FnMut(Range<usize>) -> Pieces<'i>,
) -> Result<()> {
    let mut sorted = 0..0;
    let sent = chunks(room, len).try_for_each(|chunk| {
        room.exchange(job, output.part(job, sorted.clone()).outputs(), input(chunk.clone()))?;
        meter.advance(sorted.len() + chunk.len());
        sorted = chunk;
        // The next exchange gets its threads going meanwhile.
        room.queue_sort(job, Load::Chunk, sorted.len())
    });
    sent.and(job.gpu.stream.synchronize())?;
    room.fetch(job, output.part(job, sorted.clone()).outputs())?;
    meter.advance(sorted.len());
    Ok(())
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
