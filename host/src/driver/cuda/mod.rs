//! The backend for real GPUs. `cust` and `cudarc` both expose the driver API as `sys`, so this
//! module is compiled once under each. Their safe layers lack calls that we need.

#[macro_use]
mod status;
mod context;
mod memory;
mod modules;
mod open;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use context::raw;
use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::Loading;
use memory::DeviceMemory;
pub(super) use open::open;
use status::check;

use super::sys;
use crate::driver::{
    Backend, Command, Device, DeviceBlock, ForeignLaunch, Handle, Object, PinnedBlock, Timing,
};
use crate::{Error, Result};

pub(super) type ElapsedTime =
    unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;
const HOST_PORTABLE_AND_MAPPED: u32 = 1 | 2;

struct Cuda {
    ordinal: c_int,
    device: Device,
    memory: DeviceMemory,
    elapsed: ElapsedTime,
}

/// Adds the size of an allocation to its error, if that is for lack of memory.
fn with_size(bytes: usize) -> impl Fn(Error) -> Error {
    move |error| match error {
        Error::OutOfMemory { .. } => Error::OutOfMemory { bytes },
        other => other,
    }
}

/// # Safety
/// The context is current, and `params` point to what the kernel takes. See [`Backend::queue`].
unsafe fn launch(
    function: Handle,
    [[gx, gy, gz], [bx, by, bz]]: [[u32; 3]; 2],
    shared: u32,
    stream: sys::CUstream,
    params: &mut [*mut c_void],
) -> Result<()> {
    let (f, p) = (raw(function), params.as_mut_ptr());
    // SAFETY: the caller's promise.
    unsafe { call!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, p, null_mut())) }
}

impl Cuda {
    /// See [`context::bound`].
    fn bound<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        context::bound(self.device.context, || {
            let result = calls();
            // Streams, modules and graphs need device memory too. Let a second attempt have the pool's.
            if let Err(Error::OutOfMemory { .. }) = result {
                self.memory.trim();
            }
            result
        })
    }

    /// Runs a driver call that makes a handle.
    fn create<T>(&self, call: impl FnOnce(&mut *mut T) -> Result<()>) -> Result<Handle> {
        let mut made = null_mut();
        self.bound(|| call(&mut made)).map(|()| Handle(made as usize))
    }
}

impl Backend for Cuda {
    fn device(&self) -> &Device {
        &self.device
    }

    fn free_bytes(&self) -> Result<usize> {
        self.bound(|| self.memory.free_bytes())
    }

    fn allocate(&self, stream: Handle, bytes: usize) -> Result<DeviceBlock> {
        self.bound(|| self.memory.allocate(raw(stream), bytes)).map_err(with_size(bytes))
    }

    unsafe fn free(&self, stream: Handle, block: DeviceBlock) -> Result<()> {
        // SAFETY: the caller's promise.
        self.bound(|| unsafe { self.memory.free(raw(stream), block) })
    }

    fn trim_pool(&self) {
        _ = self.bound(|| {
            self.memory.trim();
            Ok(())
        });
    }

    fn allocate_pinned(&self, bytes: usize) -> Result<PinnedBlock> {
        // SAFETY: the call only fills in the address.
        let host = self
            .create(|host| unsafe { call!(cuMemHostAlloc(host, bytes, HOST_PORTABLE_AND_MAPPED)) })
            .map_err(with_size(bytes))?;
        // Under unified addressing, which `open` checked for, the two addresses are equal.
        Ok(PinnedBlock { device: host.0 as u64, host: raw(host) })
    }

    unsafe fn free_pinned(&self, block: PinnedBlock) {
        // SAFETY: the caller's promise.
        _ = self.bound(|| unsafe { call!(cuMemFreeHost(block.host.cast())) });
    }

    fn compile(&self, name: &str, image: &[u8], loading: Loading) -> Result<Handle> {
        self.load_module(name, image, loading)
    }

    fn load(&self, kernel: &Info, module: &dyn Fn() -> Result<Handle>) -> Result<Handle> {
        self.prepare(kernel, module()?)
    }

    fn load_foreign(&self, module: Handle, name: &str) -> Result<Handle> {
        self.function(module, name, |fixed| self.device.shared_bytes - fixed)
    }

