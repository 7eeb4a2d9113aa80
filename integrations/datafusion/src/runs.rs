//! Sorts batches in host memory into *runs*, each of which the GPU could sort at once.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::LexOrdering;
use datafusion::physical_plan::SendableRecordBatchStream;
use datafusion::physical_plan::metrics::{Count, Time};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::{StreamExt, stream};
use gpusort_arrow::{ChunkedColumn, Reordered, Sorter, is_too_large};

/// Runs `work` on one of tokio's threads for blocking calls. If the future is dropped, work that has not
/// begun never does.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let joined = SpawnedTask::spawn_blocking(work).join_unwind().await;
    joined.map_err(|error| DataFusionError::ExecutionJoin(Box::new(error)))?
}

/// A batch, with the values of its sort keys.
pub struct Keyed {
    pub batch: RecordBatch,
    pub keys: Vec<ArrayRef>,
}

impl Keyed {
    fn slice(&self, start: usize, len: usize) -> Self {
        let keys = self.keys.iter().map(|key| key.slice(start, len)).collect();
        Self { batch: self.batch.slice(start, len), keys }
    }
}

/// What stays the same in all runs of one partition.
pub struct RunMaker {
    pub sorter: Sorter,
    pub schema: SchemaRef,
    pub ordering: LexOrdering,
    pub fetch: Option<usize>,
    pub batch_rows: usize,
    /// The most batches that are gathered at once.
    pub threads: usize,
    pub gpu_sorts: Count,
    pub sort_time: Time,
    pub gather_time: Time,
    pub elapsed_compute: Time,
}

/// Sorted rows, which hold on to the reservation that covers them.
pub struct Run {
    rows: Reordered,
    _reservation: Arc<MemoryReservation>,
}

impl RunMaker {
    pub fn keyed(&self, batch: RecordBatch) -> Result<Keyed> {
        let _timer = self.elapsed_compute.timer();
        let keys =
            self.ordering.iter().map(|key| key.expr.evaluate(&batch)?.into_array(batch.num_rows()));
        Ok(Keyed { keys: keys.collect::<Result<_>>()?, batch })
    }

    /// Sorts `input`, which must have some rows. Whatever is too large for the GPU is cut in halves.
    pub async fn sort(
        self: &Arc<Self>,
        input: Vec<Keyed>,
        reservation: &Arc<MemoryReservation>,
    ) -> Result<Vec<Run>> {
        let (mut runs, mut parts) = (Vec::new(), vec![input]);
        while let Some(part) = parts.pop() {
            // The task keeps the reservation until it ends, even if the query is cancelled first.
            let (maker, reservation) = (self.clone(), reservation.clone());
            match blocking(move || maker.sort_or_halve(part, reservation)).await? {
                Ok(run) => runs.push(run),
                Err([first, second]) => parts.extend([second, first]),
            }
        }
        Ok(runs)
    }

    fn sort_or_halve(
        &self,
        mut part: Vec<Keyed>,
        reservation: Arc<MemoryReservation>,
    ) -> Result<Result<Run, [Vec<Keyed>; 2]>> {
        let _timer = self.elapsed_compute.timer();
        let columns =
            Vec::from_iter(self.ordering.iter().enumerate().map(|(number, key)| ChunkedColumn {
                name: key.expr.to_string(),
                chunks: part.iter().map(|keyed| keyed.keys[number].clone()).collect(),
                options: key.options,
            }));
        let timer = self.sort_time.timer();
        let order = self.sorter.lexsort_chunks(&columns, self.fetch);
        drop((timer, columns));
        match (order, &part[..]) {
            (Ok(order), _) => {
                self.gpu_sorts.add(1);
                let _timer = self.gather_time.timer();
                let rows =
                    Reordered::new(part.into_iter().map(|keyed| keyed.batch).collect(), order)?;
                Ok(Ok(Run { rows, _reservation: reservation }))
            }
            (Err(error), _) if !is_too_large(&error) => Err(error.into()),
            // Shorter runs than this would make a merge of very many.
            (Err(error), [only]) if only.batch.num_rows() <= self.batch_rows => {
                let message = format!("the GPU has too little memory to sort one batch: {error}");
                Err(DataFusionError::ResourcesExhausted(message))
            }
            (Err(_), [only]) => {
                let (rows, half) = (only.batch.num_rows(), only.batch.num_rows() / 2);
                Ok(Err([vec![only.slice(0, half)], vec![only.slice(half, rows - half)]]))
            }
            (Err(_), _) => {
                let second = part.split_off(part.len() / 2);
                Ok(Err([part, second]))
            }
        }
    }

    /// The batches of a run. Up to `threads` are gathered ahead of the reader.
    pub fn stream(self: &Arc<Self>, run: Run, threads: usize) -> SendableRecordBatchStream {
        let (ranges, run, maker) = (run.rows.ranges(self.batch_rows), Arc::new(run), self.clone());
        let gather = move |range| {
            let (run, maker) = (run.clone(), maker.clone());
            blocking(move || {
                let _timers = (maker.gather_time.timer(), maker.elapsed_compute.timer());
                Ok(run.rows.batch(range)?)
            })
        };
        let batches = stream::iter(ranges).map(gather).buffered(threads.max(1));
        Box::pin(RecordBatchStreamAdapter::new(self.schema.clone(), batches))
    }
}
