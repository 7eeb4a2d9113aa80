//! The checks of arguments that several operations share.

use gpusort_kernels::data::MAX_LEN;

use crate::error::{Error, Result};

pub fn check_len(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { what, expected, found }) }
}

/// Checks that the buffer given to `len_from`, if there is one, has exactly one element.
pub fn check_len_from(elements: Option<usize>) -> Result<()> {
    check_len("length buffer", 1, elements.unwrap_or(1))
}

/// Checks that `len` is within the limit of kernels that keep positions in 32 bits.
pub fn check_short(what: &'static str, len: usize) -> Result<u32> {
    let limit = MAX_LEN as usize;
    if len <= limit { Ok(len as u32) } else { Err(Error::TooLong { what, len, limit }) }
}

/// Checks that `len` elements make rows of `width`. Only a length of zero makes rows of zero.
pub fn check_rows(width: usize, len: usize) -> Result<()> {
    if len.is_multiple_of(width) { Ok(()) } else { Err(Error::BadWidth { width, len }) }
}

/// Checks that rows of `width` that start every `pitch` elements do not overlap, and that the last one
/// that starts within `len` elements also ends there.
pub fn check_pitch(width: usize, pitch: usize, len: usize) -> Result<()> {
    let fits = width <= pitch && (len == 0 || pitch > 0 && (len - 1) % pitch + 1 >= width);
    if fits { Ok(()) } else { Err(Error::BadPitch { width, pitch, len }) }
}

/// Checks that integers up to `max_index` can hold every count from zero to `len` inclusive.
pub fn check_counting(max_index: u64, len: usize) -> Result<()> {
    if len as u64 <= max_index { Ok(()) } else { Err(Error::IndexTooNarrow { len }) }
}

/// Checks that integers up to `max_index` can hold the index of each of `len` elements.
pub fn check_numbering(max_index: u64, len: usize) -> Result<()> {
    check_counting(max_index, len.saturating_sub(1)).map_err(|_| Error::IndexTooNarrow { len })
}

/// Checks that a `T` is small enough for kernels to copy, and that scratch is aligned enough for it.
pub fn check_record<T>() -> Result<()> {
    let reason = match (size_of::<T>(), align_of::<T>()) {
        (..=0x10000, ..=16) => return Ok(()),
        (_, ..=16) => "the limit is 64 KiB",
        _ => "their alignment is above 16",
    };
    Err(Error::UnsupportedElement { bytes: size_of::<T>(), reason })
}

/// Remembers the first option of a builder that conflicts with an earlier one, or with the keys.
/// Options cannot return errors, so the builder reports it when it is run.
#[derive(Default)]
pub struct Conflict(Option<Box<Error>>);

impl Conflict {
    /// Sets an option that can be given only once.
    pub fn set_once<T>(&mut self, name: &'static str, option: &mut Option<T>, value: T) {
        self.note(option.replace(value).map(|_| name), name);
    }

    /// Notes that option `second` replaces the `first`, if there was one.
    pub fn note(&mut self, first: Option<&'static str>, second: &'static str) {
        if let Some(first) = first {
            self.refuse(Error::ConflictingOptions { first, second });
        }
    }

    /// Notes why an option cannot be applied.
    pub fn refuse(&mut self, error: Error) {
        self.0.get_or_insert_with(|| Box::new(error));
    }

    pub fn check(&self) -> Result<()> {
        self.0.as_deref().cloned().map_or(Ok(()), Err)
    }
}
