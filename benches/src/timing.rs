//! How a call is timed.

use std::time::Duration;

use anyhow::Result;
use gpusort::Gpu;

/// The calls that [`Method::Queued`] times together.
pub const QUEUE_LEN: usize = 10;

/// A call that is quicker than this is mostly the host's noise, unless it is [queued](Method::Queued).
pub const SHORT_MS: f64 = 0.05;

/// Long enough for the host to queue all the calls.
const SLEEP_NANOSECONDS: u64 = 1_500_000;

/// A method of timing device work by events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// One call on an idle GPU, so that the cost of its launches counts.
    Idle,
    /// Ten calls, each on its own copy of the input, queued behind a sleeping kernel.
    Queued,
}

impl Method {
    /// The time of one call. Both closures take the number of a copy of the input.
    pub fn time(
        self,
        gpu: &Gpu,
        restore: impl Fn(usize) -> gpusort::Result<()>,
        call: impl FnMut(usize) -> gpusort::Result<()>,
    ) -> Result<Duration> {
        let calls = if self == Self::Queued { QUEUE_LEN } else { 1 };
        (0..calls).try_for_each(restore)?;
        gpu.wait()?;
        if self == Self::Queued {
            let sleep = gpu.module(include_str!("sleep.ptx"))?.kernel("sleep")?;
            // SAFETY: that is the kernel's one parameter. It touches no memory, and ends.
            unsafe { gpu.launch(&sleep, [1], [1]).value(SLEEP_NANOSECONDS).run() }?;
        }
        Ok(gpu.time(|| (0..calls).try_for_each(call))?.1 / calls as u32)
    }

    /// The median of such times, in milliseconds. A queue varies little, and is timed at most 9 times.
    pub fn median(
        self,
        gpu: &Gpu,
        repeats: usize,
        restore: impl Fn(usize) -> gpusort::Result<()>,
        mut call: impl FnMut(usize) -> gpusort::Result<()>,
    ) -> Result<f64> {
        let repeats = if self == Self::Queued { repeats.min(9) } else { repeats };
        median(repeats, || self.time(gpu, &restore, &mut call))
    }
}

/// How many runs on `n` elements to time. Short ones vary more, and get more.
pub fn repeats_for(n: usize) -> usize {
    if n < 1 << 24 { 31 } else { 9 }
}

/// The median of `repeats` times, after one to warm up, in milliseconds.
pub fn median(repeats: usize, mut time: impl FnMut() -> Result<Duration>) -> Result<f64> {
    time()?;
    let mut times = (0..repeats).map(|_| time()).collect::<Result<Vec<_>>>()?;
    times.sort_unstable();
    Ok(times[times.len() / 2].as_secs_f64() * 1e3)
}
