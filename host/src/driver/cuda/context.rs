//! Makes driver calls in our context, whatever the state of the calling thread.

use std::ptr::null_mut;

use super::status::check;
use super::sys;
use crate::Result;
use crate::driver::Handle;

pub fn raw<T>(handle: Handle) -> *mut T {
    handle.0 as *mut T
}

/// Runs `calls` with `context` current and in relaxed capture mode, and then restores both.
///
/// While any thread captures in global mode, as PyTorch does, CUDA fails every other thread's
/// allocations and waits and invalidates that capture, unless the thread is in relaxed mode. Ours
/// are no part of another stream's graph, so they are safe beside it.
pub fn bound<T>(context: Handle, calls: impl FnOnce() -> Result<T>) -> Result<T> {
    let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
    // SAFETY: the context is retained. The second exchange and the pop undo the first and the push.
    unsafe {
        call!(cuCtxPushCurrent_v2(raw(context)))?;
        let result = call!(cuThreadExchangeStreamCaptureMode(&mut mode)).and_then(|()| {
            let result = calls();
            sys::cuThreadExchangeStreamCaptureMode(&mut mode);
            result
        });
        sys::cuCtxPopCurrent_v2(&mut null_mut());
        result
    }
}
