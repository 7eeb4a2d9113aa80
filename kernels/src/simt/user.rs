//! What users' functions need in order to run on a GPU.

use super::Global;

/// Runs `call`. If that panics, it stores a one at `panicked`, which must be the first of the
/// kernel's parameters.
///
/// A panic compiles to `trap`, which would ruin the whole context, so the builder turns each into
/// that store and the end of the thread. The emulator goes on with `otherwise`.
#[cfg_attr(target_arch = "nvptx64", allow(unused_variables, unused_unsafe))]
pub fn guard<T>(panicked: Global<u32>, otherwise: T, call: impl FnOnce() -> T) -> T {
    on_target! {
        gpu => call(),
        emulator => std::panic::catch_unwind(std::panic::AssertUnwindSafe(call)).unwrap_or_else(|_| {
            panicked.store_for_host(1);
            otherwise
        }),
    }
}

/// Comparisons of byte arrays compile to calls of these, and a GPU has no C library.
#[cfg(target_arch = "nvptx64")]
mod builtins {
    #[unsafe(no_mangle)]
    unsafe extern "C" fn memcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
        for i in 0..len {
            // SAFETY: the compiler passes two arrays of this length.
            let difference = unsafe { i32::from(*a.add(i)) - i32::from(*b.add(i)) };
            if difference != 0 {
                return difference;
            }
        }
        0
    }

    #[unsafe(no_mangle)]
    unsafe extern "C" fn bcmp(a: *const u8, b: *const u8, len: usize) -> i32 {
        // SAFETY: as above.
        unsafe { memcmp(a, b, len) }
    }
}
