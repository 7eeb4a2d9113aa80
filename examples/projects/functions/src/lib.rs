//! What the examples share.

use gpusort::{Error, Gpu, Result};

/// GPU 0 and 2^20 elements to sort, or without a GPU the emulator and a few thousand.
pub fn device_and_len() -> Result<(Gpu, usize)> {
    match Gpu::new(0) {
        Err(Error::NoDriver { .. } | Error::NoDevice) => Ok((Gpu::emulated(), 1 << 13)),
        opened => Ok((opened?, 1 << 20)),
    }
}
