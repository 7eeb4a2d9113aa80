//! Threads, warps and memory: the only module that knows whether it runs on a GPU.
//!
//! Each primitive states its PTX and its meaning on the emulator side by side.

#![cfg_attr(not(any(target_arch = "nvptx64", feature = "emulator")), allow(unused))]

/// Evaluates the arm for the target at hand. A host without the emulator needs only this crate's
/// types and tables, and has no way to start a kernel.
macro_rules! on_target {
    (gpu => $gpu:expr, emulator => $emulator:expr $(,)?) => {{
        #[cfg(target_arch = "nvptx64")]
        // SAFETY: each instruction touches only its operands and the memory that they address,
        // which the launch vouches for.
        return unsafe { $gpu };
        #[cfg(all(not(target_arch = "nvptx64"), feature = "emulator"))]
        {
            #[allow(unused_imports)]
            use gpusort_emulator::{Access, thread};
            $emulator
        }
        #[cfg(all(not(target_arch = "nvptx64"), not(feature = "emulator")))]
        unreachable!("kernels run on a GPU or on the emulator")
    }};
}

/// Inline PTX, with an optional result of the given register class as its first operand.
#[cfg(target_arch = "nvptx64")]
macro_rules! ptx {
    ($class:ident = $text:expr $(, $($operands:tt)*)?) => {{
        let result;
        core::arch::asm!($text, out($class) result, $($($operands)*,)? options(nostack));
        result
    }};
    ($text:expr $(, $($operands:tt)*)?) => {
        core::arch::asm!($text, $($($operands)*,)? options(nostack))
    };
}

mod block;
mod borrow;
#[cfg(target_arch = "nvptx64")]
mod convergent;
mod global;
mod opaque;
mod plain;
mod shape;
mod shared;
mod user;
pub mod warp;

pub use block::{Block, strided};
pub use borrow::{decrement_if_less, shift_in_carry};
pub use global::{Global, Pending, give_way, poll};
pub use opaque::opaque;
pub use plain::Plain;
pub use shape::{Dims, Registers, Shape};
pub use shared::{Arena, Counter, Shared};
pub use user::guard;

/// `a / b`, to within a few units in the last place. An exact division compiles to a call, around
/// which ptxas would spill a tile's registers.
pub fn ratio(a: u32, b: u32) -> f32 {
    quotient(a as f32, b as f32)
}

/// Like [`ratio`], for floats.
pub fn quotient(a: f32, b: f32) -> f32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: arithmetic.
    return unsafe { ptx!(reg32 = "div.full.f32 {}, {}, {};", in(reg32) a, in(reg32) b) };
    #[cfg(not(target_arch = "nvptx64"))]
    return a / b;
}

/// The square root, to within a few units in the last place.
pub fn square_root(x: f32) -> f32 {
    #[cfg(target_arch = "nvptx64")]
    // SAFETY: arithmetic.
    return unsafe { ptx!(reg32 = "sqrt.approx.ftz.f32 {}, {};", in(reg32) x) };
    #[cfg(not(target_arch = "nvptx64"))]
    return x.sqrt();
}

/// The position of the highest set bit of `bits`, which is not zero. `ilog2` takes three instructions.
pub fn highest_bit(bits: u32) -> u32 {
    on_target!(gpu => ptx!(reg32 = "bfind.u32 {}, {};", in(reg32) bits), emulator => bits.ilog2())
}
