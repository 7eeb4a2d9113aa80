//! The custom operation that takes a request to its device, and gives the values a gradient.

use std::sync::{Arc, OnceLock};

use candle_core::op::BackpropOp;
use candle_core::{Context, CpuStorage, CustomOp1, Layout, Result, Shape, Storage, Tensor};

use crate::request::{Direction, Request, Results, Wanted};

pub fn indices(input: &Tensor, request: Request) -> Result<Tensor> {
    input.contiguous()?.apply_op1_no_bwd(&SortOp { request, indices: Arc::default() })
}

pub fn values_and_indices(input: &Tensor, request: Request) -> Result<(Tensor, Tensor)> {
    let op = SortOp { request, indices: Arc::default() };
    let values = input.contiguous()?.apply_op1(op.clone())?;
    Ok((values, op.indices()?.clone()))
}

/// A custom operation has one result. If that is the values, the forward pass leaves their indices here.
#[derive(Clone)]
struct SortOp {
    request: Request,
    indices: Arc<OnceLock<Tensor>>,
}

impl SortOp {
    fn indices(&self) -> Result<&Tensor> {
        self.indices.get().context("the forward pass of a sort has not run")
    }

    fn finish<S>(
        &self,
        results: Results<S>,
        layout: &Layout,
        wrap: fn(S) -> Storage,
    ) -> (S, Shape) {
        let shape = self.request.result_shape(layout);
        let Some(values) = results.values else { return (results.indices, shape) };
        let indices =
            Tensor::from_storage(wrap(results.indices), &shape, BackpropOp::none(), false);
        self.indices.get_or_init(|| indices);
        (values, shape)
    }
}

impl CustomOp1 for SortOp {
    fn name(&self) -> &'static str {
        self.request.name()
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        Ok(self.finish(crate::cpu::run(self.request, storage, layout)?, layout, Storage::Cpu))
    }

    fn cuda_fwd(
        &self,
        storage: &candle_core::CudaStorage,
        layout: &Layout,
    ) -> Result<(candle_core::CudaStorage, Shape)> {
        #[cfg(feature = "cuda")]
        return Ok(self.finish(
            crate::cuda::run(self.request, storage, layout)?,
            layout,
            Storage::Cuda,
        ));
        #[cfg(not(feature = "cuda"))]
        {
            let _ = (storage, layout);
            candle_core::bail!(
                "{} of a CUDA tensor needs the `cuda` feature of gpusort-candle",
                self.name()
            )
        }
    }

    fn bwd(&self, input: &Tensor, _: &Tensor, gradient: &Tensor) -> Result<Option<Tensor>> {
        let (dim, indices, gradient) = (self.request.dim, self.indices()?, gradient.contiguous()?);
        let result = if gradient.elem_count() == 0 {
            input.zeros_like()
        } else if gradient.shape() == input.shape() {
            // candle's CUDA scatter has one thread for each row, so a whole permutation is inverted.
            let inverse = Request { dim, direction: Direction::Ascending, wanted: Wanted::Indices };
            gradient.gather(&self::indices(indices, inverse)?, dim)
        } else {
            input.zeros_like()?.scatter_add(indices, &gradient, dim)
        };
        result.map(Some)
    }
}
