//! The device that the examples run on.

use gpusort::{Error, Gpu, Result};

/// A GPU, or the emulator if there is none.
pub struct Machine {
    /// The one that it is.
    pub gpu: Gpu,
    is_emulated: bool,
}

impl Machine {
    /// Opens GPU `ordinal`. Without any, it says so and takes the emulator.
    pub fn open(ordinal: usize) -> Result<Self> {
        match Gpu::new(ordinal) {
            Err(error @ (Error::NoDriver { .. } | Error::NoDevice)) => {
                println!(
                    "No GPU ({error}).\nUsing the emulator: inputs are small, and times mean nothing."
                );
                Ok(Self { gpu: Gpu::emulated(), is_emulated: true })
            }
            opened => Ok(Self { gpu: opened?, is_emulated: false }),
        }
    }

    /// The size that is `wanted`, or at most as much as is `emulated` in a moment.
    pub fn size(&self, wanted: usize, emulated: usize) -> usize {
        if self.is_emulated { wanted.min(emulated) } else { wanted }
    }
}
