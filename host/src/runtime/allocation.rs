//! Untyped device memory.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use super::status::Status;
use super::stream::Stream;
use crate::driver::DeviceBlock;
use crate::lock::lock;
use crate::{Error, Result};

/// Device memory that only one stream may touch. Dropping it frees it in that stream's order, so
/// its work need not have finished.
pub(crate) struct Memory {
    stream: Arc<Stream>,
    block: DeviceBlock,
    bytes: usize,
    is_in_foreign_graph: AtomicBool,
}

impl Memory {
    pub fn new(stream: &Arc<Stream>, bytes: usize) -> Result<Self> {
        if isize::try_from(bytes).is_err() {
            return Err(Error::OutOfMemory { bytes });
        }
        let block = stream.allocate(bytes.max(1))?;
        Ok(Self { stream: stream.clone(), block, bytes, is_in_foreign_graph: false.into() })
    }

    pub fn stream(&self) -> &Arc<Stream> {
        &self.stream
    }

    pub fn address(&self) -> u64 {
        self.block.address
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Keeps the memory allocated for as long as its stream lives, even if it is dropped sooner.
    pub(super) fn keep_for_foreign_graph(&self) {
        self.is_in_foreign_graph.store(true, Relaxed);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        if *self.is_in_foreign_graph.get_mut() {
            self.stream.keep_for_graphs(self.block);
        } else {
            self.stream.free(Some(self.block));
        }
    }
}

/// The memory of a buffer.
pub(crate) struct Allocation {
    pub memory: Memory,
    /// The status of the caller that last wrote it, or else made it. A read takes its errors.
    writer: Mutex<Arc<Status>>,
}

impl Allocation {
    pub fn new(memory: Memory, maker: &Arc<Status>) -> Self {
        Self { memory, writer: Mutex::new(maker.clone()) }
    }

    pub fn writer(&self) -> Arc<Status> {
        lock(&self.writer).clone()
    }

    pub(super) fn set_writer(&self, status: &Arc<Status>) {
        let mut writer = lock(&self.writer);
        if !Arc::ptr_eq(&writer, status) {
            *writer = status.clone();
        }
    }

    /// Moves the memory to `stream`, behind the work on its old one. `receiver` is of `stream`.
    pub fn hand_to(&mut self, stream: &Arc<Stream>, receiver: &Arc<Status>) -> Result<()> {
        self.memory.stream.precede(stream)?;
        self.set_writer(receiver);
        self.memory.stream = stream.clone();
        Ok(())
    }
}
