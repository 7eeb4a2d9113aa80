//! Allocates device memory, in stream order where the device has memory pools.
//!
//! `cuMemFree` of a plain allocation waits for every stream of the device, and a pool's frees wait
//! for nothing. The pool is our own, because other libraries share the default one and its settings.
//!
//! Every function here needs the context to be current.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;
use std::sync::Mutex;

use super::context::raw;
use super::status::check;
use super::sys::{self, CUmemPool_attribute as Attribute};
use crate::driver::{DeviceBlock, Handle, POOL_CACHE_BYTES};
use crate::lock::lock;
use crate::{Error, Result};

pub struct DeviceMemory {
    pool: Option<Pool>,
}

/// A memory pool, which lives as long as the process.
struct Pool {
    handle: Handle,
    /// The bytes that have been allocated from it and not freed.
    live_bytes: Mutex<u64>,
}

impl DeviceMemory {
    /// Uses a pool on GPU `ordinal` if one is wanted, and the driver can make it.
    pub fn new(ordinal: c_int, wants_pool: bool) -> Self {
        Self { pool: wants_pool.then(|| Pool::new(ordinal).ok()).flatten() }
    }

    pub fn free_bytes(&self) -> Result<usize> {
        let mut free = 0;
        // SAFETY: the call only fills in its results.
        unsafe { call!(cuMemGetInfo_v2(&mut free, &mut 0))? };
        Ok(free + self.pool.as_ref().map_or(Ok(0), Pool::unused_bytes)?)
    }

    pub fn allocate(&self, stream: sys::CUstream, bytes: usize) -> Result<DeviceBlock> {
        if let Some(pool) = &self.pool {
            // A pool could take all of the device's memory before it found that to be too little.
            if bytes <= POOL_CACHE_BYTES || bytes <= self.free_bytes()? {
                match pool.allocate(stream, bytes) {
                    Err(Error::OutOfMemory { .. }) => {}
                    address => {
                        return Ok(DeviceBlock { address: address?, bytes, is_pooled: true });
                    }
                }
            }
            // A pool grows in larger steps than a plain allocation, which may therefore still fit,
            // once the stream's frees have run and the pool has returned what it holds.
            // SAFETY: the stream is live.
            unsafe { call!(cuStreamSynchronize(stream))? };
            self.trim();
        }
        let mut address = 0;
        // SAFETY: the call only fills in the address.
        unsafe { call!(cuMemAlloc_v2(&mut address, bytes))? };
        Ok(DeviceBlock { address, bytes, is_pooled: false })
    }

    /// # Safety
    /// As for [`Backend::free`](crate::driver::Backend::free).
    pub unsafe fn free(&self, stream: sys::CUstream, block: DeviceBlock) -> Result<()> {
        // SAFETY: either way, the memory is freed after the work that is on the stream.
        unsafe {
            let Some(pool) = self.pool.as_ref().filter(|_| block.is_pooled) else {
                call!(cuStreamSynchronize(stream))?;
                return call!(cuMemFree_v2(block.address));
            };
            call!(cuMemFreeAsync(block.address, stream))?;
            pool.count(|live| live - block.bytes as u64);
        }
        Ok(())
    }

    /// Returns to the device all that the pool holds unused.
    pub fn trim(&self) {
        if let Some(pool) = &self.pool {
            // SAFETY: the pool is live, and keeps whatever is allocated from it.
            unsafe { sys::cuMemPoolTrimTo(raw(pool.handle), 0) };
        }
    }
}

impl Pool {
    fn new(ordinal: c_int) -> Result<Self> {
        let (mut handle, mut allowed) = (null_mut(), 0 as c_int);
        // The fields differ between CUDA versions. All that are not set here are valid as zeros.
        let mut properties = std::mem::MaybeUninit::<sys::CUmemPoolProps>::zeroed();
        let properties = properties.as_mut_ptr();
        // SAFETY: in every version a location is its type and then an `int`, though newer bindings
        // wrap that in a union. The attribute is an `int`.
        unsafe {
            let location = &raw mut (*properties).location;
            (&raw mut (*properties).allocType)
                .write(sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED);
            (&raw mut (*location).type_).write(sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE);
            location.cast::<c_int>().add(1).write(ordinal);
            call!(cuMemPoolCreate(&mut handle, properties))?;
            // Otherwise the driver may make one stream wait for another, to reuse what that has freed.
            let attribute = Attribute::CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES;
            call!(cuMemPoolSetAttribute(handle, attribute, (&raw mut allowed).cast()))?;
        }
        Ok(Self { handle: Handle(handle as usize), live_bytes: Mutex::new(0) })
    }

    fn allocate(&self, stream: sys::CUstream, bytes: usize) -> Result<u64> {
        let mut address = 0;
        // SAFETY: the pool and the stream are live, and the call only fills in the address.
        unsafe { call!(cuMemAllocFromPoolAsync(&mut address, bytes, raw(self.handle), stream))? };
        self.count(|live| live + bytes as u64);
        Ok(address)
    }

    /// Updates the live bytes, and with them the release threshold.
    ///
    /// At each wait the driver shrinks a pool towards that threshold, which counts live memory too.
    /// A fixed one would leave no cache for small allocations once a large buffer was live.
    fn count(&self, update: impl FnOnce(u64) -> u64) {
        let mut live = lock(&self.live_bytes);
        *live = update(*live);
        let mut threshold = *live + POOL_CACHE_BYTES as u64;
        let (attribute, value) = (Attribute::CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &raw mut threshold);
        // SAFETY: the attribute is a `u64`. If the call fails, the pool only caches more or less.
        unsafe { sys::cuMemPoolSetAttribute(raw(self.handle), attribute, value.cast()) };
    }

    fn unused_bytes(&self) -> Result<usize> {
        let read = |attribute| {
            let mut bytes = 0u64;
            let value: *mut c_void = (&raw mut bytes).cast();
            // SAFETY: both attributes are `u64`s.
            unsafe { call!(cuMemPoolGetAttribute(raw(self.handle), attribute, value))? };
            Ok::<_, Error>(bytes as usize)
        };
        let reserved = read(Attribute::CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        Ok(reserved.saturating_sub(read(Attribute::CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?))
    }
}
