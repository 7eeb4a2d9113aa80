//! The Python exception for each error of the library.

use gpusort::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyMemoryError, PyRuntimeError, PyValueError};

pub fn exception(error: Error) -> PyErr {
    let message = error.to_string();
    match error {
        Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
        Error::LengthMismatch { .. }
        | Error::TooFewKeys { .. }
        | Error::TooLong { .. }
        | Error::WrongDevice { .. } => PyValueError::new_err(message),
        _ => PyRuntimeError::new_err(message),
    }
}
