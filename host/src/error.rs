//! The one error type.

use std::ops::Range;
use std::path::PathBuf;

use crate::algorithm::Algorithm;

/// The result of anything that touches a GPU.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was refused, or failed.
///
/// ```
/// # let gpu = gpusort::Gpu::emulated();
/// let error = gpu.sort(&mut gpu.upload(&[3, 2, 1])?).rows(2).run().unwrap_err();
/// assert_eq!(error, gpusort::Error::BadWidth { width: 2, len: 3 });
/// assert_eq!(error.to_string(), "3 keys do not make rows of 2");
/// # Ok::<(), gpusort::Error>(())
/// ```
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
    /// An allocation failed. `bytes` is zero if the driver needed the memory itself, as for a stream.
    #[error("out of memory: {}", match bytes {
        0 => "the driver could not allocate what it needs".into(),
        _ => format!("could not allocate {bytes} bytes"),
    })]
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
    /// An option was given twice, or after another that it would replace, as `segments` would `rows`.
    #[error("the option `{second}` would undo the earlier `{first}`")]
    ConflictingOptions { first: &'static str, second: &'static str },
    /// An option was given without the one that it modifies.
    #[error("the option `{option}` must follow `{needs}`")]
    MissingOption { option: &'static str, needs: &'static str },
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
    /// The index type is too narrow for the number of keys.
    #[error("32-bit indices cannot number {len} keys: use `u64` or `i64`")]
    IndexTooNarrow { len: usize },
    /// The scratch is too small and cannot grow: the caller supplied it, or other code is capturing
    /// the stream.
    #[error("the scratch has {found} bytes where {needed} are needed")]
    ScratchTooSmall { needed: usize, found: usize },
    /// The operation has a limit on its length.
    #[error("{what} takes at most {limit} elements, and there are {len}")]
    TooLong { what: &'static str, len: usize, limit: usize },
    /// The width of rows does not divide the length. A width of zero divides only a length of zero.
    #[error("{len} keys do not make rows of {width}")]
    BadWidth { width: usize, len: usize },
    /// The pitch of rows is less than their width, or the buffer ends within a row.
    #[error("{len} keys do not make rows of {width} with a pitch of {pitch}")]
    BadPitch { width: usize, pitch: usize, len: usize },
    /// A tensor's shape has no such axis, or its size is not the number of keys.
    #[error("{}", if *axis < shape.len() {
        format!("{len} keys do not make a tensor of shape {shape:?}")
    } else {
        format!("a tensor of shape {shape:?} has no axis {axis}")
    })]
    BadShape { shape: Vec<usize>, axis: usize, len: usize },
    /// A top-k asks for more keys than a row has.
    #[error("there are no top {k} among {width} keys")]
    TooFewKeys { k: usize, width: usize },
    /// A selection asks for a rank that a row does not have. Ranks count from zero.
    #[error("there is no key of rank {rank} among {width} keys")]
    RankOutOfRange { rank: usize, width: usize },
    /// The fraction at this position in a list of quantiles is not from 0 to 1.
    #[error("quantile number {position} in the list is not from 0 to 1")]
    BadQuantile { position: usize },
    /// Only the default algorithm sorts rows and segments.
    #[error("`{algorithm:?}` sorts whole buffers, and no rows or segments")]
    WholeBuffersOnly { algorithm: Algorithm },
    /// A gather or scatter that was queued earlier skipped an index that was negative or past the end,
    /// or an operation took a negative `len_from` as zero.
    #[error("an operation on this stream met an index that was out of range, or a negative length")]
    IndexOutOfRange,
    /// A sort or a scan had bad offsets and wrote nothing, or a top-k skipped the segments that had them.
    /// A later wait reports offsets on the device.
    #[error("the offsets of some segments or strings decrease, overlap or are out of range")]
    BadOffsets,
    /// A user's function panicked, in an operation that was queued earlier.
    #[error("a comparator or function panicked on this stream")]
    FunctionPanicked,
    /// A sort that was queued earlier stopped, because its comparator contradicted itself.
    #[error("a comparator on this stream is not a strict weak order")]
    InconsistentComparator,
    /// A sort of host memory cannot work within its limit of device memory.
    #[error("a limit of {limit} bytes of device memory is too small: this sort needs {minimum}")]
    LimitTooSmall { limit: usize, minimum: usize },
    /// The device failed permanently while sorted data was being copied over its input. The slices may
    /// now hold some elements twice, and others not at all.
    #[error("the device was lost during the copy back, and with it some of the data: {cause}")]
    DataLost { cause: Box<Error> },
    /// The callback of `cancel_if` stopped a sort of host memory.
    #[error("the sort was cancelled")]
    Cancelled,
    /// A file of PTX could not be read.
    #[error("could not read {}: {reason}", path.display())]
    File { path: PathBuf, reason: String },
    /// A module has no kernel of that name.
    #[error("there is no kernel `{name}`: the module has {available:?}")]
    NoSuchKernel { name: String, available: Vec<String> },
    /// The operation cannot be captured in a graph, or cannot be done while one is being captured.
    #[error("{reason}")]
    Capture { reason: &'static str },
    /// The driver could not compile a kernel.
    #[error("the driver could not load the module `{module}`: {log}")]
    ModuleLoad { module: String, log: String },
    /// Any other failure of the driver or the emulator.
    #[error("{call} failed: {message}")]
    Driver { call: &'static str, message: String },
}
