//! A block's shared memory.

use core::marker::PhantomData;

use super::plain::{Place, Plain};

/// An array in shared memory.
#[derive(Clone, Copy)]
pub struct Shared<T> {
    address: u32,
    /// Checked in debug builds, and optimised away on a GPU.
    len: u32,
    element: PhantomData<T>,
}

impl<T: Plain> Shared<T> {
    /// Reads an element.
    pub fn load(self, index: u32) -> T {
        Place::Shared(self.address_of(index)).load()
    }

    /// Writes an element.
    pub fn store(self, index: u32, value: T) {
        Place::Shared(self.address_of(index)).store(value);
    }

    /// The array without its first `count` elements.
    pub fn skip(self, count: u32) -> Self {
        Self {
            address: self.address + count * size_of::<T>() as u32,
            len: self.len - count,
            ..self
        }
    }

    /// The same bytes, as elements of another type.
    pub fn cast<U>(self) -> Shared<U> {
        let len = self.len * size_of::<T>() as u32 / size_of::<U>() as u32;
        Shared { address: self.address, len, element: PhantomData }
    }

    fn address_of(self, index: u32) -> u32 {
        debug_assert!(index < self.len, "index {index} in a shared array of {}", self.len);
        self.address + index * size_of::<T>() as u32
    }
}

impl Shared<u32> {
    /// An element, for atomic use. The index may be out of range if the counter is never used.
    pub fn counter(self, index: u32) -> Counter {
        Counter(self.address.wrapping_add(index.wrapping_mul(4)))
    }
}

/// A word of shared memory that threads add to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Counter(u32);

impl Counter {
    /// Adds atomically, and returns what the counter held. Lanes that name the same counter take
    /// turns, in no defined order.
    pub fn fetch_add(self, amount: u32) -> u32 {
        on_target! {
            gpu => ptx!(reg32 = "atom.shared.add.u32 {}, [{}], {};", in(reg32) self.0, in(reg32) amount),
            emulator => thread::shared(self.0, Access::Atomic, |n: &mut u32| {
                core::mem::replace(n, n.wrapping_add(amount))
            }),
        }
    }

    /// Adds one atomically. Lanes that name the same counter cost no extra time.
    pub fn increment(self) {
        on_target! {
            gpu => ptx!("red.shared.add.u32 [{}], 1;", in(reg32) self.0),
            emulator => _ = self.fetch_add(1),
        }
    }

    /// The counter's address. It is already in a register, so it is a free stand-in for an unused result.
    pub fn address(self) -> u32 {
        self.0
    }

    /// The counter that lane 0 names. The whole warp must call this.
    pub fn of_first_lane(self) -> Self {
        Self(super::warp::shuffle(self.0, 0))
    }
}

/// Hands out shared memory. The host sizes a launch by running the kernel's own layout code.
#[derive(Default)]
pub struct Arena {
    base: u32,
    used: u32,
    peak: u32,
}

impl Arena {
    pub(crate) fn of_block() -> Self {
        Self { base: base_address(), ..Self::default() }
    }

    /// An array of `len` elements, uninitialised and aligned for any type.
    pub fn take<T>(&mut self, len: u32) -> Shared<T> {
        let address = self.base + self.used;
        self.used += (len * size_of::<T>() as u32).next_multiple_of(16);
        self.peak = self.peak.max(self.used);
        Shared { address, len, element: PhantomData }
    }

    /// Runs `carve`, and then hands out the same memory again, as in a union.
    pub fn overlay<T>(&mut self, carve: impl FnOnce(&mut Self) -> T) -> T {
        let used = self.used;
        let carved = carve(self);
        self.used = used;
        carved
    }

    /// The bytes that a block needs.
    pub fn bytes(&self) -> u32 {
        self.peak
    }
}

fn base_address() -> u32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: takes an address.
    return unsafe { ptx!(reg32 = "mov.u32 {}, dynamic_shared;") };
    #[cfg(not(target_arch = "nvptx64"))]
    0
}
