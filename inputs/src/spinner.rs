//! Other work on the GPU, for tests and benchmarks to run beside.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use gpusort::{Gpu, Kernel, Pinned, Result};

/// `spin(flags, limit)` sets `flags[0]` to `RUNNING`, loops until `flags[1]` is set or `limit`
/// nanoseconds have passed, and sets `flags[0]` to `FINISHED`.
const PTX: &str = "
.version 7.0
.target sm_75
.address_size 64
.visible .entry spin(.param .u64 flags, .param .u64 limit) {
    .reg .u64 address, end, now;
    .reg .u32 stop;
    .reg .pred again;
    ld.param.u64 address, [flags];
    ld.param.u64 end, [limit];
    mov.u64 now, %globaltimer;
    add.u64 end, end, now;
    st.relaxed.sys.u32 [address], 1;
    fence.sc.sys;
poll:
    ld.relaxed.sys.u32 stop, [address + 4];
    mov.u64 now, %globaltimer;
    setp.eq.u32 again, stop, 0;
    setp.lt.and.u64 again, now, end, again;
    @again bra poll;
    st.relaxed.sys.u32 [address], 2;
}
";

const QUEUED: u32 = 0;
const RUNNING: u32 = 1;

/// A kernel of one thread that keeps a stream of its own busy. It needs a real GPU.
pub struct Spinner {
    /// The stream that it runs on.
    pub gpu: Gpu,
    kernel: Kernel,
    /// The address of `_flags`, which is the same on the host and the device.
    address: usize,
    _flags: Pinned<u32>,
}

impl Spinner {
    /// Loads the kernel, and makes a new stream on the device of `gpu`.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (kernel, mut flags) = (gpu.module(PTX)?.kernel("spin")?, gpu.pinned(2)?);
        let address = flags.as_mut_slice()?.as_mut_ptr() as usize;
        Ok(Self { gpu: gpu.new_stream()?, kernel, address, _flags: flags })
    }

    /// The kernel's state, and the host's request to stop.
    fn flags(&self) -> &[AtomicU32; 2] {
        // SAFETY: the words live as long as `self`, and are only accessed atomically.
        unsafe { &*(self.address as *const [AtomicU32; 2]) }
    }

    /// Returns once the kernel is running. It runs until [`stop`](Self::stop), or for `limit`.
    pub fn start(&self, limit: Duration) -> Result<()> {
        self.start_on(&self.gpu, limit)
    }

    /// Like [`start`](Self::start), on the stream of `gpu`.
    pub fn start_on(&self, gpu: &Gpu, limit: Duration) -> Result<()> {
        self.stop()?;
        gpu.wait()?;
        self.flags().iter().for_each(|flag| flag.store(0, SeqCst));
        let launch = gpu.launch(&self.kernel, [1], [1]).value(self.address as u64);
        // SAFETY: these are its parameters, and `stop` keeps the flags alive until it is done with them.
        unsafe { launch.value(limit.as_nanos() as u64).run()? };
        self.await_change(QUEUED);
        Ok(())
    }

    /// Waits for the kernel to leave `state`, but not for ever, as the device may have been lost.
    fn await_change(&self, state: u32) {
        let start = Instant::now();
        while self.flags()[0].load(SeqCst) == state && start.elapsed() < Duration::from_secs(5) {
            std::thread::yield_now();
        }
    }

    /// Whether the kernel has started, and has not yet stopped or reached its limit.
    pub fn is_running(&self) -> bool {
        self.flags()[0].load(SeqCst) == RUNNING
    }

    /// Ends the kernel, and waits for all work on [`gpu`](Self::gpu).
    pub fn stop(&self) -> Result<()> {
        self.flags()[1].store(1, SeqCst);
        self.await_change(RUNNING);
        self.gpu.wait()
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        _ = self.stop();
    }
}
