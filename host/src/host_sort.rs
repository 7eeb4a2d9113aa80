//! Sorting a slice in host memory.

use crate::{Gpu, Key, Result};

/// Sorts a slice on GPU 0: uploads it, sorts it, and downloads it again.
///
/// There is no fallback: without a usable GPU this returns an error, and leaves the slice alone.
/// It keeps no device memory afterwards.
///
/// ```no_run
/// let mut keys = vec![3, -1, 2];
/// gpusort::sort(&mut keys)?;
/// assert_eq!(keys, [-1, 2, 3]);
/// # Ok::<(), gpusort::Error>(())
/// ```
pub fn sort<K: Key>(keys: &mut [K]) -> Result<()> {
    let gpu = Gpu::new(0)?;
    let mut buffer = gpu.upload(keys)?;
    gpu.sort(&mut buffer).run()?;
    // A failed sort must show before the slice is overwritten.
    gpu.wait()?;
    buffer.read(keys)
}
