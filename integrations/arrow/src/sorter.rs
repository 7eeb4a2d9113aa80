//! Runs the sorts of Arrow data on one GPU.

use std::sync::{Arc, Mutex, PoisonError};

use arrow_array::{Array, RecordBatch, UInt32Array};
use arrow_ord::sort::SortColumn;
use arrow_schema::{ArrowError, SortOptions};
use gpusort::{Error, Gpu};
use rayon::prelude::*;

use crate::Result;
use crate::keys::{ChunkedColumn, HostKey};
use crate::reordered::{Reordered, check_schemas};

/// The most rows in one sort.
const MAX_ROWS: usize = 1 << 31;

/// Sorts Arrow data on one GPU. It holds no device memory between sorts.
///
/// Clones share the GPU and take turns on it, so sorts on several threads do not compete for its memory.
#[derive(Clone, Debug)]
pub struct Sorter {
    gpu: Arc<Mutex<Gpu>>,
    device_memory_limit: usize,
}

impl Sorter {
    /// A sorter that uses the stream of `gpu`, and frees that stream's scratch after each sort.
    pub fn new(gpu: Gpu) -> Self {
        Self { gpu: Arc::new(Mutex::new(gpu)), device_memory_limit: usize::MAX }
    }

    /// Refuses a sort that needs more than `bytes` of device memory, as if the device had no more.
    pub fn with_device_memory_limit(self, bytes: usize) -> Self {
        Self { device_memory_limit: bytes, ..self }
    }

    /// [`arrow_ord::sort::sort_to_indices`], but stable.
    pub fn sort_to_indices(
        &self,
        array: &dyn Array,
        options: Option<SortOptions>,
        limit: Option<usize>,
    ) -> Result<UInt32Array> {
        self.lexsort_to_indices(
            &[SortColumn { values: array.slice(0, array.len()), options }],
            limit,
        )
    }

    /// [`arrow_ord::sort::lexsort_to_indices`], but stable. An error names a column by its position.
    pub fn lexsort_to_indices(
        &self,
        columns: &[SortColumn],
        limit: Option<usize>,
    ) -> Result<UInt32Array> {
        let chunked = |(number, column): (usize, &SortColumn)| ChunkedColumn {
            name: number.to_string(),
            chunks: vec![column.values.clone()],
            options: column.options.unwrap_or_default(),
        };
        self.lexsort_chunks(&Vec::from_iter(columns.iter().enumerate().map(chunked)), limit)
    }

    /// Like [`lexsort_to_indices`](Self::lexsort_to_indices), for columns in chunks. The indices count
    /// through all chunks, and each column may be divided differently.
    pub fn lexsort_chunks(
        &self,
        columns: &[ChunkedColumn],
        limit: Option<usize>,
    ) -> Result<UInt32Array> {
        let rows = columns
            .first()
            .ok_or_else(|| invalid("a sort needs at least one column".into()))?
            .rows();
        for column in columns {
            column.check()?;
            if column.rows() != rows {
                let (name, found) = (&column.name, column.rows());
                return Err(invalid(format!(
                    "column `{name}` has {found} rows, and the first has {rows}"
                )));
            }
        }
        if rows > MAX_ROWS {
            return Err(external(Error::TooLong {
                what: "a sort of Arrow data",
                len: rows,
                limit: MAX_ROWS,
            }));
        }
        let limit = limit.unwrap_or(rows).min(rows);
        if limit == 0 {
            return Ok(Vec::<u32>::new().into());
        }
        // This uses rayon, whose threads may run other sorts while they wait. So it precedes the lock.
        let keys = columns.iter().map(ChunkedColumn::keys).collect::<Result<Vec<_>>>()?;
        let keys = Vec::from_iter(keys.into_iter().flatten());

        let gpu = self.gpu.lock().unwrap_or_else(PoisonError::into_inner);
        let order = self.order(&gpu, &keys, limit);
        let released = gpu.release_scratch();
        order.and_then(|order| released.map(|()| order.into())).map_err(external)
    }

    /// Sorts the rows of all `batches` by the columns that `keys` names, and returns the first `limit` rows
    /// in batches of `batch_rows`. The other columns may have any type.
    pub fn sort_batches(
        &self,
        batches: &[RecordBatch],
        keys: &[(&str, SortOptions)],
        limit: Option<usize>,
        batch_rows: usize,
    ) -> Result<Vec<RecordBatch>> {
        if batch_rows == 0 {
            return Err(invalid("a batch needs at least one row".into()));
        }
        check_schemas(batches)?;
        let chunked = |&(name, options): &(&str, SortOptions)| {
            let chunk =
                |batch: &RecordBatch| Ok(batch.column(batch.schema_ref().index_of(name)?).clone());
            let chunks = batches.iter().map(chunk).collect::<Result<_>>()?;
            Ok(ChunkedColumn { name: name.into(), chunks, options })
        };
        let order =
            self.lexsort_chunks(&keys.iter().map(chunked).collect::<Result<Vec<_>>>()?, limit)?;
        let rows = Reordered::new(batches.to_vec(), order)?;
        Vec::from_iter(rows.ranges(batch_rows))
            .into_par_iter()
            .map(|range| rows.batch(range))
            .collect()
    }

    fn order(&self, gpu: &Gpu, keys: &[HostKey], limit: usize) -> gpusort::Result<Vec<u32>> {
        let check = |bytes| {
            if bytes <= self.device_memory_limit {
                Ok(())
            } else {
                Err(Error::OutOfMemory { bytes })
            }
        };
        let data_bytes = keys.iter().map(HostKey::bytes).sum::<usize>() + limit * size_of::<u32>();
        check(data_bytes)?;
        let keys = keys.iter().map(|key| key.upload(gpu)).collect::<gpusort::Result<Vec<_>>>()?;
        let argsort = keys
            .iter()
            .fold(gpu.argsort_columns(), |argsort, key| key.add_to(argsort))
            .limit(limit);
        check(data_bytes + argsort.scratch_bytes::<u32>()?)?;
        argsort.run()?.to_vec()
    }
}

/// Whether a sort failed because it has too many rows, or needs too much device memory. Sorts of parts of
/// the input may then succeed.
pub fn is_too_large(error: &ArrowError) -> bool {
    let ArrowError::ExternalError(cause) = error else { return false };
    matches!(cause.downcast_ref(), Some(Error::OutOfMemory { .. } | Error::TooLong { .. }))
}

pub(crate) fn external(error: Error) -> ArrowError {
    ArrowError::ExternalError(Box::new(error))
}

fn invalid(message: String) -> ArrowError {
    ArrowError::InvalidArgumentError(message)
}
