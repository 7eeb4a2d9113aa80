//! Sorts that are over before a GPU could begin them.

use bytemuck::Pod;
use gpusort_kernels::order::Order;
use gpusort_kernels::with_unit;
use gpusort_kernels::word::Word;

use super::job::{Arrays, Job, Keys};
use crate::{Error, Result};

/// The bare keys that `sort_unstable` sorts in the time of a trip to the GPU and back.
const CROSSOVER: usize = 2300;

/// Up to this many bytes of keys that are in order, or in reverse, are sooner checked than sent.
const CHECKED_BYTES: usize = 64 << 20;

fn is_bare(job: &Job) -> bool {
    job.value_bytes == 0 && job.ordering.bits.len() == 8 * job.ordering.key_bytes
}

pub(super) fn is_sooner(job: &Job, order: &Order, len: usize, arrays: &Arrays) -> bool {
    fn is_one_run<W: Word + Pod>(order: &Order, keys: &[u8]) -> bool {
        let keys: &[W] = bytemuck::cast_slice(keys);
        let ordinal = |&key: &W| order.ordinal(key);
        // Whole blocks are compared without a branch, and so in vectors.
        let blocks = || keys.chunks(256).zip(keys[1..].chunks(256));
        let holds = |test: fn(&W, &W) -> bool| {
            blocks().all(|(a, b)| {
                a.iter().zip(b).fold(true, |all, (a, b)| all & test(&ordinal(a), &ordinal(b)))
            })
        };
        holds(W::le) || holds(W::ge)
    }
    let [keys, _] = arrays.columns();
    match is_bare(job) {
        // A stable sort takes longer for each key.
        false => len <= CROSSOVER / 2,
        true if len <= CROSSOVER => true,
        true => {
            keys.len() <= CHECKED_BYTES
                && with_unit!(job.ordering.key_bytes.ilog2(), W => is_one_run::<W>(order, keys))
        }
    }
}

/// Sorts one span.
pub(super) fn sort(job: &Job, order: &Order, mut arrays: Arrays) -> Result<()> {
    with_unit!(job.ordering.key_bytes.ilog2(), W => match &mut arrays.keys {
        Keys::Sorted(keys) if is_bare(job) => {
            sort_bare::<W>(order, bytemuck::cast_slice_mut(keys));
            Ok(())
        }
        _ => sort_stably::<W>(job, order, arrays),
    })
}

fn sort_bare<W: Word>(order: &Order, keys: &mut [W]) {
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
