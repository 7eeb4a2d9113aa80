//! Sorts that are over before a GPU could begin them.

use bytemuck::Pod;
use gpusort_kernels::data::{Order, Word};
use gpusort_kernels::with_unit;

use super::job::{Arrays, Job, Keys, Parts};
use crate::{Error, Result};

/// The bare keys that `sort_unstable` sorts in the time of a trip to the GPU and back.
const CROSSOVER: usize = 2300;

/// Up to this many bytes of keys that are in order, or in reverse, are sooner checked than sent.
const CHECKED_BYTES: usize = 4 << 20;

fn is_keys_only(job: &Job) -> bool {
    job.value_bytes == 0 && job.ordering.bits.len() == 8 * job.ordering.key_bytes
}

/// Sorts here, if that is sooner done. Returns whether it was.
pub(super) fn sort(job: &Job, order: &Order, len: usize, arrays: &mut Arrays) -> Result<bool> {
    // A stable sort takes longer for each key.
    if len <= if is_keys_only(job) { CROSSOVER } else { CROSSOVER / 2 } {
        job.parts.spans(len).try_for_each(|span| sort_span(job, order, arrays.part(job, span)))?;
        return Ok(true);
    }
    Ok(match (&mut arrays.keys, job.parts) {
        (Keys::Sorted(keys), Parts::Whole) if is_keys_only(job) && keys.len() <= CHECKED_BYTES => {
            with_unit!(job.ordering.key_bytes.ilog2(), W => sort_run::<W>(order, bytemuck::cast_slice_mut(keys)))
        }
        _ => false,
    })
}

/// Sorts bare keys if they are in order already, or in reverse. Returns whether they were.
fn sort_run<W: Word>(order: &Order, keys: &mut [W]) -> bool {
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

fn sort_span(job: &Job, order: &Order, mut arrays: Arrays) -> Result<()> {
    with_unit!(job.ordering.key_bytes.ilog2(), W => match &mut arrays.keys {
        Keys::Sorted(keys) if is_keys_only(job) => {
            sort_keys_only::<W>(order, bytemuck::cast_slice_mut(keys));
            Ok(())
        }
        _ => sort_stably::<W>(job, order, arrays),
    })
}

fn sort_keys_only<W: Word>(order: &Order, keys: &mut [W]) {
    if order.is_identity() {
        return keys.sort_unstable();
    }
    keys.iter_mut().for_each(|key| *key = order.ordinal(*key));
    keys.sort_unstable();
    keys.iter_mut().for_each(|ordinal| *ordinal = order.key(*ordinal));
}

fn sort_stably<W: Word + Pod>(job: &Job, order: &Order, mut arrays: Arrays) -> Result<()> {
    let keys: &[W] = bytemuck::cast_slice(arrays.columns()[0]);
    let mut ranked: Vec<_> = keys.iter().map(|&key| order.ordinal(key)).zip(0u32..).collect();
    ranked.sort_by_key(|&(ordinal, _)| ordinal);
    let sources = || ranked.iter().map(|&(_, source)| source as usize);
    if job.is_argsort {
        arrays.write_indices(job.value_bytes, sources());
        return Ok(());
    }
    let (mut copy, bytes) =
        (Vec::new(), arrays.columns().map(<[u8]>::len).into_iter().fold(0, usize::max));
    copy.try_reserve_exact(bytes).map_err(|_| Error::OutOfMemory { bytes })?;
    for (column, width) in arrays.outputs().into_iter().zip(job.widths()) {
        copy.clear();
        sources().for_each(|source| copy.extend_from_slice(&column[source * width..][..width]));
        column.copy_from_slice(&copy);
    }
    Ok(())
}
