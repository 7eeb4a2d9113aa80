//! The checks of arguments that several operations share.

use gpusort_kernels::data::MAX_LEN;

use crate::{Error, Result};

pub fn check_len(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { what, expected, found }) }
}

/// Checks that positions among `len` elements fit 32 bits, with room to spare.
pub fn check_short(what: &'static str, len: usize) -> Result<u32> {
    let limit = MAX_LEN as usize;
    if len <= limit { Ok(len as u32) } else { Err(Error::TooLong { what, len, limit }) }
}

/// Checks that integers of `index_bytes` can hold values up to `greatest`, in a buffer of `len`.
pub fn check_index(index_bytes: usize, greatest: usize, len: usize) -> Result<()> {
    let fits = index_bytes == 8 || u32::try_from(greatest).is_ok();
    if fits { Ok(()) } else { Err(Error::IndexTooNarrow { len }) }
}

/// Checks that they can number `len` elements, from zero.
pub fn check_numbering(index_bytes: usize, len: usize) -> Result<()> {
    check_index(index_bytes, len.saturating_sub(1), len)
}

/// Checks that kernels can take a `T` apart, and look at one where it lies.
pub fn check_record<T>() -> Result<()> {
    let reason = match (size_of::<T>(), align_of::<T>()) {
        (..=0x10000, ..=16) => return Ok(()),
        (_, ..=16) => "the limit is 64 KiB",
        _ => "their alignment is above 16",
    };
    Err(Error::UnsupportedElement { bytes: size_of::<T>(), reason })
}

pub fn check_width(width: usize, len: usize) -> Result<()> {
    if width > 0 && len.is_multiple_of(width) {
        Ok(())
    } else {
        Err(Error::BadWidth { width, len })
    }
}

/// Even no segments have one offset.
pub const NO_OFFSETS: Error =
    Error::LengthMismatch { what: "list of offsets", expected: 1, found: 0 };
