//! Shared memory, with a race detector.

use crate::{Access, Fault, POISON};

/// Who touched a byte, and in which interval between barriers.
#[derive(Clone, Copy, Default)]
struct Touch {
    thread: u32,
    time: u32,
}

/// The last access of each kind, indexed by [`Access::kind`].
type History = [Touch; 3];

pub(crate) struct SharedMemory {
    words: Vec<u128>,
    history: Vec<History>,
    /// Advances at each barrier, of the block or of a warp.
    clock: u32,
    block_synced: u32,
    warp_synced: [u32; 32],
}

impl SharedMemory {
    pub fn new(bytes: usize) -> Self {
        Self {
            words: vec![u128::from_ne_bytes([POISON; 16]); bytes.div_ceil(16)],
            history: vec![History::default(); bytes],
            clock: 1,
            block_synced: 1,
            warp_synced: [1; 32],
        }
    }

    pub fn sync_block(&mut self) {
        self.clock += 1;
        self.block_synced = self.clock;
    }

    pub fn sync_warp(&mut self, warp: usize) {
        self.clock += 1;
        self.warp_synced[warp] = self.clock;
    }

    /// Checks and records an access, and returns where its bytes are.
    pub fn access(
        &mut self,
        thread: u32,
        address: u32,
        bytes: usize,
        access: Access,
    ) -> Result<*mut u8, Fault> {
        let start = address as usize;
        let Some(histories) = self.history.get_mut(start..start + bytes) else {
            return Err(Fault::OutOfBounds { space: "shared", address: address.into(), bytes });
        };
        let warp_synced = self.warp_synced[thread as usize / 32];
        let unordered = |earlier: Touch| {
            earlier.time >= self.block_synced
                && earlier.thread != thread
                && (earlier.thread / 32 != thread / 32 || earlier.time >= warp_synced)
        };
        for history in histories {
            for (kind, &earlier) in history.iter().enumerate() {
                if unordered(earlier) && (access == Access::Write || kind != access.kind()) {
                    return Err(Fault::Race(earlier.thread, thread, address));
                }
            }
            history[access.kind()] = Touch { thread, time: self.clock };
        }
        Ok(self.words.as_mut_ptr().cast::<u8>().wrapping_add(start))
    }
}
