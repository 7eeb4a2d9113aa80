//! The operator that takes the place of `SortExec`.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics, internal_datafusion_err};
use datafusion::execution::TaskContext;
use datafusion::physical_plan::execution_plan::CardinalityEffect;
use datafusion::physical_plan::metrics::{ExecutionPlanMetricsSet, MetricsSet};
use datafusion::physical_plan::sorts::sort::SortExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{
    ChildStats, ChildrenPropertiesMode, DisplayAs, DisplayFormatType, ExecutionPlan,
    InputDistributionRequirements, PhysicalExpr, PlanProperties, ReplaceChildrenOptions,
    SendableRecordBatchStream, StatisticsArgs,
};
use futures::{TryStreamExt, stream};
use gpusort_arrow::Sorter;

use crate::external::ExternalSort;

/// Does the work of a [`SortExec`], and has all its properties.
#[derive(Debug)]
pub struct GpuSortExec {
    sort: SortExec,
    sorter: Sorter,
    metrics: ExecutionPlanMetricsSet,
}

impl GpuSortExec {
    pub fn new(sort: SortExec, sorter: Sorter) -> Self {
        Self { sort, sorter, metrics: ExecutionPlanMetricsSet::new() }
    }
}

impl DisplayAs for GpuSortExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        if format == DisplayFormatType::TreeRender {
            return self.sort.fmt_as(format, f);
        }
        let (keys, preserves) = (self.sort.expr(), self.sort.preserve_partitioning());
        write!(f, "GpuSortExec: expr=[{keys}], preserve_partitioning=[{preserves}]")?;
        self.sort.fetch().map_or(Ok(()), |fetch| write!(f, ", fetch={fetch}"))
    }
}

impl ExecutionPlan for GpuSortExec {
    fn name(&self) -> &str {
        "GpuSortExec"
    }

    /// Ballista looks for `SortExec` by type, to learn that a plan keeps each partition's rows.
    fn downcast_delegate(&self) -> Option<&dyn ExecutionPlan> {
        Some(&self.sort)
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let input = self.sort.input().execute(partition, context.clone())?;
        let sort =
            ExternalSort::new(&self.sort, self.sorter.clone(), &context, &self.metrics, partition);
        let sorted = stream::once(sort.run(input)).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), sorted)))
    }

    fn metrics(&self) -> Option<MetricsSet> {
        Some(self.metrics.clone_inner())
    }

    fn replace_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
        options: ReplaceChildrenOptions,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let replaced = Arc::new(self.sort.clone()).replace_children(children, options)?;
        let sort = replaced.downcast_ref::<SortExec>();
        let sort =
            sort.ok_or_else(|| internal_datafusion_err!("SortExec became {}", replaced.name()))?;
        Ok(Arc::new(Self::new(sort.clone(), self.sorter.clone())))
    }

    fn with_new_children(
        self: Arc<Self>,
        children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        self.replace_children(
            children,
            ReplaceChildrenOptions::new(ChildrenPropertiesMode::Recompute),
        )
    }

    fn with_fetch(&self, fetch: Option<usize>) -> Option<Arc<dyn ExecutionPlan>> {
        Some(Arc::new(Self::new(self.sort.with_fetch(fetch), self.sorter.clone())))
    }

    fn fetch(&self) -> Option<usize> {
        self.sort.fetch()
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.sort.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        self.sort.children()
    }

    fn input_distribution_requirements(&self) -> InputDistributionRequirements {
        self.sort.input_distribution_requirements()
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        self.sort.benefits_from_input_partitioning()
    }

    fn apply_expressions(
        &self,
        visit: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        self.sort.apply_expressions(visit)
    }

    fn child_stats_requests(&self, partition: Option<usize>) -> Vec<ChildStats> {
        self.sort.child_stats_requests(partition)
    }

    fn statistics_from_inputs(
        &self,
        inputs: &[Arc<Statistics>],
        args: &StatisticsArgs,
    ) -> Result<Arc<Statistics>> {
        self.sort.statistics_from_inputs(inputs, args)
    }

    fn cardinality_effect(&self) -> CardinalityEffect {
        self.sort.cardinality_effect()
    }
}
