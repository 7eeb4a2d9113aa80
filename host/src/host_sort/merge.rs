//! Sorts a span that does not fit the device, by sending each key to the GPU twice.
//!
//! The first pass sorts chunks of the input into *runs*, in a copy in host memory. Each chunk of the
//! output is then made of a piece of every run. The host finds those pieces by bisection, and the GPU
//! merges them. If there are many, another stable sort does that in fewer passes.

use std::ops::Range;

use bytemuck::Pod;
use gpusort_kernels::data::Word;
use gpusort_kernels::with_unit;

use super::progress::Meter;
use super::slices::{Slice, Slices};
use super::workspace::Workspace;
use crate::Result;
use crate::description::Description;
use crate::memory::{bytes_mut, zeroed_vec};

/// Host memory for the runs, with one array for each slice. `u128` aligns it for any key.
pub(super) struct Runs(Vec<Vec<u128>>);

impl Runs {
    /// Allocates enough for a span of `len` elements of `slices`.
    pub fn new(slices: &Slices, len: usize) -> Result<Self> {
        let allocate = |slice: &Slice| zeroed_vec((slice.element_bytes * len).div_ceil(16));
        slices.iter().map(allocate).collect::<Result<_>>().map(Self)
    }

    /// The start of each array, as long as the slices of `span`.
    fn like(&mut self, span: &Slices) -> Slices<'_> {
        let pairs = self.0.iter_mut().zip(span.iter());
        let mut slices = pairs.map(|(array, slice)| {
            Slice::of_bytes(&mut bytes_mut(array)[..slice.bytes().len()], slice.element_bytes)
        });
        Slices {
            keys: slices.next().expect("the first array is for the keys"),
            others: slices.collect(),
        }
    }

    pub fn sort(
        &mut self,
        description: &Description,
        workspace: &Workspace,
        mut span: Slices,
        meter: &mut Meter,
    ) -> Result<()> {
        let (len, mut runs) = (span.len(), self.like(&span));
        if description.indices.is_some() {
            span.write_indices(0..len);
        }
        let sort = |lengths: &[usize]| workspace.queue_chunk_sort(lengths[0]);
        sort_chunks(workspace, meter, &span, &mut runs, sort, |chunk| vec![chunk])?;

        let mut output = RestoreOnDrop { runs: span.keys.is_in_place().then_some(&runs), span };
        let mut rests: Vec<_> = chunks(workspace, len).collect();
        let merge = |lengths: &[usize]| workspace.queue_chunk_merge(lengths);
        sort_chunks(workspace, meter, &runs, &mut output.span, merge, |chunk| {
            let (keys, key_bytes) = (runs.keys.bytes(), runs.keys.element_bytes);
            let ends = with_unit!(key_bytes.ilog2(), W => cut::<W>(description, keys, rests.clone(), chunk.len()));
            let take =
                |(rest, end): (&mut Range<usize>, _)| std::mem::replace(&mut rest.start, end)..end;
            rests.iter_mut().zip(ends).map(take).collect()
        })?;
        output.runs = None;
        Ok(())
    }
}

fn chunks(workspace: &Workspace, len: usize) -> impl Iterator<Item = Range<usize>> {
    let chunk = workspace.capacity().keys;
    (0..len).step_by(chunk).map(move |start| start..len.min(start + chunk))
}

/// Fills each chunk of `output` with the sorted `pieces` of `input` for that chunk. One chunk is
/// downloaded while the next is uploaded. `queue_sort` gets the lengths of the pieces that are not empty.
fn sort_chunks(
    workspace: &Workspace,
    meter: &mut Meter,
    input: &Slices,
    output: &mut Slices,
    queue_sort: impl Fn(&[usize]) -> Result<()>,
    mut pieces: impl FnMut(Range<usize>) -> Vec<Range<usize>>,
) -> Result<()> {
    let mut sorted = 0..0;
    let sent = chunks(workspace, output.len()).try_for_each(|chunk| {
        let pieces = pieces(chunk.clone());
        workspace.exchange(output.part(sorted.clone()), input, &pieces)?;
        meter.advance(sorted.len() + chunk.len())?;
        sorted = chunk;
        // The sort is not waited for, so the next exchange starts its threads meanwhile.
        queue_sort(&Vec::from_iter(pieces.iter().map(Range::len).filter(|&len| len > 0)))
    });
    sent.and(workspace.wait())?;
    workspace.download(output.part(sorted.clone()))?;
    meter.advance(sorted.len())
}

/// Guards the slices of a sort in place while they are half written. After an error or a panic it fills
/// them with the runs, which hold every element.
struct RestoreOnDrop<'s, 'r> {
    span: Slices<'s>,
    runs: Option<&'r Slices<'r>>,
}

impl Drop for RestoreOnDrop<'_, '_> {
    fn drop(&mut self) {
        for (slice, runs) in self.span.iter_mut().zip(self.runs.iter().flat_map(|runs| runs.iter()))
        {
            let output = slice.output();
            output.copy_from_slice(&runs.bytes()[..output.len()]);
        }
    }
}

/// Where each of the sorted `runs` ends, if only the first `count` keys of their stable merge are
/// taken.
fn cut<W: Word + Pod>(
    description: &Description,
    keys: &[u8],
    mut runs: Vec<Range<usize>>,
    mut count: usize,
) -> Vec<usize> {
    let keys: &[W] = bytemuck::cast_slice(keys);
    let ordinal = description.ordinals::<W>();
    // This is a radix select: each bit of the ordinal narrows the range of keys still in doubt.
    for bit in description.order().bits().rev() {
        let is_low = |&key: &W| ordinal(key) >> bit & W::ONE == W::ZERO;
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
