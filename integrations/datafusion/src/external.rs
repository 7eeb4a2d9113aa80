//! Sorts one partition within DataFusion's memory pool, and spills sorted runs when that is short.

use std::mem;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch};
use datafusion::common::Result;
use datafusion::common::utils::memory::RecordBatchMemoryCounter;
use datafusion::execution::TaskContext;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::physical_plan::metrics::{
    BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, RecordOutput, SpillMetrics,
};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::streaming_merge::{SortedSpillFile, StreamingMergeBuilder};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    EmptyRecordBatchStream, ExecutionPlan, SendableRecordBatchStream, SpillManager,
};
use futures::TryStreamExt;
use gpusort_arrow::{Sorter, copy_bytes};

use crate::runs::{Keyed, Run, RunMaker, blocking};

/// The bytes that a row needs besides its values: its index, and an offset for a string key.
const ROW_BYTES: usize = 12;

/// With a fetch, the rows that cannot be in the result are dropped once the buffer has this many times as
/// many rows, and at least [`PRUNED_BATCHES`] batches.
const PRUNED_FACTOR: usize = 4;
const PRUNED_BATCHES: usize = 1024;

/// The rows that wait for a sort.
#[derive(Default)]
struct Buffer {
    batches: Vec<Keyed>,
    rows: usize,
    /// Counts each allocation once, however many batches share it.
    held: RecordBatchMemoryCounter,
    /// The size of a copy of the rows.
    copy_bytes: usize,
}

/// The state of the sort of one partition.
pub struct ExternalSort {
    maker: Arc<RunMaker>,
    buffer: Buffer,
    reservation: MemoryReservation,
    /// Set aside while the input is read, so that the merge of runs can start.
    merge_reservation: MemoryReservation,
    merge_bytes: usize,
    spill_manager: SpillManager,
    spills: Vec<SortedSpillFile>,
    metrics: BaselineMetrics,
}

impl ExternalSort {
    pub fn new(
        sort: &SortExec,
        sorter: Sorter,
        context: &TaskContext,
        metrics: &ExecutionPlanMetricsSet,
        partition: usize,
    ) -> Self {
        let (config, runtime) = (context.session_config(), context.runtime_env());
        let (baseline, partitions) = (
            BaselineMetrics::new(metrics, partition),
            sort.properties().output_partitioning().partition_count(),
        );
        let maker = RunMaker {
            sorter,
            schema: sort.schema(),
            ordering: sort.expr().clone(),
            fetch: sort.fetch(),
            batch_rows: config.batch_size(),
            threads: config.target_partitions().div_ceil(partitions.max(1)),
            gpu_sorts: MetricBuilder::new(metrics).counter("gpu_sorts", partition),
            sort_time: MetricBuilder::new(metrics).subset_time("sort_time", partition),
            gather_time: MetricBuilder::new(metrics).subset_time("gather_time", partition),
            elapsed_compute: baseline.elapsed_compute().clone(),
        };
        let consumer = |name| MemoryConsumer::new(format!("{name}[{partition}]"));
        let can_spill = runtime.disk_manager.tmp_files_enabled();
        Self {
            maker: Arc::new(maker),
            buffer: Buffer::default(),
            reservation: consumer("GpuSort").with_can_spill(true).register(&runtime.memory_pool),
            merge_reservation: consumer("GpuSortMerge").register(&runtime.memory_pool),
            merge_bytes: if can_spill {
                config.options().execution.sort_spill_reservation_bytes
            } else {
                0
            },
            spill_manager: SpillManager::new(
                runtime,
                SpillMetrics::new(metrics, partition),
                sort.schema(),
            )
            .with_compression_type(config.spill_compression()),
            spills: Vec::new(),
            metrics: baseline,
        }
    }

    /// Reads all the input, and returns its rows in order.
    pub async fn run(
        mut self,
        mut input: SendableRecordBatchStream,
    ) -> Result<SendableRecordBatchStream> {
        while let Some(batch) = input.try_next().await? {
            if batch.num_rows() > 0 {
                self.insert(batch).await?;
            }
        }
        drop(input);
        let mut runs = self.sort_buffer().await?;
        if !self.spills.is_empty() {
            self.spill(mem::take(&mut runs)).await?;
        }
        self.output(runs)
    }

    async fn insert(&mut self, batch: RecordBatch) -> Result<()> {
        self.merge_reservation.try_resize(self.merge_bytes)?;
        let (keyed, fetch) = (self.maker.keyed(batch)?, self.maker.fetch.unwrap_or(usize::MAX));
        let can_prune = self.buffer.rows / PRUNED_FACTOR >= fetch;
        if can_prune && self.buffer.batches.len() >= PRUNED_BATCHES {
            self.prune().await?;
        }
        while let Err(error) = self.reserve(&keyed) {
            match self.buffer.rows {
                0 => {
                    return Err(error.context(
                        "one batch is too large for the memory that is left to the sort",
                    ));
                }
                rows if rows / PRUNED_FACTOR >= fetch => self.prune().await?,
                _ => {
                    let runs = self.sort_buffer().await?;
                    self.spill(runs).await?;
                }
            }
        }
        self.buffer.rows += keyed.batch.num_rows();
        self.buffer.batches.push(keyed);
        Ok(())
    }

