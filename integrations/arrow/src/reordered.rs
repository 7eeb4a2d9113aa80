//! Gathers the rows of record batches in a given order, on the host.

use std::ops::Range;

use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch, RecordBatchOptions, UInt32Array};
use arrow_schema::{ArrowError, DataType};
use arrow_select::concat::concat_batches;
use arrow_select::interleave::interleave;
use rayon::prelude::*;
use std::sync::Arc;

use crate::Result;
use crate::keys::copy_bytes;

/// Arrow's `interleave` takes time for each source batch on every call, so the sources are first joined
/// into about this many.
const SOURCES: usize = 128;

/// A source grows no further than this, so that its 32-bit offsets cannot overflow.
const MAX_SOURCE_BYTES: usize = 1 << 30;

/// The rows of some record batches in a new order. Any range of them can be copied out, on any thread.
#[derive(Debug)]
pub struct Reordered {
    sources: Vec<RecordBatch>,
    /// The number of rows before each source.
    starts: Vec<usize>,
    order: UInt32Array,
}

impl Reordered {
    /// Row `i` will be row `order[i]` of the batches, counted through all of them. The batches must have
    /// one schema, and `order` no nulls.
    pub fn new(batches: Vec<RecordBatch>, order: UInt32Array) -> Result<Self> {
        check_schemas(&batches)?;
        let rows: usize = batches.iter().map(RecordBatch::num_rows).sum();
        if order.null_count() > 0
            || order.values().par_iter().max().is_some_and(|&last| last as usize >= rows)
        {
            let message = format!("an index is null, or not among the {rows} rows");
            return Err(ArrowError::InvalidArgumentError(message));
        }
        // Joining copies every row, which a few rows of output do not repay.
        let joins = batches.len() > SOURCES && order.len() >= rows / 16;
        let sources = if joins { joined(batches, rows.div_ceil(SOURCES)) } else { batches };
        let rows = sources.iter().map(RecordBatch::num_rows);
        let starts = rows.scan(0, |end, rows| Some(std::mem::replace(end, *end + rows))).collect();
        Ok(Self { sources, starts, order })
    }

    /// The ranges that divide the rows into batches of `batch_rows`, which must not be zero.
    pub fn ranges(&self, batch_rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        let len = self.order.len();
        (0..len)
            .step_by(batch_rows)
            .map(move |start| start..len.min(start.saturating_add(batch_rows)))
    }

    /// Copies out one of the [`ranges`](Self::ranges).
    ///
    /// # Panics
    /// If the range is empty, or passes the last row.
    pub fn batch(&self, range: Range<usize>) -> Result<RecordBatch> {
        assert!(!range.is_empty(), "a batch has at least one row");
        let locate = |&row: &u32| {
            let source = self.starts.partition_point(|&start| start <= row as usize) - 1;
            (source, row as usize - self.starts[source])
        };
        let (places, schema) = (
            Vec::from_iter(self.order.values()[range].iter().map(locate)),
            self.sources[0].schema(),
        );
        let gather = |column| {
            let arrays =
                Vec::from_iter(self.sources.iter().map(|source| source.column(column).as_ref()));
            interleave(&arrays, &places).map(compacted)
        };
        let columns = (0..schema.fields().len()).map(gather).collect::<Result<_>>()?;
        RecordBatch::try_new_with_options(
            schema,
            columns,
            &RecordBatchOptions::new().with_row_count(Some(places.len())),
        )
    }
}

pub(crate) fn check_schemas(batches: &[RecordBatch]) -> Result<()> {
    fn types(batch: &RecordBatch) -> impl Iterator<Item = &DataType> {
        batch.columns().iter().map(|column| column.data_type())
    }
    match batches.iter().position(|batch| !types(batch).eq(types(&batches[0]))) {
        Some(number) => {
            Err(ArrowError::SchemaError(format!("batch {number} has other columns than batch 0")))
        }
        None => Ok(()),
    }
}

/// Concatenates neighbouring batches until each has `least_rows`.
fn joined(batches: Vec<RecordBatch>, least_rows: usize) -> Vec<RecordBatch> {
    let size = |batch: &RecordBatch| batch.columns().iter().map(|column| copy_bytes(column)).sum();
    let sizes: Vec<usize> = batches.par_iter().map(size).collect();
    let (mut groups, mut rows, mut bytes) = (Vec::<Vec<_>>::new(), 0, 0);
    for (batch, size) in batches.into_iter().zip(sizes) {
        if groups.is_empty() || rows >= least_rows || bytes + size > MAX_SOURCE_BYTES {
            groups.push(Vec::new());
            (rows, bytes) = (0, 0);
        }
        (rows, bytes) = (rows + batch.num_rows(), bytes + size);
        groups.last_mut().expect("one was pushed").push(batch);
    }
    // If a group's dictionaries have too many values for their key type, it stays as it is.
    groups
        .into_par_iter()
        .flat_map_iter(|group| join(&group).map_or(group, |batch| vec![batch]))
        .collect()
}

fn join(group: &[RecordBatch]) -> Result<RecordBatch> {
    let batch = concat_batches(group[0].schema_ref(), group)?;
    let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    let columns = batch.columns().iter().cloned().map(compacted).collect();
    RecordBatch::try_new_with_options(batch.schema(), columns, &options)
}

/// Gives an array of views one buffer of its own. It would otherwise refer to those of all its sources.
fn compacted(array: ArrayRef) -> ArrayRef {
    match array.data_type() {
        DataType::Utf8View => Arc::new(array.as_string_view().gc()),
        DataType::BinaryView => Arc::new(array.as_binary_view().gc()),
        _ => array,
    }
}
