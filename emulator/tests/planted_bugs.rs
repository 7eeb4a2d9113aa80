//! Each test plants one bug in a small kernel, and expects the emulator to find it.

use std::collections::HashSet;

use gpusort_emulator::Access::{Atomic, AtomicRead, AtomicWrite, Read, Write};
use gpusort_emulator::{Config, Device, Fault, Launch, thread};

const LAUNCH: Launch = Launch { blocks: 1, threads: 64, shared_bytes: 256 };
const WORDS: usize = 64;

/// Runs `kernel` on the address of `WORDS` zeroed words, and returns them.
fn run_seeded(seed: Option<u64>, launch: Launch, kernel: impl Fn(u64)) -> Result<Vec<u32>, Fault> {
    let mut device = Device::new(Config { seed, shared_bytes: 64 << 10, ..Config::default() });
    let words = device.memory.allocate(WORDS * 4).unwrap();
    device.memory.bytes(words, WORDS * 4)?.fill(0);
    device.launch(launch, &|| kernel(words))?;
    let bytes = device.memory.bytes(words, WORDS * 4)?;
    Ok(bytes.chunks(4).map(|word| u32::from_ne_bytes(word.try_into().unwrap())).collect())
}

fn run(launch: Launch, kernel: impl Fn(u64)) -> Result<Vec<u32>, Fault> {
    run_seeded(Some(1), launch, kernel)
}

fn store(words: u64, index: u32, value: u32) {
    thread::global(words + 4 * u64::from(index), Write, |word| *word = value);
}

fn take_ticket(words: u64) -> u32 {
    thread::global(words, Atomic, |word: &mut u32| std::mem::replace(word, *word + 1))
}

/// Each thread reads what thread `index ^ partner` wrote, with `between` as the only ordering.
fn swap(partner: u32, between: fn()) -> Result<Vec<u32>, Fault> {
    run(LAUNCH, |words| {
        let me = thread::index();
        thread::shared(me * 4, Write, |word| *word = me);
        between();
        store(words, me, thread::shared((me ^ partner) * 4, Read, |word| *word));
    })
}

#[test]
fn missing_barrier() {
    assert_eq!(swap(63, || _ = thread::barrier(false)), Ok((0..64).rev().collect()));
    assert!(matches!(swap(63, || ()), Err(Fault::Race(..))));
}

#[test]
fn warp_sync_where_a_barrier_is_needed() {
    assert_eq!(swap(1, thread::sync_warp), Ok((0..64).map(|index| index ^ 1).collect()));
    assert!(matches!(swap(32, thread::sync_warp), Err(Fault::Race(..))));
    assert!(matches!(swap(1, || _ = thread::exchange(0)), Err(Fault::Race(..))));
}

#[test]
fn out_of_bounds() {
    let global = run(LAUNCH, |words| store(words, thread::index() + 1, 0));
    assert!(matches!(global, Err(Fault::OutOfBounds { space: "global", .. })));
    let shared = run(LAUNCH, |_| thread::shared(256, Read, |_: &mut u8| ()));
    assert!(matches!(shared, Err(Fault::OutOfBounds { space: "shared", .. })));
    let misaligned = run(LAUNCH, |words| store(words + 2, 0, 0));
    assert!(matches!(misaligned, Err(Fault::Misaligned { .. })));
}

#[test]
fn use_after_free() {
    let mut device = Device::new(Config::default());
    let stale = device.memory.allocate(4).unwrap();
    device.memory.free(stale);
    device.memory.allocate(4).unwrap();
    let outcome = device.launch(LAUNCH, &|| store(stale, 0, 0));
    assert!(matches!(outcome, Err(Fault::OutOfBounds { .. })));
}

#[test]
fn divergent_barrier() {
    let kernels: [fn(u64); 3] = [
        |_| _ = thread::index() < 32 && thread::barrier(false),
        |_| _ = if thread::index() < 32 { thread::barrier(false) } else { thread::barrier(true) },
        |_| _ = (thread::index() != 5).then(|| thread::exchange(0)),
    ];
    for kernel in kernels {
        assert!(matches!(run(LAUNCH, kernel), Err(Fault::Divergent(_))));
    }
}

