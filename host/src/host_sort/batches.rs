//! Sends the spans through the workspace, as many at a time as fit.

use std::ops::Range;

use super::layout::Capacity;
use super::merge::Runs;
use super::offsets::Offsets;
use super::progress::{Callbacks, Meter};
use super::slices::Slices;
use super::workspace::Workspace;
use crate::description::Description;
use crate::memory::zeroed_vec;
use crate::{Error, Result};

/// The span numbers of each batch: as many consecutive spans as fit together, or else one long span.
fn batches(offsets: Offsets, capacity: Capacity) -> impl Iterator<Item = Range<usize>> {
    let most = capacity.offsets.checked_sub(1).unwrap_or(usize::MAX);
    let after = move |&Range { end: first, .. }: &Range<usize>| {
        let count = || offsets.fitting(first, capacity.keys).min(most).max(1);
        (first < offsets.span_count()).then(|| first..first + count())
    };
    std::iter::successors(after(&(0..0)), after)
}

pub(super) fn sort(
    description: &Description,
    offsets: Offsets,
    mut slices: Slices,
    workspace: &Workspace,
    callbacks: Callbacks,
) -> Result<()> {
    let (capacity, is_argsort) = (workspace.capacity(), description.indices.is_some());
    let lengths = || batches(offsets, capacity).map(|spans| offsets.keys(spans).len());
    let is_long = |&keys: &usize| keys > capacity.keys;

    // All host memory is allocated before the first write to the caller's slices.
    let mut runs =
        lengths().filter(is_long).max().map(|len| Runs::new(&slices, len)).transpose()?;
    let mut rebased =
        zeroed_vec::<u32>(if capacity.copies_offsets { 0 } else { capacity.offsets })?;
    let total = lengths().map(|keys| keys as u64 * if is_long(&keys) { 4 } else { 2 }).sum();
    let meter = &mut Meter::new(callbacks, total);

    for spans in batches(offsets, capacity) {
        let batch = slices.part(offsets.keys(spans.clone()));
        let len = batch.len();
        if let Some(runs) = runs.as_mut().filter(|_| is_long(&len)) {
            runs.sort(description, workspace, batch, meter)?;
        } else if len > 0 {
            if !rebased.is_empty() {
                offsets.rebase(spans, &mut rebased);
            }
            let offsets = if capacity.copies_offsets {
                offsets.bytes()
            } else {
                bytemuck::cast_slice(&rebased)
            };
            workspace.sort_batch(&batch, offsets, is_argsort)?;
            meter.advance(len)?;
            // A sort in place downloads over the only copy of its input in host memory.
            let is_in_place = batch.keys.is_in_place();
            let lost = |cause| {
                if is_in_place { Error::DataLost { cause: Box::new(cause) } } else { cause }
            };
            workspace.download(batch).map_err(lost)?;
            meter.advance(len)?;
        }
    }
    Ok(())
}
