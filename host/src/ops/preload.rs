//! Compiling kernels ahead of their first use.

use std::num::NonZero;
use std::thread::available_parallelism;

use gpusort_kernels::kernel::Info;
use gpusort_kernels::tuning::{Family, Tuning, Widths, single};

use crate::{Gpu, Key, Result};

impl Gpu {
    /// Compiles and loads every kernel that an operation on keys of type `K` can launch, whatever its
    /// length, its rows or segments, its values and its options. No such operation then waits for the
    /// driver's compiler, on any stream of this device. Types of one width share their kernels.
    ///
    /// A sort by several fields or columns packs them into one key of up to 16 bytes, so preload the
    /// type that holds them all. Comparators and functions are compiled by the `reserve` of their
    /// operation. Nothing is allocated here but the modules.
    ///
    /// ```
    /// # let gpu = gpusort::Gpu::emulated();
    /// gpu.preload::<f32>()?;
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn preload<K: Key>(&self) -> Result<()> {
        let kernels = kernels_for(self.tuning, size_of::<K>(), self.shared_bytes);
        // The kernels of a batch are compiled side by side, each on its own thread.
        let mut batches = kernels.chunks(available_parallelism().map_or(1, NonZero::get));
        batches.try_for_each(|batch| self.stream.context.functions(batch).map(drop))
    }
}

/// The kernels for keys of `key_bytes` that fit `shared_bytes`, and those that take any key.
fn kernels_for(tuning: &Tuning, key_bytes: usize, shared_bytes: u32) -> Vec<&'static Info> {
    // A narrow field of a struct is packed into 32 bits, and a top-k of any keys sorts 32-bit positions.
    let is_used =
        |Widths { key, value, .. }| key == key_bytes || key == 4 && (key_bytes < 4 || value == 0);
    let mut kernels = single::kernels();
    macro_rules! add {
        ($($list:ident),*) => {$(
            let families = tuning.$list.iter();
            let used = families.filter(|family| is_used(family.widths()) && family.fits(shared_bytes));
            kernels.extend(used.flat_map(Family::kernels));
        )*};
    }
    add!(two_bit, eight_bit, counting, quick_warp, one_warp, quick_block, one_block);
    add!(many_blocks, adaptive, short_adaptive, partition);
    kernels
}
