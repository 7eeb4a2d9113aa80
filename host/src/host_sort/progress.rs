//! Progress reports, and cancellation.

use crate::{Error, Result};

/// How far a sort of host memory has come, in keys that have been copied to or from the GPU.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let (mut keys, mut share) = (Vec::from_iter((0..5000u32).map(|i| i % 7)), 0.0);
/// gpu.sort_host(&mut keys).progress(|at| share = at.done as f64 / at.total as f64).run()?;
/// assert_eq!(share, 1.0);
/// # Ok::<(), gpusort::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The keys copied so far.
    pub done: u64,
    /// The keys that the whole sort copies.
    pub total: u64,
}

/// The caller's callbacks.
#[derive(Default)]
pub(super) struct Callbacks<'a> {
    pub report: Option<Box<dyn FnMut(Progress) + 'a>>,
    pub is_cancelled: Option<Box<dyn FnMut() -> bool + 'a>>,
}

/// Counts the keys that have been copied, and calls the callbacks after each step.
pub(super) struct Meter<'a> {
    callbacks: Callbacks<'a>,
    progress: Progress,
}

impl<'a> Meter<'a> {
    pub fn new(callbacks: Callbacks<'a>, total: u64) -> Self {
        Self { callbacks, progress: Progress { done: 0, total } }
    }

    /// Fails if the caller cancels the sort, which it cannot do after the last step.
    pub fn advance(&mut self, keys: usize) -> Result<()> {
        let Self { callbacks: Callbacks { report, is_cancelled }, progress } = self;
        progress.done += keys as u64;
        report.iter_mut().for_each(|report| report(*progress));
        let is_cancelled =
            progress.done < progress.total && is_cancelled.as_mut().is_some_and(|ask| ask());
        if is_cancelled { Err(Error::Cancelled) } else { Ok(()) }
    }
}
