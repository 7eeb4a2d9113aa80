//! The backend that runs kernels on the CPU. Work runs as it is queued, unless it is captured.

use std::collections::HashMap;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard};
use std::time::{Duration, Instant};

use gpusort_emulator::{Access, Config, Fault, Launch};
use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::{BASELINE, Loading};

use super::{Backend, Command, Device, DeviceBlock, Handle, Object, PinnedBlock, Timing};
use crate::lock::lock;
use crate::{Error, Result};

type Work = Box<dyn Fn(&mut gpusort_emulator::Device) -> Result<(), Fault> + Send>;

/// Small, so that the short transfers of tests are staged too.
const STAGING_BYTES: usize = 2 << 10;

const NO_PTX: &str = "the emulator runs Rust kernels, and no PTX";

pub(crate) struct Emulator {
    device: Device,
    state: Mutex<State>,
}

pub(crate) struct State {
    pub device: gpusort_emulator::Device,
    /// How many commands have been queued, and the numbers of those that should fail.
    pub commands: usize,
    pub failing: Range<usize>,
    handles: usize,
    events: HashMap<usize, Instant>,
    /// The work of each graph, and of each stream that is being captured.
    recordings: HashMap<usize, Vec<Work>>,
}

impl Emulator {
    pub fn new(config: Config) -> Self {
        let Config { resident_blocks: multiprocessors, shared_bytes, .. } = config;
        let (device, (events, recordings)) =
            (gpusort_emulator::Device::new(config), Default::default());
        Self {
            device: Device {
                name: "CPU emulator".into(),
                context: Handle(0),
                multiprocessors,
                shared_bytes,
                capability: BASELINE,
                staging_bytes: STAGING_BYTES,
            },
            state: Mutex::new(State {
                device,
                commands: 0,
                failing: 0..0,
                handles: 0,
                events,
                recordings,
            }),
        }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

impl State {
    fn allocate(&mut self, bytes: usize) -> Result<u64> {
        self.device.memory.allocate(bytes).ok_or(Error::OutOfMemory { bytes })
    }

    fn new_handle(&mut self) -> Handle {
        self.handles += 1;
        Handle(self.handles)
    }

    /// # Safety
    /// As for [`Backend::queue`].
    unsafe fn queue(&mut self, stream: Handle, command: Command) -> Result<(), Fault> {
        let work: Work = match command {
            Command::Upload { to, from, bytes } => {
                let to = self.device.memory.pointer(to, bytes, Access::Write)?;
                // SAFETY: the caller vouches for `from`.
                unsafe { to.copy_from(from, bytes) };
                return Ok(());
            }
            Command::Download { to, from, bytes } => {
                let from = self.device.memory.pointer(from, bytes, Access::Read)?;
                // SAFETY: the caller vouches for `to`.
                unsafe { to.copy_from(from, bytes) };
                return Ok(());
            }
            Command::Record(event) => {
                self.events.insert(event.0, Instant::now());
                return Ok(());
            }
            Command::LaunchForeign(_) => return Err(Fault::BadLaunch(NO_PTX)),
            Command::WaitFor(_) => return Ok(()),
            Command::Replay(graph) => {
                return self.recordings[&graph.0]
                    .iter()
                    .try_for_each(|work| work(&mut self.device));
            }
            Command::Copy { to, from, bytes } => Box::new(move |device| {
                device.memory.pointer(from, bytes, Access::Read)?;
                let copied = device.memory.bytes(from, bytes)?.to_vec();
                device.memory.bytes(to, bytes).map(|to| to.copy_from_slice(&copied))
            }),
            Command::Zero { to, bytes } => {
                Box::new(move |device| device.memory.bytes(to, bytes).map(|to| to.fill(0)))
            }
            Command::Launch { kernel, blocks, params, .. } => {
                let Info { threads, shared_bytes, params_bytes, emulate, .. } = *kernel;
                let launch = Launch { blocks, threads, shared_bytes: shared_bytes() };
                // SAFETY: the caller passes the kernel's parameters, which may have padding.
                let params = unsafe {
                    std::slice::from_raw_parts(params.cast::<MaybeUninit<u8>>(), params_bytes)
                }
                .to_vec();
                // SAFETY: these are a copy of them.
                let thread = move || unsafe { emulate(params.as_ptr().cast()) };
                Box::new(move |device| device.launch(launch, &thread))
            }
        };
        match self.recordings.get_mut(&stream.0) {
            Some(recording) => recording.push(work),
            None => work(&mut self.device)?,
        }
        Ok(())
    }
}

impl Backend for Emulator {
    fn device(&self) -> &Device {
        &self.device
    }

    fn free_bytes(&self) -> Result<usize> {
        let memory = &self.state().device.memory;
        Ok(memory.capacity.map_or(usize::MAX, |all| all.saturating_sub(memory.bytes_in_use())))
    }

    fn allocate(&self, _: Handle, bytes: usize) -> Result<DeviceBlock> {
        let address = self.state().allocate(bytes)?;
        Ok(DeviceBlock { address, bytes, is_pooled: false })
    }

    unsafe fn free(&self, _: Handle, block: DeviceBlock) -> Result<()> {
        self.state().device.memory.free(block.address);
        Ok(())
    }

    fn trim_pool(&self) {}

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBlock> {
        let mut state = self.state();
        let device = state.allocate(bytes)?;
        let host = state.device.memory.pointer(device, bytes, Access::Write).map_err(failure)?;
        Ok(PinnedBlock { device, host })
    }

    unsafe fn free_pinned(&self, block: PinnedBlock) {
        self.state().device.memory.free(block.device);
    }

    fn compile(&self, name: &str, _: &[u8], _: Loading) -> Result<Handle> {
        Err(Error::ModuleLoad { module: name.into(), log: NO_PTX.into() })
    }

    fn load_foreign(&self, _: Handle, _: &str) -> Result<Handle> {
        Err(failure(NO_PTX))
    }

    fn load(&self, _: &Info, _: &dyn Fn() -> Result<Handle>) -> Result<Handle> {
        Ok(Handle(0))
    }

    unsafe fn queue(&self, stream: Handle, command: Command) -> Result<()> {
        let mut state = self.state();
        state.commands += 1;
        if state.failing.contains(&(state.commands - 1)) {
            return Err(failure("a planted failure"));
        }
        // SAFETY: the caller's promise.
        unsafe { state.queue(stream, command) }.map_err(|fault| match command {
            Command::Launch { kernel, .. } => failure(format!("{}: {fault}", kernel.module())),
            _ => failure(fault),
        })
    }

    fn create_stream(&self) -> Result<Handle> {
        Ok(self.state().new_handle())
    }

    fn create_event(&self, _: Timing) -> Result<Handle> {
        Ok(self.state().new_handle())
    }

    fn destroy(&self, _: Object, handle: Handle) {
        let mut state = self.state();
        state.events.remove(&handle.0);
        state.recordings.remove(&handle.0);
    }

    fn wait_for_stream(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    fn wait_for_event(&self, _: Handle) -> Result<()> {
        Ok(())
    }

    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration> {
        let events = &self.state().events;
        Ok(events[&end.0] - events[&start.0])
    }

    fn begin_capture(&self, stream: Handle) -> Result<()> {
        self.state().recordings.insert(stream.0, Vec::new());
        Ok(())
    }

    fn end_capture(&self, stream: Handle) -> Result<Handle> {
        let mut state = self.state();
        let (graph, work) =
            (state.new_handle(), state.recordings.remove(&stream.0).unwrap_or_default());
        state.recordings.insert(graph.0, work);
        Ok(graph)
    }

    fn is_capturing(&self, stream: Handle) -> Result<bool> {
        Ok(self.state().recordings.contains_key(&stream.0))
    }

    fn owns_stream(&self, _: Handle) -> bool {
        false
    }

    fn owns_address(&self, _: u64) -> bool {
        false
    }
}

fn failure(fault: impl ToString) -> Error {
    Error::Driver { call: "the emulator", message: fault.to_string() }
}
