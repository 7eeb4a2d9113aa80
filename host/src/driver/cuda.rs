//! The backend for real GPUs. `cust` and `cudarc` both expose the driver API as `sys`, so this file
//! is compiled once under each. Their safe layers lack capture, cooperative launches or the JIT log.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};
use std::time::Duration;

use gpusort_kernels::entry::Info;

use super::sys::{self, CUdevice_attribute as Attribute, CUjit_option as JitOption};
use crate::driver::{
    Address, Backend, Command, Device, ForeignLaunch, Function, Handle, Object, Space,
};
use crate::{Error, Result};

pub(super) type ElapsedTime =
    unsafe extern "C" fn(*mut f32, sys::CUevent, sys::CUevent) -> sys::CUresult;

const STREAM_NON_BLOCKING: u32 = 1;
const HOST_PORTABLE_AND_MAPPED: u32 = 1 | 2;
const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// Smaller copies spend their time in the driver, whose calls take turns.
const STAGING_BYTES: usize = 2 << 20;

/// Calls the driver, and turns its status into a `Result`. Use it in an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        check(stringify!($function), sys::$function($($argument),*))
    };
}

fn check(call: &'static str, status: sys::CUresult) -> Result<()> {
    if status == sys::CUresult::CUDA_SUCCESS {
        Ok(())
    } else {
        Err(Error::Driver { call, message: describe(status) })
    }
}

fn describe(status: sys::CUresult) -> String {
    let mut text = null();
    // SAFETY: the driver leaves `text` null, or points it at a static string.
    let text = unsafe {
        sys::cuGetErrorString(status, &mut text);
        if text.is_null() { c"unknown error" } else { CStr::from_ptr(text) }
    };
    format!("{} (CUDA error {})", text.to_string_lossy(), status as u32)
}

struct Cuda {
    /// The device's primary context, retained for the life of the process.
    context: Handle,
    ordinal: c_int,
    device: Device,
    elapsed: ElapsedTime,
}

pub(super) fn open(ordinal: usize, elapsed: ElapsedTime) -> Result<Box<dyn Backend>> {
    // SAFETY: each call gets valid places for its results, and a device that the driver named.
    unsafe {
        match sys::cuInit(0) {
            sys::CUresult::CUDA_SUCCESS => {}
            sys::CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::NoDevice),
            status => return Err(Error::NoDriver { reason: describe(status) }),
        }
        let (mut count, mut device, mut name, mut context) = (0, 0, [0u8; 256], null_mut());
        call!(cuDeviceGetCount(&mut count))?;
        match count as usize {
            0 => return Err(Error::NoDevice),
            count if ordinal >= count => return Err(Error::BadOrdinal { ordinal, count }),
            _ => call!(cuDeviceGet(&mut device, ordinal as c_int))?,
        }
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))?;
        let name = CStr::from_ptr(name.as_ptr().cast()).to_string_lossy().into_owned();
        let attribute = |which| {
            let mut value = 0;
            call!(cuDeviceGetAttribute(&mut value, which, device)).map(|()| value as u32)
        };
        let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
        if (major, minor) < OLDEST_CAPABILITY {
            return Err(Error::UnsupportedDevice {
                name,
                reason: "its compute capability is below 7.5",
            });
        }
        let multiprocessors = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let shared_bytes =
            attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        call!(cuDevicePrimaryCtxRetain(&mut context, device))?;
        let device = Device { name, multiprocessors, shared_bytes, staging_bytes: STAGING_BYTES };
        Ok(Box::new(Cuda {
            context: Handle(context as usize),
            ordinal: ordinal as c_int,
            device,
            elapsed,
        }))
    }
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
        unsafe { call!(cuCtxPushCurrent_v2(raw(self.context)))? };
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

    /// Finds a kernel, and lets it have as much dynamic shared memory as `limit` says, given how
    /// much static memory it has.
    fn function(&self, module: Handle, name: &str, limit: impl Fn(u32) -> u32) -> Result<Handle> {
        use sys::CUfunction_attribute::{
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as DYNAMIC_BYTES,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as STATIC_BYTES,
        };
        let (name, mut fixed) = ([name, "\0"].concat(), 0);
        // SAFETY: the module is never unloaded, and the name ends in a zero.
        self.create(|function| unsafe {
            call!(cuModuleGetFunction(function, raw(module), name.as_ptr().cast()))?;
            call!(cuFuncGetAttribute(&mut fixed, STATIC_BYTES, *function))?;
            call!(cuFuncSetAttribute(*function, DYNAMIC_BYTES, limit(fixed as u32) as c_int))
        })
    }
}

impl Backend for Cuda {
    fn device(&self) -> &Device {
        &self.device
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
        // Under unified addressing, which every supported device has, the two addresses are equal.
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

    /// The driver compiles through its linker on many threads at once, but loads PTX on only one.
    fn compile(&self, name: &str, ptx: &[u8]) -> Result<Handle> {
        let mut ptx = [ptx, &[0]].concat();
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [JitOption::CU_JIT_ERROR_LOG_BUFFER, JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        let kind = sys::CUjitInputType::CU_JIT_INPUT_PTX;
        // SAFETY: the text ends in a zero, and the log is as long as its option says. The options
        // outlive the linker, and the linker outlives the use of its image.
        let module = self.create(|module| unsafe {
            let (mut linker, mut image, text) = (null_mut(), null_mut(), ptx.as_mut_ptr().cast());
            call!(cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker))?;
            let loaded = call!(cuLinkAddData_v2(
                linker,
                kind,
                text,
                ptx.len(),
                null(),
                0,
                null_mut(),
                null_mut()
            ))
            .and_then(|()| call!(cuLinkComplete(linker, &mut image, &mut 0)))
            .and_then(|()| call!(cuModuleLoadData(module, image)));
            sys::cuLinkDestroy(linker);
            loaded
        });
        module.map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Error::ModuleLoad { module: name.into(), log: format!("{error}\n{log}") }
        })
    }

    fn load(&self, kernel: &Info, module: &dyn Fn() -> Result<Handle>) -> Result<Function> {
        let (threads, shared, mut blocks) = (kernel.threads as c_int, (kernel.shared_bytes)(), 0);
        let name = kernel.user.map_or("kernel", |(_, name)| name);
        let handle = self.function(module()?, name, |_| shared)?;
        // SAFETY: the call only fills in its result.
        self.bound(|| unsafe {
            call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(
                &mut blocks,
                raw(handle),
                threads,
                shared as usize
            ))
        })?;
        Ok(Function { handle, resident_blocks: blocks as u32 * self.device.multiprocessors })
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
            == Ok(self.context)
    }

    fn owns_address(&self, address: u64) -> bool {
        let which = sys::CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
        let mut ordinal: c_int = -1;
        // SAFETY: this attribute is an `int`, and any address may be asked about.
        let _ = self.bound(|| unsafe {
            call!(cuPointerGetAttribute((&raw mut ordinal).cast(), which, address))
        });
        ordinal == self.ordinal
    }
}
