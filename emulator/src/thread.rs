//! What a kernel can do. Every function here panics outside a launch.

use std::cell::Cell;
use std::panic::Location;

use corosensei::Yielder;

use crate::block::{Block, State};
use crate::history::Visitor;
use crate::{Access, Fault, Memory};

/// Why a thread hands control back to the scheduler.
pub(crate) enum Pause {
    Wait(State, u32),
    Fault(Box<Fault>),
}

/// The GPU thread that is running. The scheduler sets it before each resume, and touches none of
/// what it points to until that thread pauses.
#[derive(Clone, Copy)]
pub(crate) struct Running {
    pub memory: *mut Memory,
    pub global_writes: *mut u64,
    pub block: *mut Block,
    pub thread: u32,
    pub blocks: u32,
}

thread_local! {
    static RUNNING: Cell<Option<Running>> = const { Cell::new(None) };
    static YIELDER: Cell<*const Yielder<(), Pause>> = const { Cell::new(std::ptr::null()) };
}

impl Running {
    pub fn enter(running: Self) {
        RUNNING.set(Some(running));
    }

    pub fn adopt(yielder: &Yielder<(), Pause>) {
        YIELDER.set(yielder);
    }

    pub fn clear() {
        RUNNING.set(None);
    }

    fn get() -> Self {
        RUNNING.get().expect("kernel code runs only inside a launch")
    }
}

fn with_block<R>(inspect: impl FnOnce(&mut Block, u32) -> R) -> R {
    let running = Running::get();
    // SAFETY: see `Running`; no caller in this file pauses inside `inspect`.
    inspect(unsafe { &mut *running.block }, running.thread)
}

fn pause(reason: Pause) {
    Running::get();
    let yielder = YIELDER.get();
    // SAFETY: a thread is running, and it set `YIELDER` to its own when it last gained control.
    unsafe { &*yielder }.suspend(reason);
    YIELDER.set(yielder);
}

fn fail(fault: Fault) -> ! {
    pause(Pause::Fault(Box::new(fault)));
    unreachable!("a thread that faulted is never resumed")
}

/// The thread's index in its block.
pub fn index() -> u32 {
    Running::get().thread
}

/// The block's index in the grid.
pub fn block_index() -> u32 {
    with_block(|block, _| block.index)
}

/// The number of blocks in the grid.
pub fn blocks() -> u32 {
    Running::get().blocks
}

/// Waits for the whole block, and returns whether any thread voted true.
#[track_caller]
pub fn barrier(vote: bool) -> bool {
    pause(Pause::Wait(State::AtBarrier(Location::caller()), vote.into()));
    with_block(|block, _| block.vote)
}

/// Waits for the whole warp, and orders its accesses to shared memory.
#[track_caller]
pub fn sync_warp() {
    pause(Pause::Wait(State::AtWarp { site: Location::caller(), orders_memory: true }, 0));
}

/// Waits for the whole warp, and returns every lane's `value`.
#[track_caller]
pub fn exchange(value: u32) -> [u32; 32] {
    pause(Pause::Wait(State::AtWarp { site: Location::caller(), orders_memory: false }, value));
    with_block(|block, thread| block.exchanged[thread as usize / 32])
}

/// Lets other threads run first.
pub fn interleave() {
    pause(Pause::Wait(State::Ready, 0));
}

/// Waits until global memory may have changed. A loop that polls must call this each time round.
pub fn poll() {
    pause(Pause::Wait(State::Polling, 0));
}

/// Marks that the block has seen a phase of the launch end. That orders its later accesses after
/// all that other blocks made in that phase. One of its threads calls this.
pub fn end_phase() {
    with_block(|block, _| block.interval += 1);
}

/// An unsigned integer: the unit of a memory access.
pub trait Unit: Copy + sealed::Sealed {}

mod sealed {
    pub trait Sealed {}
}

macro_rules! units {
    ($($unit:ty),*) => { $(impl sealed::Sealed for $unit {} impl Unit for $unit {})* };
}
units!(u8, u16, u32, u64, u128);

/// Accesses the unit at `address` in the block's shared memory.
#[inline]
pub fn shared<T: Unit, R>(address: u32, access: Access, apply: impl FnOnce(&mut T) -> R) -> R {
    update(locate_shared(address, size_of::<T>(), access), access, apply)
}

/// Accesses the unit at `address` in global memory.
#[inline]
pub fn global<T: Unit, R>(address: u64, access: Access, apply: impl FnOnce(&mut T) -> R) -> R {
    check_alignment(address, size_of::<T>());
    update(locate_global(address, size_of::<T>(), access), access, apply)
}

/// Where the `T` at `address` in global memory is for the host, until the launch ends. Its alignment
/// may be at most 16.
pub fn locate<T>(address: u64) -> *const T {
    check_alignment(address, align_of::<T>());
    locate_global(address, size_of::<T>(), Access::Read).cast()
}

#[inline]
fn update<T: Unit, R>(place: *mut u8, access: Access, apply: impl FnOnce(&mut T) -> R) -> R {
    // SAFETY: the place is in bounds until the launch ends, and any bytes are a valid unit.
    let mut unit = unsafe { place.cast::<T>().read_unaligned() };
    let result = apply(&mut unit);
    if access.writes() {
        // SAFETY: as above.
        unsafe { place.cast::<T>().write_unaligned(unit) };
    }
    result
}

fn locate_shared(address: u32, bytes: usize, access: Access) -> *mut u8 {
    check_alignment(address.into(), bytes);
    with_block(|block, thread| block.shared.access(thread, address, bytes, access))
        .unwrap_or_else(|fault| fail(fault))
}

fn locate_global(address: u64, bytes: usize, access: Access) -> *mut u8 {
    let visitor = with_block(|block, _| Visitor { block: block.index, interval: block.interval });
    let running = Running::get();
    // SAFETY: see `Running`.
    let (memory, writes) = unsafe { (&mut *running.memory, &mut *running.global_writes) };
    *writes += u64::from(access.writes());
    memory.visit(address, bytes, access, Some(visitor)).unwrap_or_else(|fault| fail(fault))
}

fn check_alignment(address: u64, bytes: usize) {
    if address & (bytes as u64 - 1) != 0 {
        fail(Fault::Misaligned { address, bytes });
    }
}
