//! The one error type.

use std::ops::Range;

/// The result of anything that touches a GPU.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was refused, or failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the fields")]
pub enum Error {
    /// The NVIDIA driver is missing or cannot start.
    #[error("no usable NVIDIA driver: {reason}")]
    NoDriver { reason: String },
    /// The driver works, and sees no GPU.
    #[error("the NVIDIA driver found no GPU")]
    NoDevice,
    /// There is no GPU of that number.
    #[error("there is no GPU {ordinal}: the driver found {count}")]
    BadOrdinal { ordinal: usize, count: usize },
    /// The GPU is too old or too small.
    #[error("{name} is not supported: {reason}")]
    UnsupportedDevice { name: String, reason: &'static str },
    /// An allocation failed.
    #[error("out of memory: could not allocate {bytes} bytes")]
    OutOfMemory { bytes: usize },
    /// A buffer, stream or event is from another GPU, or from another context on it.
    #[error("the {what} belongs to another device")]
    WrongDevice { what: &'static str },
    /// A buffer is from another stream of the same GPU.
    #[error("the {what} belongs to another stream: move it with `Buffer::hand_to`")]
    WrongStream { what: &'static str },
    /// Two arguments must have the same length, and do not.
    #[error("the {what} has {found} elements where {expected} are needed")]
    LengthMismatch { what: &'static str, expected: usize, found: usize },
    /// A range is not within its buffer.
    #[error("the range {range:?} is not within a buffer of {len} elements")]
    SliceOutOfRange { range: Range<usize>, len: usize },
    /// A range of bits is not within the key.
    #[error("the bits {bits:?} are not within a key of {width} bits")]
    BitsOutOfRange { bits: Range<u32>, width: u32 },
    /// An argument that would be written shares memory with another.
    #[error("the {first} and the {second} overlap")]
    Overlap { first: &'static str, second: &'static str },
    /// A raw address is null, or not aligned for its elements.
    #[error("the {what} at {address:#x} is null or misaligned")]
    BadAddress { what: &'static str, address: u64 },
    /// An element type is too large, or too strictly aligned.
    #[error("elements of {bytes} bytes are not supported: {reason}")]
    UnsupportedElement { bytes: usize, reason: &'static str },
    /// The index type cannot count the keys.
    #[error("`u32` indices cannot number {len} keys: use `u64`")]
    IndexTooNarrow { len: usize },
    /// The scratch that was supplied, or reserved before a capture on a foreign stream.
    #[error("the scratch has {found} bytes where {needed} are needed")]
    ScratchTooSmall { needed: usize, found: usize },
    /// A gather that was queued earlier met an index past the end of its source.
    #[error("a gather on this stream skipped an index that was out of range")]
    IndexOutOfRange,
    /// The operation does not go together with a graph.
    #[error("{reason}")]
    Capture { reason: &'static str },
    /// The driver could not compile a kernel.
    #[error("the driver could not load the module `{module}`: {log}")]
    ModuleLoad { module: String, log: String },
    /// Any other failure of the driver or the emulator.
    #[error("{call} failed: {message}")]
    Driver { call: &'static str, message: String },
}

pub(crate) fn check_len(what: &'static str, expected: usize, found: usize) -> Result<()> {
    if expected == found { Ok(()) } else { Err(Error::LengthMismatch { what, expected, found }) }
}