    /// Reserves memory for a batch, for keys that were computed from it, and for one copy. The copy is first
    /// that of the keys, and then that of all columns.
    fn reserve(&mut self, Keyed { batch, keys }: &Keyed) -> Result<()> {
        let is_computed =
            |key: &&ArrayRef| !batch.columns().iter().any(|column| Arc::ptr_eq(column, key));
        let computed: usize =
            keys.iter().filter(is_computed).map(|key| key.get_buffer_memory_size()).sum();
        let [of_keys, of_columns] = [keys, batch.columns()]
            .map(|arrays| arrays.iter().map(|array| copy_bytes(array)).sum::<usize>());
        let working = computed + of_keys.max(of_columns) + ROW_BYTES * batch.num_rows();
        // If this fails, the buffer is emptied, and with it the counter that has seen the batch.
        self.reservation.try_grow(self.buffer.held.count_batch(batch) + working)?;
        self.buffer.copy_bytes += of_columns;
        Ok(())
    }

    /// Empties the buffer into runs, which take over its reservation.
    async fn sort_buffer(&mut self) -> Result<Vec<Run>> {
        let Buffer { batches, rows, held, copy_bytes } = mem::take(&mut self.buffer);
        if rows == 0 {
            return Ok(Vec::new());
        }
        let reservation = Arc::new(self.reservation.take());
        let runs = self.maker.sort(batches, &reservation).await?;
        // What remains is the rows, their indices, and the batches that are being gathered.
        let gathered_rows = rows.min(self.maker.batch_rows * self.maker.threads.max(runs.len()));
        let gathered = copy_bytes.div_ceil(rows) * gathered_rows;
        let kept = held.memory_usage().max(copy_bytes) + size_of::<u32>() * rows + gathered;
        reservation.resize(kept.min(reservation.size()));
        Ok(runs)
    }

    /// Leaves only the first `fetch` rows in the buffer, or spills them if they do not fit.
    async fn prune(&mut self) -> Result<()> {
        let runs = self.sort_buffer().await?;
        let kept: Vec<_> = self.merged(runs, self.metrics.intermediate())?.try_collect().await?;
        let kept =
            kept.into_iter().map(|batch| self.maker.keyed(batch)).collect::<Result<Vec<_>>>()?;
        if kept.iter().all(|keyed| self.reserve(keyed).is_ok()) {
            self.buffer.rows = kept.iter().map(|keyed| keyed.batch.num_rows()).sum();
            self.buffer.batches = kept;
            return Ok(());
        }
        self.buffer = Buffer::default();
        let batches = futures::stream::iter(kept.into_iter().map(|keyed| Ok(keyed.batch)));
        self.spill_stream(Box::pin(RecordBatchStreamAdapter::new(
            self.maker.schema.clone(),
            batches,
        )))
        .await?;
        self.reservation.free();
        Ok(())
    }

    async fn spill(&mut self, runs: Vec<Run>) -> Result<()> {
        for run in runs {
            self.spill_stream(self.maker.stream(run, self.maker.threads)).await?;
        }
        Ok(())
    }

    async fn spill_stream(&mut self, mut sorted: SendableRecordBatchStream) -> Result<()> {
        let manager = self.spill_manager.clone();
        let mut file = blocking(move || manager.create_in_progress_file("GpuSort")).await?;
        let mut max_record_batch_memory = 0;
        while let Some(batch) = sorted.try_next().await? {
            let bytes;
            (bytes, file) = blocking(move || Ok((file.append_batch(&batch)?, file))).await?;
            max_record_batch_memory = max_record_batch_memory.max(bytes);
        }
        let file = blocking(move || file.finish()).await?;
        self.spills.extend(file.map(|file| SortedSpillFile { file, max_record_batch_memory }));
        Ok(())
    }

    fn output(mut self, runs: Vec<Run>) -> Result<SendableRecordBatchStream> {
        if self.spills.is_empty() {
            return self.merged(runs, self.metrics.clone());
        }
        let (spills, reservation) = (mem::take(&mut self.spills), self.merge_reservation.take());
        let merge = self.merge(self.metrics.clone(), reservation);
        merge.with_sorted_spill_files(spills).with_spill_manager(self.spill_manager.clone()).build()
    }

    /// The rows of runs in host memory, in one order.
    fn merged(
        &self,
        mut runs: Vec<Run>,
        metrics: BaselineMetrics,
    ) -> Result<SendableRecordBatchStream> {
        let (maker, schema) = (&self.maker, self.maker.schema.clone());
        self.merge_reservation.free();
        if runs.len() > 1 {
            let threads = maker.threads / runs.len();
            let streams = runs.into_iter().map(|run| maker.stream(run, threads)).collect();
            return self
                .merge(metrics, self.merge_reservation.new_empty())
                .with_streams(streams)
                .build();
        }
        let Some(run) = runs.pop() else {
            return Ok(Box::pin(EmptyRecordBatchStream::new(schema)));
        };
        let batches =
            maker.stream(run, maker.threads).map_ok(move |batch| batch.record_output(&metrics));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema, batches)))
    }

    fn merge(
        &self,
        metrics: BaselineMetrics,
        reservation: MemoryReservation,
    ) -> StreamingMergeBuilder<'_> {
        StreamingMergeBuilder::new()
            .with_schema(self.maker.schema.clone())
            .with_expressions(&self.maker.ordering)
            .with_batch_size(self.maker.batch_rows)
            .with_fetch(self.maker.fetch)
            .with_metrics(metrics)
            .with_reservation(reservation)
    }
}
