//! Compiling kernels ahead of their first use.

use std::num::NonZero;
use std::thread::available_parallelism;

use gpusort_kernels::tuning::Widths;

use crate::{Gpu, Key, Result};

impl Gpu {
    /// Compiles and loads every kernel that an operation on keys of type `K` can launch, whatever its
    /// length, its rows or segments, its values and its options. No such operation then waits for the
    /// driver's compiler, on any stream of this device. Types of one width share their kernels.
    ///
    /// A sort by several fields or columns packs them into one key of up to 16 bytes, so preload the
    /// type that holds them all, or `u64` if there are strings, nulls or a limit. Comparators and
    /// functions are compiled by the `reserve` of their operation. Nothing is allocated here but the
    /// modules.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// gpu.preload::<f32>()?;
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn preload<K: Key>(&self) -> Result<()> {
        // Narrow fields of a struct are packed into 32 bits, and several operations on any keys sort
        // 32-bit positions. Columns of more than 8 bytes in all may be packed into 64 bits.
        let is_used =
            |Widths { key, .. }| [size_of::<K>(), 4, size_of::<K>().min(8)].contains(&key);
        let kernels = self.tuning.kernels_for(is_used, self.shared_bytes);
        // The kernels of a batch are compiled side by side, each on its own thread.
        let mut batches = kernels.chunks(available_parallelism().map_or(1, NonZero::get));
        batches.try_for_each(|batch| self.stream.context.functions(batch).map(drop))
    }
}
