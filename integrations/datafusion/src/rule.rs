//! The optimizer rule that chooses which sorts run on the GPU.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::execution::SessionStateBuilder;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::sorts::sort_preserving_merge::SortPreservingMergeExec;
use datafusion::physical_plan::{
    ExecutionPlan, ExecutionPlanProperties, StatisticsArgs, StatisticsContext,
};
use gpusort_arrow::{Gpu, Sorter, is_supported};

use crate::exec::GpuSortExec;

/// Turns on sorting on a GPU.
pub trait WithGpuSort {
    /// Adds a [`GpuSort`] rule after the physical optimizer's others. A [`Gpu`] stands for the rule with its
    /// default settings.
    fn with_gpu_sort(self, rule: impl Into<GpuSort>) -> Self;
}

impl WithGpuSort for SessionStateBuilder {
    fn with_gpu_sort(self, rule: impl Into<GpuSort>) -> Self {
        self.with_physical_optimizer_rule(Arc::new(rule.into()))
    }
}

/// A physical optimizer rule that puts `GpuSortExec` in the place of large sorts.
#[derive(Clone, Debug)]
pub struct GpuSort {
    sorter: Sorter,
    min_rows: usize,
}

impl From<Gpu> for GpuSort {
    fn from(gpu: Gpu) -> Self {
        Self::new(Sorter::new(gpu))
    }
}

impl GpuSort {
    /// The default of [`with_min_rows`](Self::with_min_rows).
    pub const MIN_ROWS: usize = 100_000;

    /// A rule whose sorts take turns on `sorter`.
    pub fn new(sorter: Sorter) -> Self {
        Self { sorter, min_rows: Self::MIN_ROWS }
    }

    /// Leaves a sort to DataFusion if it is expected to return fewer rows than this, because its input is
    /// short or because it has a `LIMIT`. A sort whose input has no statistics counts as large.
    pub fn with_min_rows(self, min_rows: usize) -> Self {
        Self { min_rows, ..self }
    }

    /// Replaces `node` if it is a sort that suits the GPU, and changes nothing else in the plan.
    pub(crate) fn replace_sort(
        &self,
        node: Arc<dyn ExecutionPlan>,
    ) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
        match node.downcast_ref::<SortExec>() {
            Some(sort) if self.suits(sort)? => Ok(self.exec(sort.clone())),
            _ => Ok(Transformed::no(node)),
        }
    }

    /// Replaces a sort of each partition, and the merge of those on one CPU thread, by one sort of all rows.
    fn replace_merge(
        &self,
        node: Arc<dyn ExecutionPlan>,
    ) -> Result<Transformed<Arc<dyn ExecutionPlan>>> {
        if let Some(merge) = node.downcast_ref::<SortPreservingMergeExec>()
            && let Some(parts) = merge.input().downcast_ref::<SortExec>()
            && parts.expr() == merge.expr()
            // A partition's own limit must not drop a row that the merge would have taken.
            && parts.fetch().unwrap_or(usize::MAX) >= merge.fetch().unwrap_or(usize::MAX)
            && can_replace(parts)?
        {
            let all_rows = Arc::new(CoalescePartitionsExec::new(parts.input().clone()));
            let sort = SortExec::new(merge.expr().clone(), all_rows).with_fetch(merge.fetch());
            if self.suits(&sort)? {
                return Ok(self.exec(sort));
            }
        }
        self.replace_sort(node)
    }

    fn exec(&self, sort: SortExec) -> Transformed<Arc<dyn ExecutionPlan>> {
        Transformed::yes(Arc::new(GpuSortExec::new(sort, self.sorter.clone())))
    }

    fn suits(&self, sort: &SortExec) -> Result<bool> {
        let statistics =
            StatisticsContext::new().compute(sort.input().as_ref(), &StatisticsArgs::new())?;
        let partitions = sort.properties().output_partitioning().partition_count().max(1);
        let input_rows = statistics.num_rows.get_value().map(|rows| rows / partitions);
        let is_large = input_rows.into_iter().chain(sort.fetch()).all(|rows| rows >= self.min_rows);
        Ok(is_large && can_replace(sort)?)
    }
}

/// Whether the keys are supported, and DataFusion would have to read all the input too.
fn can_replace(sort: &SortExec) -> Result<bool> {
    let (input, keys) = (sort.input(), sort.expr());
    let (sorted_by, is_sorted) =
        input.equivalence_properties().extract_common_sort_prefix(keys.clone())?;
    let stops_early = is_sorted || sort.fetch().is_some() && !sorted_by.is_empty();
    let types = keys.iter().map(|key| key.expr.data_type(&input.schema()));
    let are_supported = types.collect::<Result<Vec<_>>>()?.iter().all(is_supported);
    Ok(are_supported && !stops_early && !input.boundedness().is_unbounded())
}

impl PhysicalOptimizerRule for GpuSort {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_down(|node| self.replace_merge(node)).data()
    }

    fn name(&self) -> &str {
        "gpu_sort"
    }

    fn schema_check(&self) -> bool {
        true
    }
}