#[test]
fn grid_barrier_with_too_many_blocks() {
    let meet = |words| {
        if thread::index() == 0 {
            take_ticket(words);
            while thread::global(words, AtomicRead, |word: &mut u32| *word) < thread::blocks() {
                thread::poll();
            }
        }
        thread::barrier(false);
    };
    let launch = |blocks| Launch { blocks, ..LAUNCH };
    assert_eq!(run(launch(3), meet).unwrap()[0], 3);
    assert_eq!(run(launch(4), meet), Err(Fault::Deadlock));
}

#[test]
fn counting_on_zeroed_memory() {
    let read = |words| store(words, 0, thread::shared(0, Read, |word| *word));
    assert_ne!(run(LAUNCH, read).unwrap()[0], 0);
    let mut device = Device::new(Config::default());
    let fresh = device.memory.allocate(9).unwrap();
    assert!(!device.memory.bytes(fresh, 9).unwrap().contains(&0));
}

#[test]
fn reading_what_nothing_wrote() {
    let mut device = Device::new(Config::default());
    let words = device.memory.allocate(8).unwrap();
    device.memory.bytes(words, 7).unwrap();
    let mut read =
        |address| device.launch(LAUNCH, &|| thread::global(address, Read, |_: &mut u32| ()));
    assert_eq!(read(words), Ok(()));
    assert_eq!(read(words + 4), Err(Fault::Unwritten { address: words + 4 }));
    assert!(device.memory.pointer(words, 8, Read).is_err());
}

#[test]
fn blocks_racing() {
    let races = |accesses: [_; 2]| {
        let touch = |words| {
            thread::global(words, accesses[thread::block_index() as usize], |_: &mut u32| ())
        };
        matches!(run(Launch { blocks: 2, ..LAUNCH }, touch), Err(Fault::BlocksRace { .. }))
    };
    assert_eq!([[Read, Write], [Write, Write], [Read, AtomicWrite]].map(races), [true; 3]);
    assert_eq!([[Read, Read], [Atomic, Atomic], [AtomicRead, AtomicWrite]].map(races), [false; 3]);
}

#[test]
fn counting_on_an_order() {
    type Identify = fn() -> Option<u32>;
    let arrivals: [(u32, Identify); 3] = [
        (1, || Some(thread::index()).filter(|&lane| lane < 32)),
        (1, || thread::index().is_multiple_of(32).then(|| thread::index() / 32)),
        (8, || (thread::index() == 0).then(thread::block_index)),
    ];
    for (blocks, identify) in arrivals {
        let order = |seed| {
            let record = |words| _ = identify().map(|id| store(words, 1 + take_ticket(words), id));
            run_seeded(seed, Launch { blocks, ..LAUNCH }, record).unwrap()
        };
        let in_order = order(None);
        assert!(in_order[1..][..in_order[0] as usize].is_sorted());
        assert_eq!(order(Some(7)), order(Some(7)));
        assert!((0..8).map(|seed| order(Some(seed))).collect::<HashSet<_>>().len() > 1);
    }
}

#[test]
fn too_much_shared_memory() {
    let launch = |shared_bytes| run(Launch { shared_bytes, ..LAUNCH }, |_| ());
    assert!(launch(64 << 10).is_ok());
    assert!(matches!(launch((64 << 10) + 1), Err(Fault::BadLaunch(_))));
}

#[test]
fn panicking_kernel() {
    assert_eq!(run(LAUNCH, |_| panic!("planted")), Err(Fault::Panic("planted".into())));
}

#[test]
fn chosen_allocation_fails() {
    let mut device = Device::new(Config::default());
    device.memory.fail_allocation_after(1);
    assert_eq!([(); 3].map(|()| device.memory.allocate(8).is_some()), [true, false, true]);
    assert_eq!(device.memory.bytes_in_use(), 16);
}
