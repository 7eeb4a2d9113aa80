//! The driver's status codes.

use std::ffi::CStr;
use std::ptr::null;

use super::sys;
use crate::{Error, Result};

/// Calls the driver, and turns its status into a `Result`. Use it in an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        check(stringify!($function), sys::$function($($argument),*))
    };
}

pub fn check(call: &'static str, status: sys::CUresult) -> Result<()> {
    match status {
        sys::CUresult::CUDA_SUCCESS => Ok(()),
        sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { bytes: 0 }),
        _ => Err(Error::Driver { call, message: describe(status) }),
    }
}

pub fn describe(status: sys::CUresult) -> String {
    let mut text = null();
    // SAFETY: the driver leaves `text` null, or points it at a static string.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} (CUDA error {})", text.to_string_lossy(), status as u32)
}
