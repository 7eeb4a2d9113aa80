//! Divides a sort of host memory into trips that fit the device.

use std::ops::Range;

use gpusort_kernels::data::MAX_LEN;

use super::Progress;
use super::job::{Arrays, Job, Parts};
use super::merge::Runs;
use super::room::{Capacity, Room};
use crate::{Error, Result};

/// Each chunk of a merge takes a piece of every run, and pieces should have this many keys on
/// average. Shorter ones would make the time grow with the square of the length.
const PIECE: usize = 256;

/// The chunks to try for `len` keys, from all of them down to the shortest that is worth merging.
fn capacities(job: &Job, len: usize) -> impl Iterator<Item = Capacity> {
    let (spans, shortest) = (job.parts.count(len), (PIECE * len).isqrt().min(len));
    let most = if matches!(job.parts, Parts::Whole) { len } else { len.min(MAX_LEN as usize) };
    let has_offsets = matches!(job.parts, Parts::Segments { .. });
    let shorter =
        move |&keys: &usize| (keys > shortest).then(|| (keys - keys.div_ceil(8)).max(shortest));
    std::iter::successors(Some(most), shorter).map(move |keys| Capacity {
        keys,
        offsets: if has_offsets { 1 + spans.min(keys.max(1)).min(MAX_LEN as usize - 1) } else { 0 },
        is_chunk: keys < len,
    })
}

/// The capacities within the job's limit, the largest first. There is at least one.
pub(super) fn fit<'j>(job: &'j Job, len: usize) -> Result<impl Iterator<Item = Capacity> + 'j> {
    let limit = job.limit.unwrap_or(usize::MAX);
    let fits = move |capacity: &Capacity| {
        limit == usize::MAX || capacity.bytes(job).is_ok_and(|bytes| bytes <= limit)
    };
    let mut fitting = capacities(job, len).filter(fits).peekable();
    if fitting.peek().is_none() {
        let least =
            |least: usize, capacity: Capacity| capacity.bytes(job).map(|bytes| least.min(bytes));
        return Err(Error::LimitTooSmall {
            limit,
            minimum: capacities(job, len).try_fold(usize::MAX, least)?,
        });
    }
    Ok(fitting)
}

/// The largest room that the limit and the device's free memory allow.
fn allocate<'a>(job: &Job<'a>, len: usize) -> Result<Room<'a>> {
    let mut rooms = fit(job, len)?.map(|capacity| Room::new(job, capacity));
    let mut outcome = rooms.next().expect("one fits");
    while matches!(outcome, Err(Error::OutOfMemory { .. }))
        && let Some(smaller) = rooms.next()
    {
        outcome = smaller;
    }
    outcome
}

/// The numbers of consecutive spans: as many as fit a trip together, or else one.
fn batches(parts: Parts, len: usize, capacity: Capacity) -> impl Iterator<Item = Range<usize>> {
    let count = parts.count(len);
    let after = move |batch: &Range<usize>| {
        let first = batch.end;
        let fitting = match parts {
            _ if first == count => return None,
            Parts::Whole => 1,
            Parts::Rows(width) => (capacity.keys / width).min(count - first),
            Parts::Segments { .. } => {
                let fits = |&end: &usize| {
                    parts.offset(len, end) - parts.offset(len, first) <= capacity.keys
                };
                (first + 1..=count).take(capacity.offsets - 1).take_while(fits).count()
            }
        };
        Some(first..first + fitting.max(1))
    };
    std::iter::successors(after(&(0..0)), after)
}

/// Counts the keys that cross the bus.
pub(super) struct Meter<'a> {
    report: Option<Box<dyn FnMut(Progress) + 'a>>,
    progress: Progress,
}

impl Meter<'_> {
    pub fn advance(&mut self, keys: usize) {
        self.progress.done += keys as u64;
        self.report.iter_mut().for_each(|report| report(self.progress));
    }
}

pub(super) fn sort(mut job: Job, len: usize, mut arrays: Arrays) -> Result<()> {
    let (room, parts) = (allocate(&job, len)?, job.parts);
    let keys_of =
        |batch: &Range<usize>| parts.offset(len, batch.start)..parts.offset(len, batch.end);
    let lengths = || batches(parts, len, room.capacity).map(|batch| keys_of(&batch).len());
    let is_long = |&keys: &usize| keys > room.capacity.keys;
    let mut runs =
        lengths().filter(is_long).max().map(|longest| Runs::new(&job, longest)).transpose()?;
    let (mut offsets, bytes) = (Vec::new(), 4 * room.capacity.offsets);
    offsets.try_reserve_exact(room.capacity.offsets).map_err(|_| Error::OutOfMemory { bytes })?;
    let total = lengths().map(|keys| keys as u64 * if is_long(&keys) { 4 } else { 2 }).sum();
    let meter = &mut Meter { report: job.report.take(), progress: Progress { done: 0, total } };

    for batch in batches(parts, len, room.capacity) {
        let keys = keys_of(&batch);
        let mut part = arrays.part(&job, keys.clone());
        if let Some(runs) = runs.as_mut().filter(|_| is_long(&keys.len())) {
            runs.sort(&job, &room, part, meter)?;
        } else if !keys.is_empty() {
            let offset =
                |i: usize| (parts.offset(len, batch.end.min(batch.start + i)) - keys.start) as u32;
            offsets.splice(.., (0..room.capacity.offsets).map(offset));
            room.sort_spans(&job, &offsets, part.columns())?;
            meter.advance(keys.len());
            room.fetch_over_input(&job, part.outputs())?;
            meter.advance(keys.len());
        }
    }
    Ok(())
}
