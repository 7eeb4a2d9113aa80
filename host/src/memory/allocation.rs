//! Untyped memory.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::context::Context;
use crate::driver::{Address, Space};
use crate::stream::Stream;
use crate::{Error, Result};

/// Memory that is freed on drop. Its owner must first wait for the work that uses it.
pub(crate) struct Memory {
    pub context: Arc<Context>,
    space: Space,
    address: Address,
    bytes: usize,
    is_leaked: bool,
}

// SAFETY: the host pointer is an owned allocation, and this type never reads or writes through it.
unsafe impl Send for Memory {}
// SAFETY: as above.
unsafe impl Sync for Memory {}

impl Memory {
    pub fn new(context: &Arc<Context>, space: Space, bytes: usize) -> Result<Self> {
        if isize::try_from(bytes).is_err() {
            return Err(Error::OutOfMemory { bytes });
        }
        let address = context.backend.allocate(space, bytes.max(1))?;
        context.allocations.fetch_add(1, Relaxed);
        Ok(Self { context: context.clone(), space, address, bytes, is_leaked: false })
    }

    pub fn address(&self) -> u64 {
        self.address.device
    }

    /// Where pinned memory is for the host.
    pub fn host(&self) -> *mut u8 {
        self.address.host
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes the outcome of the owner's last wait. A wait fails if the device is lost, but also while
    /// other code captures the stream, and then work may still be running.
    pub fn leak_unless(&mut self, waited: &Result<()>) {
        self.is_leaked = waited.is_err();
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if !self.is_leaked {
            // SAFETY: the owner has waited.
            unsafe { self.context.backend.free(self.space, self.address) };
            self.context.allocations.fetch_sub(1, Relaxed);
        }
    }
}

/// The memory of a buffer, and the one stream that may touch it.
pub(crate) struct Allocation {
    pub memory: Memory,
    pub stream: Arc<Stream>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        self.memory.leak_unless(&self.stream.drain());
    }
}
