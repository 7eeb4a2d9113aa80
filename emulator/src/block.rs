//! What the threads of one block wait for, and when they are released.

use std::panic::Location;

use crate::shared::SharedMemory;
use crate::{Fault, Launch};

pub(crate) type Site = &'static Location<'static>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Ready,
    /// Waits for any write to global memory.
    Polling,
    /// Waits for its warp. Of the warp operations, only a sync orders memory.
    AtWarp {
        site: Site,
        orders_memory: bool,
    },
    AtBarrier(Site),
    Done,
}

#[derive(Clone, Copy)]
pub(crate) struct Thread {
    pub state: State,
    /// What it brought to the barrier or warp operation.
    pub offer: u32,
    /// The count of global writes when it last started to poll.
    pub writes_seen: u64,
}

pub(crate) struct Block {
    pub index: u32,
    /// See [`Visitor`](crate::history::Visitor).
    pub interval: u32,
    pub threads: Vec<Thread>,
    pub shared: SharedMemory,
    /// The offers at each warp's last operation.
    pub exchanged: Vec<[u32; 32]>,
    /// Whether any thread offered a true vote at the last barrier.
    pub vote: bool,
}

impl Block {
    pub fn new(index: u32, interval: u32, launch: Launch) -> Self {
        let thread = Thread { state: State::Ready, offer: 0, writes_seen: u64::MAX };
        Self {
            index,
            interval,
            threads: vec![thread; launch.threads as usize],
            shared: SharedMemory::new(launch.shared_bytes as usize),
            exchanged: vec![[0; 32]; launch.threads as usize / 32],
            vote: false,
        }
    }

    pub fn is_done(&self) -> bool {
        self.threads.iter().all(|thread| thread.state == State::Done)
    }

    /// Completes the operation of `warp`, if all its lanes have arrived.
    pub fn release_warp(&mut self, warp: usize) -> Result<(), Fault> {
        let lanes = &mut self.threads[warp * 32..][..32];
        if let Some(State::AtWarp { orders_memory, .. }) = meeting(lanes)? {
            for (lane, slot) in lanes.iter_mut().zip(&mut self.exchanged[warp]) {
                (*slot, lane.state) = (lane.offer, State::Ready);
            }
            if orders_memory {
                self.shared.sync_warp(warp);
            }
        }
        Ok(())
    }

    /// Opens the barrier, if all threads have arrived.
    pub fn release_barrier(&mut self) -> Result<(), Fault> {
        if let Some(State::AtBarrier(_)) = meeting(&self.threads)? {
            self.vote = self.threads.iter().any(|thread| thread.offer != 0);
            self.threads.iter_mut().for_each(|thread| thread.state = State::Ready);
            self.shared.sync_block();
        }
        Ok(())
    }
}

/// The one place at which all `threads` have stopped, or `None` while some can still move.
fn meeting(threads: &[Thread]) -> Result<Option<State>, Fault> {
    let states = || threads.iter().map(|thread| thread.state);
    if states().any(|state| matches!(state, State::Ready | State::Polling)) {
        return Ok(None);
    }
    let site = |state| match state {
        State::AtWarp { site, .. } | State::AtBarrier(site) => Some(site),
        _ => None,
    };
    let Some(first) = states().find_map(site) else { return Ok(None) };
    // Comparing two sites by address first saves comparing their file names.
    let is_first = |site: Site| std::ptr::eq(site, first) || site == first;
    if states().all(|state| site(state).is_some_and(is_first)) {
        Ok(Some(threads[0].state))
    } else {
        Err(Fault::Divergent(first))
    }
}
