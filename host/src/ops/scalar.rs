//! Results of one number, which the host waits for.

use crate::{Addend, Buffer, Gpu, Result};

/// Lets `queue` write one number to a new buffer, and waits for it.
pub(super) fn read_back<T: Addend>(
    gpu: &Gpu,
    queue: impl FnOnce(&mut Buffer<T>) -> Result<()>,
) -> Result<T> {
    gpu.refuse_recording()?;
    let (mut buffer, mut number) = (Buffer::unwritten(gpu, 1)?, [T::zeroed()]);
    queue(&mut buffer)?;
    buffer.read(&mut number).map(|()| number[0])
}
