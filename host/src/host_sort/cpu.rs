//! Sorts that the CPU finishes in less time than a round trip to the GPU takes.

use bytemuck::Pod;
use gpusort_kernels::data::{Order, Word};
use gpusort_kernels::with_unit;

use super::offsets::Offsets;
use super::slices::Slices;
use crate::description::{Description, Spans};
use crate::{Error, Result};

/// `sort_unstable` sorts this many keys in the time of a round trip to the GPU.
const CROSSOVER: usize = 2300;

/// Up to this many bytes, checking whether keys are in order is faster than sending them.
const CHECKED_BYTES: usize = 4 << 20;

/// Sorts on the CPU if that is faster, and returns whether it did.
pub(super) fn try_sort(
    description: &Description,
    offsets: Offsets,
    slices: &mut Slices,
) -> Result<bool> {
    let (order, is_keys_only) = (&description.order(), description.is_keys_only());
    // A stable sort takes longer for each key.
    let is_short = description.len <= if is_keys_only { CROSSOVER } else { CROSSOVER / 2 };
    let is_checked = is_keys_only
        && matches!(description.spans, Spans::Whole)
        && slices.keys.bytes().len() <= CHECKED_BYTES;
    if !is_short && !is_checked {
        return Ok(false);
    }
    slices.keys.copy_to_output(offsets.keys(0..offsets.span_count()));
    let spans = (0..offsets.span_count()).map(|span| offsets.keys(span..span + 1));
    with_unit!(slices.keys.element_bytes.ilog2(), W => match (is_keys_only, is_short) {
        (true, true) => {
            let keys: &mut [W] = bytemuck::cast_slice_mut(slices.keys.output());
            spans.for_each(|span| sort_keys_only(order, &mut keys[span]));
            Ok(true)
        }
        (false, true) => {
            for span in spans.filter(|span| !span.is_empty()) {
                sort_stably::<W>(description, slices.part(span))?;
            }
            Ok(true)
        }
        (_, false) => Ok(sort_monotonic::<W>(order, bytemuck::cast_slice_mut(slices.keys.output()))),
    })
}

/// Sorts keys that have no values, if they are in order already, or in reverse. Returns whether they were.
fn sort_monotonic<W: Word>(order: &Order, keys: &mut [W]) -> bool {
    let never = |step: std::cmp::Ordering| {
        let holds =
            |all: bool, (&a, &b): (&W, &W)| all & (order.ordinal(a).cmp(&order.ordinal(b)) != step);
        // Whole blocks are compared without a branch.
        keys.chunks(256).zip(keys[1..].chunks(256)).all(|(a, b)| a.iter().zip(b).fold(true, holds))
    };
    let ascends = never(std::cmp::Ordering::Greater);
    let descends = !ascends && never(std::cmp::Ordering::Less);
    if descends {
        keys.reverse();
    }
    ascends || descends
}

fn sort_keys_only<W: Word>(order: &Order, keys: &mut [W]) {
    if order.is_identity() {
        return keys.sort_unstable();
    }
    keys.iter_mut().for_each(|key| *key = order.ordinal(*key));
    keys.sort_unstable();
    keys.iter_mut().for_each(|ordinal| *ordinal = order.key(*ordinal));
}

fn sort_stably<W: Word + Pod>(description: &Description, mut span: Slices) -> Result<()> {
    let ordinal = description.ordinals();
    let keys: &[W] = bytemuck::cast_slice(span.keys.bytes());
    let mut ranked: Vec<_> = keys.iter().map(|&key| ordinal(key)).zip(0u32..).collect();
    ranked.sort_by_key(|&(ordinal, _)| ordinal);
    let sources = || ranked.iter().map(|&(_, source)| source as usize);
    if description.indices.is_some() {
        span.write_indices(sources());
        return Ok(());
    }
    // The allocation comes first, so that its failure cannot part keys from their values.
    let (mut copy, bytes) =
        (Vec::new(), span.iter().map(|slice| slice.bytes().len()).fold(0, usize::max));
    copy.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
    for slice in span.iter_mut() {
        copy.clear();
        sources().for_each(|source| copy.extend_from_slice(slice.bytes_in(&(source..source + 1))));
        slice.output().copy_from_slice(&copy);
    }
    Ok(())
}
