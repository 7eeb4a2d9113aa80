//! The native module `gpusort._native`.
//!
//! The Python side checks the arguments and allocates the results. It then calls a function in [`ops`]
//! with a *library*: an object that knows the arrays, the streams and the allocator of one framework.

#[macro_use]
mod key;
mod call;
mod dlpack;
mod error;
mod host;
mod ops;
mod streams;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::ops::{lexsort, search, select, sort, top_k, unique};
    #[pymodule_export]
    use crate::streams::{new_stream, order_streams, wait_for_stream};

    #[pymodule_export]
    const IS_EMULATED: bool = cfg!(feature = "emulator");
}