    unsafe fn queue(&self, stream: Handle, command: Command) -> Result<()> {
        let stream = raw(stream);
        // SAFETY: the caller vouches for the memory. A launch copies its parameters at once.
        self.bound(|| unsafe {
            match command {
                Command::Upload { to, from, bytes } => {
                    call!(cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream))
                }
                Command::Download { to, from, bytes } => {
                    call!(cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream))
                }
                Command::Copy { to, from, bytes } => {
                    call!(cuMemcpyDtoDAsync_v2(to, from, bytes, stream))
                }
                Command::Zero { to, bytes } => call!(cuMemsetD8Async(to, 0, bytes, stream)),
                Command::Launch { kernel, function, blocks, params } => {
                    let (grid, block) = ([blocks, 1, 1], [kernel.threads, 1, 1]);
                    let (shared, params) =
                        ((kernel.shared_bytes)(), &mut [params.cast_mut().cast()]);
                    launch(function, [grid, block], shared, stream, params)
                }
                Command::LaunchForeign(ForeignLaunch {
                    function,
                    grid,
                    block,
                    shared_bytes,
                    params,
                }) => {
                    let mut params: Vec<_> =
                        params.iter().map(|bytes| bytes.as_ptr().cast_mut().cast()).collect();
                    launch(*function, [*grid, *block], *shared_bytes, stream, &mut params)
                }
                Command::Record(event) => call!(cuEventRecord(raw(event), stream)),
                Command::WaitFor(event) => call!(cuStreamWaitEvent(stream, raw(event), 0)),
                Command::Replay(graph) => call!(cuGraphLaunch(raw(graph), stream)),
            }
        })
    }

    fn create_stream(&self) -> Result<Handle> {
        // SAFETY: the call only fills in the handle.
        self.create(|stream| unsafe { call!(cuStreamCreate(stream, STREAM_NON_BLOCKING)) })
    }

    fn create_event(&self, timing: Timing) -> Result<Handle> {
        let flags = if timing == Timing::On { 0 } else { EVENT_DISABLE_TIMING };
        // SAFETY: the call only fills in the handle.
        self.create(|event| unsafe { call!(cuEventCreate(event, flags)) })
    }

    fn destroy(&self, object: Object, handle: Handle) {
        // SAFETY: the handle is live. The driver defers each of these until its work is done.
        let _ = self.bound(|| unsafe {
            match object {
                Object::Stream => call!(cuStreamDestroy_v2(raw(handle))),
                Object::Event => call!(cuEventDestroy_v2(raw(handle))),
                Object::Graph => call!(cuGraphExecDestroy(raw(handle))),
            }
        });
    }

    fn wait_for_stream(&self, stream: Handle) -> Result<()> {
        // SAFETY: the handle is live.
        self.bound(|| unsafe { call!(cuStreamSynchronize(raw(stream))) })
    }

    fn wait_for_event(&self, event: Handle) -> Result<()> {
        // SAFETY: the handle is live.
        self.bound(|| unsafe { call!(cuEventSynchronize(raw(event))) })
    }

    fn elapsed(&self, start: Handle, end: Handle) -> Result<Duration> {
        let mut ms = 0.0;
        // SAFETY: the handles are live.
        let mut measure = || unsafe { (self.elapsed)(&mut ms, raw(start), raw(end)) };
        self.bound(|| check("cuEventElapsedTime", measure()))?;
        Ok(Duration::try_from_secs_f64(f64::from(ms) / 1e3).unwrap_or_default())
    }

    fn begin_capture(&self, stream: Handle) -> Result<()> {
        // This mode lets the calling thread, and all others, go on allocating and waiting.
        let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the handle is live.
        self.bound(|| unsafe { call!(cuStreamBeginCapture_v2(raw(stream), mode)) })
    }

    fn end_capture(&self, stream: Handle) -> Result<Handle> {
        // SAFETY: the handle is live, and an instance does not need the graph that it came from.
        self.create(|instance| unsafe {
            let mut graph = null_mut();
            call!(cuStreamEndCapture(raw(stream), &mut graph))?;
            let instantiated = call!(cuGraphInstantiateWithFlags(instance, graph, 0));
            sys::cuGraphDestroy(graph);
            instantiated
        })
    }

    fn is_capturing(&self, stream: Handle) -> Result<bool> {
        let idle = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let mut status = idle;
        // SAFETY: the handle is live.
        self.bound(|| unsafe { call!(cuStreamIsCapturing(raw(stream), &mut status)) })?;
        Ok(status != idle)
    }

    fn owns_stream(&self, stream: Handle) -> bool {
        // SAFETY: the handle is live.
        self.create(|context| unsafe { call!(cuStreamGetCtx(raw(stream), context)) })
            == Ok(self.device.context)
    }

    fn owns_address(&self, address: u64) -> bool {
        use sys::CUpointer_attribute::{
            CU_POINTER_ATTRIBUTE_CONTEXT as CONTEXT, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL as ORDINAL,
        };
        let (mut ordinal, mut context): (c_int, usize) = (-1, 0);
        // SAFETY: these attributes are an `int` and a pointer, and any address may be asked about.
        let _ = self.bound(|| unsafe {
            call!(cuPointerGetAttribute((&raw mut ordinal).cast(), ORDINAL, address))?;
            call!(cuPointerGetAttribute((&raw mut context).cast(), CONTEXT, address))
        });
        // Memory from a pool belongs to its device, and to no context.
        ordinal == self.ordinal && [0, self.device.context.0].contains(&context)
    }
}
