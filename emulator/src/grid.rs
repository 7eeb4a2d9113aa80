//! The scheduler: runs a launch's blocks, a few at a time and a warp at a time.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, CoroutineResult};

use crate::block::{Block, State};
use crate::thread::{Pause, Running};
use crate::{Device, Fault, Launch, shuffle};

/// Enough for an unoptimised kernel, and for printing a panic's backtrace.
const STACK_BYTES: usize = 256 << 10;

/// Stacks are kept between launches. Each is a memory mapping, of which a process may have only
/// so many, so the number of pools bounds the launches that run at once.
static STACK_POOLS: [Mutex<Vec<DefaultStack>>; 4] = [const { Mutex::new(Vec::new()) }; 4];

type GpuThread = Coroutine<(), Pause, (), DefaultStack>;

struct Resident {
    block: Block,
    coroutines: Vec<GpuThread>,
}

struct Scheduler<'a> {
    device: &'a mut Device,
    launch: Launch,
    kernel: &'static dyn Fn(),
    stacks: MutexGuard<'static, Vec<DefaultStack>>,
    global_writes: u64,
    /// The one in which each block starts.
    interval: u32,
}

pub(crate) fn run(device: &mut Device, launch: Launch, kernel: &dyn Fn()) -> Result<(), Fault> {
    // SAFETY: only coroutines hold the reference, and all are retired before this returns.
    let kernel = unsafe { std::mem::transmute::<&dyn Fn(), &'static dyn Fn()>(kernel) };
    let stacks = STACK_POOLS.iter().find_map(|pool| pool.try_lock().ok());
    let stacks =
        stacks.unwrap_or_else(|| STACK_POOLS[0].lock().unwrap_or_else(PoisonError::into_inner));
    let interval = device.interval + 1;
    let mut scheduler = Scheduler { device, launch, kernel, stacks, global_writes: 0, interval };

    let mut residents = Vec::new();
    let outcome = catch_unwind(AssertUnwindSafe(|| scheduler.run_all(&mut residents)));
    residents.into_iter().for_each(|resident| scheduler.retire(resident));
    Running::clear();
    outcome.unwrap_or_else(|panic| Err(Fault::Panic(message(&*panic))))
}

impl Scheduler<'_> {
    fn run_all(&mut self, residents: &mut Vec<Resident>) -> Result<(), Fault> {
        let mut waiting: Vec<u32> = (0..self.launch.blocks).rev().collect();
        shuffle(&mut self.device.shuffle, &mut waiting);
        loop {
            while residents.len() < self.device.config.resident_blocks as usize
                && let Some(index) = waiting.pop()
            {
                residents.push(self.admit(index));
            }
            if residents.is_empty() {
                return Ok(());
            }
            shuffle(&mut self.device.shuffle, residents);
            let mut moved = false;
            for resident in residents.iter_mut() {
                // Uneven turns let one block overtake another.
                let turns = self.device.shuffle.as_mut().map_or(1, |rng| 1 << rng.u32(..6));
                for _ in 0..turns {
                    moved |= self.step(resident)?;
                }
            }
            if !moved {
                return Err(Fault::Deadlock);
            }
            for done in residents.extract_if(.., |resident| resident.block.is_done()) {
                self.retire(done);
            }
        }
    }

    fn admit(&mut self, index: u32) -> Resident {
        let kernel = self.kernel;
        let spawn = |_| {
            let fresh = || DefaultStack::new(STACK_BYTES).expect("memory for a thread's stack");
            GpuThread::with_stack(self.stacks.pop().unwrap_or_else(fresh), move |yielder, ()| {
                Running::adopt(yielder);
                kernel();
            })
        };
        let coroutines = (0..self.launch.threads).map(spawn).collect();
        Resident { block: Block::new(index, self.interval, self.launch), coroutines }
    }

    fn retire(&mut self, resident: Resident) {
        self.device.interval = self.device.interval.max(resident.block.interval);
        for mut coroutine in resident.coroutines {
            coroutine.force_unwind();
            self.stacks.push(coroutine.into_stack());
        }
    }

    /// Runs each thread of a block up to its next stop. Returns whether any could run.
    fn step(&mut self, resident: &mut Resident) -> Result<bool, Fault> {
        let mut moved = false;
        let mut warps: [usize; 32] = std::array::from_fn(|warp| warp);
        let warps = &mut warps[..self.launch.threads as usize / 32];
        let mut lanes: [usize; 32] = std::array::from_fn(|lane| lane);
        shuffle(&mut self.device.shuffle, warps);
        for &warp in &*warps {
            shuffle(&mut self.device.shuffle, &mut lanes);
            for lane in lanes {
                moved |= self.resume(resident, warp * 32 + lane)?;
            }
            resident.block.release_warp(warp)?;
        }
        resident.block.release_barrier()?;
        Ok(moved)
    }

    fn resume(&mut self, resident: &mut Resident, index: usize) -> Result<bool, Fault> {
        let thread = &mut resident.block.threads[index];
        match thread.state {
            State::Ready => {}
            State::Polling if thread.writes_seen != self.global_writes => {
                thread.writes_seen = self.global_writes;
            }
            _ => return Ok(false),
        }
        Running::enter(Running {
            memory: &mut self.device.memory,
            global_writes: &mut self.global_writes,
            block: &mut resident.block,
            thread: index as u32,
            blocks: self.launch.blocks,
        });
        let (state, offer) = match resident.coroutines[index].resume(()) {
            CoroutineResult::Yield(Pause::Wait(state, offer)) => (state, offer),
            CoroutineResult::Yield(Pause::Fault(fault)) => return Err(*fault),
            CoroutineResult::Return(()) => (State::Done, 0),
        };
        let thread = &mut resident.block.threads[index];
        (thread.state, thread.offer) = (state, offer);
        Ok(true)
    }
}

fn message(panic: &(dyn Any + Send)) -> String {
    let literal = panic.downcast_ref::<&str>().map(|text| text.to_string());
    literal.or_else(|| panic.downcast_ref().cloned()).unwrap_or_default()
}
