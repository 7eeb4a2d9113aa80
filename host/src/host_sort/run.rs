//! Checks a sort of host memory, and runs it on the CPU or on the GPU.

use super::capacity::Sizer;
use super::offsets::Offsets;
use super::progress::Callbacks;
use super::slices::Slices;
use super::workspace::Workspace;
use super::{batches, cpu};
use crate::checks::Conflict;
use crate::description::Description;
use crate::{Gpu, Result};

/// The `Gpu`, and the options that only a sort of host memory has.
pub(super) struct HostCall<'a> {
    gpu: &'a Gpu,
    pub conflict: Conflict,
    pub segments: Option<Offsets<'a>>,
    pub limit: Option<usize>,
    pub callbacks: Callbacks<'a>,
}

impl<'a> HostCall<'a> {
    pub fn new(gpu: &'a Gpu) -> Self {
        Self {
            gpu,
            conflict: Conflict::default(),
            segments: None,
            limit: None,
            callbacks: Callbacks::default(),
        }
    }

    pub fn run(self, description: &Description, mut slices: Slices) -> Result<()> {
        self.gpu.refuse_recording()?;
        self.conflict.check()?;
        description.check()?;
        let offsets = self.segments.unwrap_or_else(|| Offsets::of_rows(description));
        offsets.check(description)?;

        let sizer = Sizer { gpu: self.gpu, description, offsets };
        // A limit that is too small is refused even if the CPU would do the sort.
        let limited = self.limit.map(|limit| sizer.fit_limit(limit)).transpose()?;
        if description.algorithm.is_none() && cpu::try_sort(description, offsets, &mut slices)? {
            return Ok(());
        }
        let wanted = limited.unwrap_or_else(|| sizer.largest());
        let workspace = Workspace::new(sizer, wanted, self.limit.unwrap_or(usize::MAX))?;
        batches::sort(description, offsets, slices, &workspace, self.callbacks)
    }
}
