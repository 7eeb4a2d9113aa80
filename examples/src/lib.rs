//! The device that the examples run on.

use gpusort::{Error, Gpu, Result};

/// A GPU, or the emulator if there is none.
pub struct Machine {
    /// The open device.
    pub gpu: Gpu,
    is_emulated: bool,
}

impl Machine {
    /// Opens GPU `ordinal`. If the machine has no GPU, this says so and opens the emulator.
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

    /// The size of an input: `wanted` on a GPU, and at most `emulated` on the much slower emulator.
    pub fn size(&self, wanted: usize, emulated: usize) -> usize {
        if self.is_emulated { wanted.min(emulated) } else { wanted }
    }
}
