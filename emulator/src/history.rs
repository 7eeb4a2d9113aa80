//! Finds reads of global memory that nothing wrote, and races between blocks.

use crate::{Access, Fault};

/// A block, at some point of its run.
#[derive(Clone, Copy)]
pub(crate) struct Visitor {
    pub block: u32,
    /// Launches and their phases divide time into intervals. Nothing else orders two blocks.
    pub interval: u32,
}

/// What has happened to one byte.
#[derive(Clone, Copy, Default)]
pub(crate) struct History {
    /// The last interval in which a block touched it.
    interval: u32,
    /// The first block that did, modulo 2^16, and whether others followed.
    block: u16,
    is_contended: bool,
    /// A bit for each kind of access in that interval, and [`WRITTEN`].
    accesses: u8,
}

const WRITTEN: u8 = 1 << 7;

impl History {
    /// Checks and records an access to `address`, by the host if there is no `visitor`.
    #[inline]
    pub fn add(
        &mut self,
        address: u64,
        access: Access,
        visitor: Option<Visitor>,
    ) -> Result<(), Fault> {
        if access.reads() && self.accesses & WRITTEN == 0 {
            return Err(Fault::Unwritten { address });
        }
        self.accesses |= WRITTEN;
        let Some(Visitor { block, interval }) = visitor else { return Ok(()) };
        if self.interval != interval {
            *self = Self { interval, block: block as u16, is_contended: false, accesses: WRITTEN };
        }
        self.is_contended |= self.block != block as u16;
        self.accesses |= 1 << access.kind();
        let is_only = |access: Access| self.accesses == WRITTEN | 1 << access.kind();
        if self.is_contended && !is_only(Access::Read) && !is_only(Access::Atomic) {
            return Err(Fault::BlocksRace { address });
        }
        Ok(())
    }
}
