//! Progress reports.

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

/// The caller's callback.
pub(super) type Report<'a> = Box<dyn FnMut(Progress) + 'a>;

/// Counts the keys that have been copied, and reports each step.
pub(super) struct Meter<'a> {
    report: Option<Report<'a>>,
    progress: Progress,
}

impl<'a> Meter<'a> {
    pub fn new(report: Option<Report<'a>>, total: u64) -> Self {
        Self { report, progress: Progress { done: 0, total } }
    }

    pub fn advance(&mut self, keys: usize) {
        self.progress.done += keys as u64;
        self.report.iter_mut().for_each(|report| report(self.progress));
    }
}
