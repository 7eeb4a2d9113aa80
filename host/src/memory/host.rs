//! Ordinary host memory.

use bytemuck::Pod;

use crate::{Error, Result};

/// The bytes of some elements, even of a type that has none.
pub fn bytes<T: Pod>(elements: &[T]) -> &[u8] {
    bytemuck::try_cast_slice(elements).unwrap_or_default()
}

pub fn bytes_mut<T: Pod>(elements: &mut [T]) -> &mut [u8] {
    bytemuck::try_cast_slice_mut(elements).unwrap_or_default()
}

/// Zeros that a transfer is about to overwrite.
pub fn zeroed_vec<T: Pod>(len: usize) -> Result<Vec<T>> {
    let failure = Error::OutOfMemory { bytes: len.saturating_mul(size_of::<T>()) };
    let mut elements = bytemuck::try_zeroed_vec(len).map_err(|()| failure)?;
    ask_for_huge_pages(bytes_mut(&mut elements));
    Ok(elements)
}

/// Small pages take longer to fault in than to fill.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(memory: &mut [u8]) {
    const HUGE_PAGE: usize = 2 << 20;
    let head = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let bytes = memory.len().saturating_sub(head) / HUGE_PAGE * HUGE_PAGE;
    if bytes > 0 {
        // SAFETY: these pages are ours, and the advice changes none of their contents.
        unsafe { libc::madvise(memory[head..].as_mut_ptr().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: &mut [u8]) {}
