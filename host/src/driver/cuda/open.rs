//! Finds a GPU, and checks that it and its driver have all that we use.

use std::ffi::{CStr, c_int};
use std::ptr::null_mut;

use super::context::bound;
use super::memory::DeviceMemory;
use super::status::{check, describe};
use super::sys::{self, CUdevice_attribute as Attribute};
use super::{Cuda, ElapsedTime};
use crate::driver::{Allocator, Backend, Device, Handle};
use crate::{Error, Result};

const OLDEST_CAPABILITY: (u32, u32) = (7, 5);

/// CUDA 11.4, the first with `cuGraphInstantiateWithFlags`.
const OLDEST_DRIVER: c_int = 11_040;

/// With smaller staged copies, the threads of a transfer mostly wait for the driver's lock.
const STAGING_BYTES: usize = 2 << 20;

pub fn open(
    ordinal: usize,
    allocator: Allocator,
    elapsed: ElapsedTime,
) -> Result<Box<dyn Backend>> {
    let count = start_driver()?;
    if ordinal >= count {
        return Err(Error::BadOrdinal { ordinal, count });
    }
    let ordinal = ordinal as c_int;
    let (device, has_pools) = retain(ordinal)?;
    let use_pool = has_pools && allocator == Allocator::StreamOrdered;
    let memory = bound(device.context, || Ok(DeviceMemory::new(ordinal, use_pool)))?;
    Ok(Box::new(Cuda { device, memory, ordinal, elapsed }))
}

/// Returns the number of GPUs, which is not zero.
fn start_driver() -> Result<usize> {
    let (mut version, mut count) = (0, 0);
    // SAFETY: the calls only fill in their results.
    unsafe {
        match sys::cuInit(0) {
            sys::CUresult::CUDA_SUCCESS => {}
            sys::CUresult::CUDA_ERROR_NO_DEVICE => return Err(Error::NoDevice),
            status => return Err(Error::NoDriver { reason: describe(status) }),
        }
        call!(cuDriverGetVersion(&mut version))?;
        call!(cuDeviceGetCount(&mut count))?;
    }
    if version < OLDEST_DRIVER {
        let (major, minor) = (version / 1000, version % 1000 / 10);
        let reason = format!("it is for CUDA {major}.{minor}, and 11.4 is the oldest that will do");
        return Err(Error::NoDriver { reason });
    }
    if count > 0 { Ok(count as usize) } else { Err(Error::NoDevice) }
}

/// Retains the primary context of a GPU that is supported. Returns its description, and whether it
/// has memory pools.
fn retain(ordinal: c_int) -> Result<(Device, bool)> {
    let (mut device, mut name, mut context) = (0, [0u8; 256], null_mut());
    // SAFETY: the calls only fill in their results, and the name is longer than the limit passed.
    unsafe {
        call!(cuDeviceGet(&mut device, ordinal))?;
        call!(cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, device))?;
    }
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let attribute = |which| {
        let mut value = 0;
        // SAFETY: as above.
        unsafe { call!(cuDeviceGetAttribute(&mut value, which, device)) }.map(|()| value as u32)
    };
    let major = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = attribute(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let is_unified = attribute(Attribute::CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? != 0;
    let needs = [
        ((major, minor) >= OLDEST_CAPABILITY, "its compute capability is below 7.5"),
        (is_unified, "it has no unified addressing"),
    ];
    if let Some((_, reason)) = needs.into_iter().find(|(is_met, _)| !is_met) {
        return Err(Error::UnsupportedDevice { name, reason });
    }
    let has_pools = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? != 0;
    let shared_bytes = attribute(Attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
    // SAFETY: as above.
    unsafe { call!(cuDevicePrimaryCtxRetain(&mut context, device))? };
    let context = Handle(context as usize);
    // Under MPS a context may have only some of the multiprocessors, and the count is that of the
    // current one.
    let multiprocessors =
        bound(context, || attribute(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))?;
    let (capability, staging_bytes) = (10 * major + minor, STAGING_BYTES);
    Ok((
        Device { name, context, capability, multiprocessors, shared_bytes, staging_bytes },
        has_pools,
    ))
}
