//! The choice between the two libraries that reach the NVIDIA driver.

use super::{Allocator, Backend};
use crate::{Error, Result};

/// The library through which a [`Gpu`](crate::Gpu) reaches the NVIDIA driver. Each needs the
/// feature of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Driver {
    /// `cust`, which links the driver: a program that has it does not start without one.
    Cust,
    /// `cudarc`, which loads the driver when it is first needed.
    Cudarc,
}

impl Default for Driver {
    /// `cust` if its feature is on, and otherwise `cudarc`.
    fn default() -> Self {
        if cfg!(feature = "cust") { Self::Cust } else { Self::Cudarc }
    }
}

impl Driver {
    pub(crate) fn open(self, ordinal: usize, allocator: Allocator) -> Result<Box<dyn Backend>> {
        match (self, ordinal, allocator) {
            #[cfg(feature = "cust")]
            (Self::Cust, ..) => super::cust::open(ordinal, allocator),
            #[cfg(feature = "cudarc")]
            (Self::Cudarc, ..) => super::cudarc::open(ordinal, allocator),
            #[allow(unreachable_patterns)]
            _ => {
                let feature = format!("{self:?}").to_lowercase();
                Err(Error::NoDriver {
                    reason: format!("gpusort was built without its `{feature}` feature"),
                })
            }
        }
    }
}
