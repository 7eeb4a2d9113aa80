//! Tensors on a CUDA device. gpusort reads their storage in place, on candle's stream. Results and
//! scratch come from candle's allocator.

use std::sync::{Arc, Mutex, PoisonError};

use candle_core::cuda::CudaDType;
use candle_core::cuda::cudarc::driver::{CudaSlice, CudaStream, DeviceRepr};
use candle_core::{CudaDevice, CudaStorage, Error, Layout, Result};
use gpusort::{Driver, FloatOrder, Gpu, Key};

use crate::request::{Direction, Request, Results, Wanted, with_element_type};

pub fn run(
    request: Request,
    storage: &CudaStorage,
    layout: &Layout,
) -> Result<Results<CudaStorage>> {
    with_element_type!(run_typed(request, storage, layout))
}

fn run_typed<T: Key + CudaDType + DeviceRepr>(
    request: Request,
    storage: &CudaStorage,
    layout: &Layout,
) -> Result<Results<CudaStorage>> {
    let (device, len) = (&storage.device, request.result_shape(layout).elem_count());
    let failed = |error| Error::Cuda(Box::new(error)).context(request.name());
    let gpu = gpu_for(device).map_err(failed)?;
    let keys = storage.as_cuda_slice::<T>()?.slice(request.elements(layout)?);
    let mut indices = uninitialised::<u32>(device, len)?;

    // Gives a builder its options and its scratch, and runs it into the outputs.
    macro_rules! queue {
        ($builder:expr, $reverse:ident if $direction:ident, $($index:ty)?, $($output:expr),+) => {{
            let builder = $builder.float_order(FloatOrder::Numeric).axis(layout.dims(), request.dim);
            let builder = if request.direction == Direction::$direction { builder.$reverse() } else { builder };
            match builder.scratch_bytes$(::<$index>)?().map_err(failed)? {
                0 => builder.run_into($($output),+),
                bytes => builder.scratch(&mut uninitialised::<u8>(device, bytes)?).run_into($($output),+),
            }
            .map_err(failed)?
        }};
    }
    let values = if request.wanted == Wanted::Indices {
        queue!(gpu.argsort(&keys), descending if Descending, u32, &mut indices);
        None
    } else {
        let mut values = uninitialised::<T>(device, len)?;
        if let Wanted::First(k) = request.wanted {
            queue!(gpu.top_k(&keys, k), smallest if Ascending, , &mut values, &mut indices);
        } else {
            queue!(gpu.sorted(&keys).with_indices(), descending if Descending, u32, &mut values, &mut indices);
        }
        Some(CudaStorage::wrap_cuda_slice(values, device.clone()))
    };
    Ok(Results { values, indices: CudaStorage::wrap_cuda_slice(indices, device.clone()) })
}

fn uninitialised<T: Key + DeviceRepr>(device: &CudaDevice, len: usize) -> Result<CudaSlice<T>> {
    // SAFETY: any bits are a key. gpusort writes every element of a result, and reads no scratch that
    // it has not written.
    unsafe { device.alloc(len) }
}

/// The `Gpu` that queues on the device's stream.
fn gpu_for(device: &CudaDevice) -> gpusort::Result<Gpu> {
    static OPENED: Mutex<Vec<(Arc<CudaStream>, Gpu)>> = Mutex::new(Vec::new());
    let (stream, mut opened) =
        (device.cuda_stream(), OPENED.lock().unwrap_or_else(PoisonError::into_inner));
    if let Some((_, gpu)) = opened.iter().find(|(other, _)| Arc::ptr_eq(other, &stream)) {
        return Ok(gpu.clone());
    }
    let gpu = Gpu::with_driver(Driver::Cudarc, stream.context().ordinal())?
        .on_cudarc_stream(stream.clone())?;
    // An entry and its `Gpu` each hold the stream. If nothing else does, candle has dropped the device.
    opened.retain(|(stream, _)| Arc::strong_count(stream) > 2);
    opened.push((stream, gpu.clone()));
    Ok(gpu)
}
