//! Lays out the device memory of a sort of host memory, and plans the sorts that run in it.

use crate::description::{Array, Description, KeysOut, Spans};
use crate::plan::{ALIGNMENT, Placement, Plan};
use crate::{Gpu, Result};

/// The most that the device holds at once.
#[derive(Clone, Copy)]
pub(super) struct Capacity {
    pub keys: usize,
    /// Zero, unless there are segments.
    pub offsets: usize,
    /// Whether the caller's offsets go to the device as they are. If not, each batch gets its own.
    pub copies_offsets: bool,
}

/// The arrays in one allocation, and the plans that sort them. Each plan serves every batch, because
/// the kernels read a batch's length from the device.
pub(super) struct Layout<'a> {
    pub capacity: Capacity,
    /// The size of the allocation, with the scratch.
    pub bytes: usize,
    /// Holds the batch's length, if a batch can be shorter than the capacity.
    pub len: Option<Array>,
    pub offsets: Array,
    /// One array for each of the caller's slices.
    pub columns: Vec<Array>,
    /// Sorts a batch of whole spans.
    pub batch_sort: Plan<'a>,
    /// Sorts a chunk of a longer span, if there can be one. An argsort's indices move as its values.
    pub chunk_sort: Option<Plan<'a>>,
    /// The description of that sort.
    pub chunk: Description,
    /// The plans' scratch, in bytes.
    pub scratch: Array,
}

impl<'a> Layout<'a> {
    /// Lays out `host`'s arrays from the aligned address `base` on. Zero only asks for the size.
    pub fn new(gpu: &'a Gpu, host: &Description, capacity: Capacity, base: u64) -> Result<Self> {
        let base = base.max(ALIGNMENT);
        let mut end = base;
        let mut take = |len: usize, element_bytes: usize| {
            let array = Array::at(end, len, element_bytes);
            end += (array.bytes() as u64).next_multiple_of(ALIGNMENT);
            array
        };
        let is_chunked = capacity.keys < host.len;
        let len = (is_chunked || capacity.offsets > 0).then(|| take(1, 8));
        let offsets = match host.spans {
            Spans::Segments { offsets } if capacity.copies_offsets => {
                take(offsets.len, offsets.element_bytes)
            }
            _ => take(capacity.offsets, 4),
        };
        let columns =
            [host.keys[0].array].into_iter().chain(host.values.clone()).chain(host.indices);
        let columns: Vec<_> =
            columns.map(|array| take(capacity.keys, array.element_bytes)).collect();

        let mut chunk = Description {
            len: capacity.keys,
            keys_out: KeysOut::InPlace,
            values: columns[1..].into(),
            indices: None,
            spans: Spans::Whole,
            len_from: len,
            ..host.clone()
        };
        chunk.keys[0].array = columns[0];
        let mut batch = chunk.clone();
        if host.indices.is_some() {
            batch.values.clear();
            batch = batch.with_indices(columns[1]);
        }
        batch.spans = match host.spans {
            Spans::Segments { .. } => Spans::Segments { offsets },
            Spans::Rows { width, .. } => {
                batch.len -= batch.len % width.max(1);
                host.spans
            }
            Spans::Whole | Spans::Axis(_) | Spans::Ranges { .. } => host.spans,
        };

        let plan = |description| gpu.plan(description, Placement::Packed(end));
        let (batch_sort, chunk_sort) =
            (plan(&batch)?, is_chunked.then(|| plan(&chunk)).transpose()?);
        let scratch =
            batch_sort.scratch_bytes().max(chunk_sort.as_ref().map_or(0, Plan::scratch_bytes));
        let bytes = (end - base) as usize + scratch;
        let scratch = Array::at(end, scratch, 1);
        Ok(Self { capacity, bytes, len, offsets, columns, batch_sort, chunk_sort, chunk, scratch })
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan<'a>> {
        [&self.batch_sort].into_iter().chain(&self.chunk_sort)
    }
}
