//! The device's global memory.

use core::marker::PhantomData;

use super::plain::{Place, Plain, assemble};
use super::warp;

/// The address of an array in global memory. Parameters use `Global<()>` where the element type
/// differs among the kernels that share them.
#[derive(Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Global<T = ()> {
    address: u64,
    element: PhantomData<T>,
}

impl<T> Clone for Global<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Global<T> {}

impl<T> Default for Global<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> Global<T> {
    /// No array.
    pub const NULL: Self = Self::at(0);

    /// The array at a device address.
    pub const fn at(address: u64) -> Self {
        Self { address, element: PhantomData }
    }

    /// The device address.
    pub fn address(self) -> u64 {
        self.address
    }

    /// Whether this is [`NULL`](Self::NULL).
    pub fn is_null(self) -> bool {
        self.address == 0
    }

    /// The same address, with another element type.
    pub fn cast<U>(self) -> Global<U> {
        Global::at(self.address)
    }

    /// The array without its first `count` elements.
    pub fn skip(self, count: impl Into<u64>) -> Self {
        Self::at(self.address + count.into() * size_of::<T>() as u64)
    }
}

impl<T: Plain> Global<T> {
    /// Reads an element.
    pub fn load(self, index: impl Into<u64>) -> T {
        Place::Global(self.skip(index).address).load()
    }

    /// Writes an element.
    pub fn store(self, index: impl Into<u64>, value: T) {
        Place::Global(self.skip(index).address).store(value);
    }

    /// Reads the first element, which another block may be storing. Up to 8 bytes are read whole.
    /// It orders no other access.
    pub fn load_relaxed(self) -> T {
        Place::Contended(self.address).load()
    }

    /// Writes the first element, which other blocks may be accessing. It orders no other access.
    pub fn store_relaxed(self, value: T) {
        Place::Contended(self.address).store(value);
    }

    /// Like [`store_relaxed`](Self::store_relaxed), for an element that the host may access too.
    pub fn store_for_host(self, value: T) {
        Place::Host(self.address).store(value);
    }

    /// Asks for the first element's memory to be brought into the L2 cache, and does not wait for it.
    pub fn prefetch(self) {
        on_target! {
            gpu => ptx!("prefetch.global.L2 [{}];", in(reg64) self.address),
            emulator => _ = thread::locate::<T>(self.address),
        }
    }

    /// How many elements the array starts past a boundary of 32 elements. Writers shift their rows by
    /// this much to align them, because a write to part of a memory sector is slow.
    pub fn skew(self) -> u32 {
        (self.address / size_of::<T>() as u64) as u32 % 32
    }

    /// Passes `inspect` a reference to the first element, without a copy. No thread of the launch may write it.
    pub fn peek<R>(self, inspect: impl FnOnce(&T) -> R) -> R {
        on_target! {
            gpu => inspect(&*(self.address as *const T)),
            // SAFETY: any bytes are a `T`, and nothing writes these.
            emulator => inspect(unsafe { &*thread::locate::<T>(self.address) }),
        }
    }
}

/// A prefetched element, of which each lane of a warp loads one word.
///
/// An ordinary load from a warp-uniform address stalls the warp at once. This load stalls it only in
/// [`get`](Self::get), and takes one register until then.
#[derive(Clone, Copy)]
pub struct Pending<T> {
    word: u32,
    element: PhantomData<T>,
}

impl<T: Plain> Pending<T> {
    /// Begins to read an element. The whole warp must call this, and then `get`.
    pub fn load(array: Global<T>, index: u32) -> Self {
        const { assert!(align_of::<T>() >= 4 && size_of::<T>() <= 128) };
        let word = array.skip(index).cast().load(warp::lane() % (size_of::<T>() as u32 / 4));
        Self { word, element: PhantomData }
    }

    /// The element.
    pub fn get(self) -> T {
        assemble(|lane| warp::shuffle(self.word, lane as u32))
    }
}

macro_rules! atomics {
    ($($int:ident: $class:ident),*) => {$(
        impl Global<$int> {
            /// Adds to the first element atomically, and returns what it held. It orders no other access.
            pub fn fetch_add(self, amount: $int) -> $int {
                on_target! {
                    gpu => ptx!($class = concat!("atom.global.add.", stringify!($int), " {}, [{}], {};"),
                        in(reg64) self.address, in($class) amount),
                    emulator => {
                        give_way();
                        let add = |n: &mut $int| core::mem::replace(n, n.wrapping_add(amount));
                        thread::global(self.address, Access::Atomic, add)
                    },
                }
            }
        }
    )*};
}
atomics!(u32: reg32, u64: reg64);

impl Global<u32> {
    /// Lowers the first element to `value` atomically, if it is greater. It orders no other access.
    pub fn lower_to(self, value: u32) {
        on_target! {
            gpu => ptx!("red.global.min.u32 [{}], {};", in(reg64) self.address, in(reg32) value),
            emulator => thread::global(self.address, Access::Atomic, |n: &mut u32| *n = value.min(*n)),
        }
    }

    /// Adds one atomically, after all accesses that precede this thread's.
    pub fn increment_release(self) {
        on_target! {
            gpu => ptx!("red.release.gpu.global.add.u32 [{}], 1;", in(reg64) self.address),
            emulator => _ = self.fetch_add(1),
        }
    }

    /// Reads the element, and sees all that preceded the releases that made its value. Only
    /// [`Phases`](crate::collective::Phases) uses this, and the emulator takes it to end a phase.
    pub fn load_acquire(self) -> u32 {
        on_target! {
            gpu => ptx!(reg32 = "ld.acquire.gpu.global.u32 {}, [{}];", in(reg64) self.address),
            emulator => {
                thread::end_phase();
                self.load_relaxed()
            },
        }
    }
}

/// Marks an iteration of a spin loop that waits for another block. The emulator runs other blocks here.
pub fn poll() {
    #[cfg(feature = "emulator")]
    gpusort_emulator::thread::poll();
}

/// Marks a point at which it matters which block comes first. The emulator lets others go ahead.
pub fn give_way() {
    #[cfg(feature = "emulator")]
    gpusort_emulator::thread::interleave();
}
