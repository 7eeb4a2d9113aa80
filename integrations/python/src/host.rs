//! Work on arrays in host memory. It runs without the GIL, and stops at a signal such as Ctrl-C.

use bytemuck::Pod;
use gpusort::{Buffer, FloatOrder, Gpu};
use pyo3::prelude::*;

use crate::dlpack::{Device, Tensor};
use crate::error::exception;

/// A long copy looks for signals after this many bytes.
const CHUNK_BYTES: usize = 256 << 20;

/// The address and the number of the elements of a dense tensor in host memory, as `T`.
fn raw_parts<T: Pod>(tensor: &Tensor) -> (*mut T, usize) {
    assert!(
        tensor.device == Device::Host && tensor.is_dense() && size_of::<T>() <= tensor.key.bytes()
    );
    match tensor.len() * tensor.key.bytes() / size_of::<T>() {
        0 => (std::ptr::dangling_mut(), 0),
        len => (tensor.address() as *mut T, len),
    }
}

fn elements<'a, T: Pod>(input: &'a Tensor) -> &'a [T] {
    let (start, len) = raw_parts(input);
    // SAFETY: the tensor keeps its aligned elements alive. As with NumPy's own functions, the user must
    // not write the array from another thread during the call.
    unsafe { std::slice::from_raw_parts(start, len) }
}

/// # Safety
/// Nothing else refers to the array's elements.
unsafe fn elements_mut<'a, T: Pod>(output: &'a mut Tensor) -> &'a mut [T] {
    let (start, len) = raw_parts(output);
    // SAFETY: the caller's promise, and the tensor keeps its aligned elements alive.
    unsafe { std::slice::from_raw_parts_mut(start, len) }
}

pub fn upload(py: Python, from: &Tensor, to: &mut Buffer<u8>) -> PyResult<()> {
    for (chunk, start) in elements(from).chunks(CHUNK_BYTES).zip((0..).step_by(CHUNK_BYTES)) {
        py.detach(|| to.slice_mut(start..start + chunk.len())?.write(chunk)).map_err(exception)?;
        py.check_signals()?;
    }
    Ok(())
}

/// Fills the first `len` elements of `to`, which is a new array.
pub fn download(py: Python, from: &Buffer<u8>, to: &mut Tensor, len: usize) -> PyResult<()> {
    let bytes = len * to.key.bytes();
    // SAFETY: Python does not touch a new array until the call returns.
    let chunks = unsafe { &mut elements_mut(to)[..bytes] }.chunks_mut(CHUNK_BYTES);
    for (chunk, start) in chunks.zip((0..).step_by(CHUNK_BYTES)) {
        py.detach(|| from.slice(start..start + chunk.len())?.read(chunk)).map_err(exception)?;
        py.check_signals()?;
    }
    Ok(())
}

/// What a sort of host memory writes.
#[derive(Clone, Copy)]
pub enum Output {
    Keys,
    Indices,
}

/// Sorts the rows of `keys` into the new array `to`. They may be larger than the device.
pub fn sort(
    py: Python,
    gpu: &Gpu,
    keys: &Tensor,
    descending: bool,
    (output, to): (Output, &mut Tensor),
) -> PyResult<()> {
    let mut signals = Ok(());
    let is_interrupted = || {
        signals = Python::attach(|py| py.check_signals());
        signals.is_err()
    };
    let width = Some(keys.width()).filter(|&width| width < keys.len());
    macro_rules! run {
        ($method:ident, $K:ty => $T:ty) => {{
            // SAFETY: Python does not touch a new array until the call returns.
            let (keys, to) = (elements::<$K>(keys), unsafe { elements_mut::<$T>(to) });
            py.detach(|| {
                let sort = gpu.$method(keys).float_order(FloatOrder::Numeric);
                let sort = if descending { sort.descending() } else { sort };
                let sort = width.into_iter().fold(sort, |sort, width| sort.rows(width));
                sort.cancel_if(is_interrupted).run_into(to)
            })
        }};
    }
    let outcome = with_key!(keys.key, K => match output {
        Output::Keys => run!(sorted_host, K => K),
        Output::Indices => run!(argsort_host, K => i64),
    });
    signals.and(outcome.map_err(exception))
}
