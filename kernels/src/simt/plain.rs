//! Loads and stores of plain data, in the widest pieces that its alignment allows.

use core::mem::MaybeUninit;

/// Data that can live in GPU memory.
///
/// # Safety
/// The type has no padding, and any bytes are a valid value.
pub unsafe trait Plain: Copy + Default + 'static {}

// SAFETY: an array has no padding of its own.
unsafe impl<T: Plain> Plain for [T; 2] {}

/// A byte address, with its memory space. A Rust pointer would not tell the compiler the space,
/// and it would fall back on slow generic instructions.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Shared(u32),
    Global(u64),
    /// Global memory that other threads of the GPU may access at the same time.
    Contended(u64),
    /// Global memory that the host may also access at the same time.
    Host(u64),
}

impl Place {
    pub fn load<T: Plain>(self) -> T {
        match const { align_of::<T>() } {
            1 => self.load_as::<T, u8>(),
            2 => self.load_as::<T, u16>(),
            4 => self.load_as::<T, u32>(),
            8 => self.load_as::<T, u64>(),
            _ => self.load_as::<T, u128>(),
        }
    }

    pub fn store<T: Plain>(self, value: T) {
        match const { align_of::<T>() } {
            1 => self.store_as::<T, u8>(value),
            2 => self.store_as::<T, u16>(value),
            4 => self.store_as::<T, u32>(value),
            8 => self.store_as::<T, u64>(value),
            _ => self.store_as::<T, u128>(value),
        }
    }

    fn load_as<T: Plain, U: Unit>(self) -> T {
        assemble(|i| U::load(self.skip(i * size_of::<U>())))
    }

    fn store_as<T: Plain, U: Unit>(self, value: T) {
        for i in 0..size_of::<T>() / size_of::<U>() {
            // SAFETY: the units tile `T` exactly, and a `Plain` type has no padding.
            let unit = unsafe { (&raw const value).cast::<U>().add(i).read() };
            unit.store(self.skip(i * size_of::<U>()));
        }
    }

    fn skip(self, bytes: usize) -> Self {
        match self {
            Self::Shared(address) => Self::Shared(address + bytes as u32),
            Self::Global(address) => Self::Global(address + bytes as u64),
            Self::Contended(address) => Self::Contended(address + bytes as u64),
            Self::Host(address) => Self::Host(address + bytes as u64),
        }
    }

    #[cfg(feature = "emulator")]
    fn emulate<U: gpusort_emulator::thread::Unit>(self, store: Option<U>) -> U {
        use gpusort_emulator::{Access, thread};
        let (access, atomic) = match store {
            Some(_) => (Access::Write, Access::AtomicWrite),
            None => (Access::Read, Access::AtomicRead),
        };
        let apply = |unit: &mut U| core::mem::replace(unit, store.unwrap_or(*unit));
        match self {
            Self::Shared(address) => thread::shared(address, access, apply),
            Self::Global(address) => thread::global(address, access, apply),
            Self::Contended(address) | Self::Host(address) => {
                thread::global(address, atomic, apply)
            }
        }
    }
}

/// Makes a value from its consecutive units.
pub(super) fn assemble<T: Plain, U: Plain>(unit: impl Fn(usize) -> U) -> T {
    let mut value = MaybeUninit::<T>::zeroed();
    for i in 0..size_of::<T>() / size_of::<U>() {
        // SAFETY: the unit lies within the value.
        unsafe { value.as_mut_ptr().cast::<U>().add(i).write_unaligned(unit(i)) };
    }
    // SAFETY: every byte is initialised, and `Plain` allows any.
    unsafe { value.assume_init() }
}

/// What one instruction moves.
trait Unit: Plain {
    fn load(place: Place) -> Self;
    fn store(self, place: Place);
}

/// One `ld` or `st` in the space of `$place`, whose address is the operand `at`.
#[cfg(target_arch = "nvptx64")]
macro_rules! access {
    ($place:expr, $op:literal, $rest:expr, $($operands:tt)*) => {
        match $place {
            Place::Shared(at) => ptx!(concat!($op, ".shared", $rest), $($operands)*, at = in(reg32) at),
            Place::Global(at) => ptx!(concat!($op, ".global", $rest), $($operands)*, at = in(reg64) at),
            Place::Contended(at) => ptx!(concat!($op, ".relaxed.gpu.global", $rest), $($operands)*, at = in(reg64) at),
            Place::Host(at) => ptx!(concat!($op, ".relaxed.sys.global", $rest), $($operands)*, at = in(reg64) at),
        }
    };
}

macro_rules! units {
    ($($unit:ident in $register:ty: $class:ident),*) => {$(
        // SAFETY: an integer.
        unsafe impl Plain for $unit {}

        impl Unit for $unit {
            fn load(place: Place) -> Self {
                on_target! {
                    gpu => {
                        let value: $register;
                        access!(place, "ld", concat!(".", stringify!($unit), " {}, [{at}];"), out($class) value);
                        value as Self
                    },
                    emulator => place.emulate(None),
                }
            }

            fn store(self, place: Place) {
                on_target! {
                    gpu => access!(place, "st", concat!(".", stringify!($unit), " [{at}], {};"), in($class) self as $register),
                    emulator => _ = place.emulate(Some(self)),
                }
            }
        }
    )*};
}
units!(u8 in u32: reg32, u16 in u32: reg32, u32 in u32: reg32, u64 in u64: reg64);

// SAFETY: an integer.
unsafe impl Plain for u128 {}

impl Unit for u128 {
    fn load(place: Place) -> Self {
        on_target! {
            gpu => {
                let (low, high): (u64, u64);
                access!(place, "ld", ".v2.u64 {{{}, {}}}, [{at}];", out(reg64) low, out(reg64) high);
                (high as u128) << 64 | low as u128
            },
            emulator => place.emulate(None),
        }
    }

    fn store(self, place: Place) {
        on_target! {
            gpu => access!(place, "st", ".v2.u64 [{at}], {{{}, {}}};",
                in(reg64) self as u64, in(reg64) (self >> 64) as u64),
            emulator => _ = place.emulate(Some(self)),
        }
    }
}
