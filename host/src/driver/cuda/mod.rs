//! The backend for real GPUs. `cust` and `cudarc` both expose the driver API as `sys`, so this
//! module is compiled once under each. Their safe layers lack capture, cooperative launches or the
//! JIT log.

#[macro_use]
mod status;
mod modules;
mod open;

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::time::Duration;

use gpusort_kernels::kernel::Info;
pub(super) use open::open;
use status::check;

use super::sys;
use crate::driver::{
    Address, Backend, Command, Device, ForeignLaunch, Function, Handle, Object, Space,
};
use crate::{Error, Result};

pub(super) type ElapsedTime =
    unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

const STREAM_NON_BLOCKING: u32 = 1;
const HOST_PORTABLE_AND_MAPPED: u32 = 1 | 2;

struct Cuda {
    ordinal: c_int,
    device: Device,
    elapsed: ElapsedTime,
}

fn raw<T>(handle: Handle) -> *mut T {
    handle.0 as *mut T
}

/// # Safety
/// The context is current, and `params` point to what the kernel takes. See [`Backend::queue`].
unsafe fn launch(
    function: Handle,
    [[gx, gy, gz], [bx, by, bz]]: [[u32; 3]; 2],
    shared: u32,
    stream: sys::CUstream,
    params: &mut [*mut c_void],
    cooperative: bool,
) -> Result<()> {
    let (f, p) = (raw(function), params.as_mut_ptr());
    // SAFETY: the caller's promise.
    unsafe {
        match cooperative {
            true => call!(cuLaunchCooperativeKernel(f, gx, gy, gz, bx, by, bz, shared, stream, p)),
            false => {
                call!(cuLaunchKernel(f, gx, gy, gz, bx, by, bz, shared, stream, p, null_mut()))
            }
        }
    }
}

impl Cuda {
    /// Runs `calls` with our context current, and then restores the caller's.
    fn bound<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        // SAFETY: the context is retained.
        unsafe { call!(cuCtxPushCurrent_v2(raw(self.device.context)))? };
        let result = calls();
        // SAFETY: this pops what was pushed above.
        unsafe { sys::cuCtxPopCurrent_v2(&mut null_mut()) };
        result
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
        let mut free = 0;
        // SAFETY: the call only fills in its results.
        self.bound(|| unsafe { call!(cuMemGetInfo_v2(&mut free, &mut 0)) }).map(|()| free)
    }

    fn allocate(&self, space: Space, bytes: usize) -> Result<Address> {
        let (mut device, mut host) = (0, null_mut());
        // SAFETY: the calls only fill in `device` and `host`.
        self.bound(|| unsafe {
            let status = match space {
                Space::Device => sys::cuMemAlloc_v2(&mut device, bytes),
                Space::PinnedHost => {
                    sys::cuMemHostAlloc(&mut host, bytes, HOST_PORTABLE_AND_MAPPED)
                }
            };
            if status == sys::CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Err(Error::OutOfMemory { bytes });
            }
            check("allocation", status)
        })?;
        // Under unified addressing, which `open` checked for, the two addresses are equal.
        Ok(Address { device: if host.is_null() { device } else { host as u64 }, host: host.cast() })
    }

    unsafe fn free(&self, space: Space, address: Address) {
        // SAFETY: the caller vouches that the memory is out of use.
        let _ = self.bound(|| unsafe {
            match space {
                Space::Device => call!(cuMemFree_v2(address.device)),
                Space::PinnedHost => call!(cuMemFreeHost(address.host.cast())),
            }
        });
    }

    fn compile(&self, name: &str, ptx: &[u8]) -> Result<Handle> {
        self.link(name, ptx)
    }

    fn load(&self, kernel: &Info, module: &dyn Fn() -> Result<Handle>) -> Result<Function> {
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
                Command::Launch { kernel, function, blocks, cooperative, params } => {
                    let (grid, block) = ([blocks, 1, 1], [kernel.threads, 1, 1]);
                    let (shared, params) =
                        ((kernel.shared_bytes)(), &mut [params.cast_mut().cast()]);
                    launch(function.handle, [grid, block], shared, stream, params, cooperative)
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
                    launch(*function, [*grid, *block], *shared_bytes, stream, &mut params, false)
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

    fn create_event(&self) -> Result<Handle> {
        // SAFETY: the call only fills in the handle.
        self.create(|event| unsafe { call!(cuEventCreate(event, 0)) })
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
        // This mode lets the recording allocate scratch and load modules.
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
