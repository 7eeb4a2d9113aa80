//! The `Gpu` for each stream that Python has used.
//!
//! None is ever dropped. A drop would wait for its stream, which the framework may have destroyed.
//! They own no device memory, because each call brings its own scratch.

use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};

use gpusort::Gpu;
use pyo3::prelude::*;

use crate::error::exception;

/// The `Gpu` that works on arrays in host memory.
pub fn for_host(py: Python) -> PyResult<&'static Gpu> {
    static GPU: OnceLock<Gpu> = OnceLock::new();
    if let Some(gpu) = GPU.get() {
        return Ok(gpu);
    }
    #[cfg(not(feature = "emulator"))]
    let open = || Gpu::new(0);
    #[cfg(feature = "emulator")]
    let open = || Ok(Gpu::emulated());
    let gpu = py.detach(open).map_err(exception)?;
    Ok(GPU.get_or_init(|| gpu))
}

/// The `Gpu` that queues on `stream`, which must be a live `CUstream` of `device`.
pub fn on(device: usize, stream: usize) -> PyResult<&'static Gpu> {
    static GPUS: Mutex<BTreeMap<(usize, usize), &Gpu>> = Mutex::new(BTreeMap::new());
    let mut gpus = GPUS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(gpu) = gpus.get(&(device, stream)) {
        return Ok(gpu);
    }
    let opened = Gpu::new(device).map_err(exception)?;
    // SAFETY: the result is used only when a framework has just named this stream, and is never
    // dropped. Its operations use the framework's memory, which a graph of that framework keeps.
    let gpu = unsafe { opened.on_raw_stream(stream as _) }.map_err(exception)?;
    Ok(gpus.entry((device, stream)).or_insert(Box::leak(Box::new(gpu))))
}

/// Makes a stream that lives as long as the process, for a framework that has no current stream.
#[pyfunction]
pub fn new_stream(device: usize) -> PyResult<usize> {
    let gpu = Box::leak(Box::new(Gpu::new(device).map_err(exception)?));
    Ok(gpu.raw_stream() as usize)
}

/// Makes later work on `then` wait for the work that is now on `first`.
#[pyfunction]
pub fn order_streams(device: usize, first: usize, then: usize) -> PyResult<()> {
    let event = on(device, first)?.record().map_err(exception)?;
    on(device, then)?.wait_for(&event).map_err(exception)
}

#[pyfunction]
pub fn wait_for_stream(py: Python, device: usize, stream: usize) -> PyResult<()> {
    let gpu = on(device, stream)?;
    py.detach(|| gpu.record()?.wait()).map_err(exception)
}
