//! Turns the chunks of an Arrow column into the contiguous arrays that gpusort takes.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal256Type;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{ArrowNativeType, NullBuffer, NullBufferBuilder, ScalarBuffer};
use arrow_schema::{ArrowError, DataType, IntervalUnit, SortOptions};
use bytemuck::Pod;
use gpusort::{ArgsortColumns, Buffer, Gpu, Key};
use rayon::prelude::*;

use crate::Result;

/// A longer chunk is cut into pieces of this many rows, so that all threads get a share.
const PIECE_ROWS: usize = 1 << 16;

/// A column to sort by, in any number of chunks of one type.
#[derive(Clone, Debug)]
pub struct ChunkedColumn {
    /// What an error calls the column.
    pub name: String,
    /// The rows, chunk after chunk.
    pub chunks: Vec<ArrayRef>,
    /// The direction, and where nulls go.
    pub options: SortOptions,
}

impl ChunkedColumn {
    pub(crate) fn rows(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.len()).sum()
    }

    /// Checks that all chunks have one type, and that it is supported.
    pub(crate) fn check(&self) -> Result<()> {
        let mut types = self.chunks.iter().map(|chunk| chunk.data_type());
        let Some(first) = types.next() else { return Ok(()) };
        let reason = match types.find(|other| *other != first) {
            Some(other) => format!("it has chunks of both {first} and {other}"),
            None if is_supported(first) => return Ok(()),
            None => format!("{first} is not supported"),
        };
        let name = &self.name;
        Err(ArrowError::InvalidArgumentError(format!(
            "cannot sort by column `{name}` on a GPU: {reason}"
        )))
    }

    /// The keys that sort as this column does. It must have been checked, and have some rows.
    pub(crate) fn keys(&self) -> Result<Vec<HostKey>> {
        let mut chunks = self.chunks.clone();
        while matches!(chunks[0].data_type(), DataType::Dictionary(..)) {
            let decode = |piece: ArrayRef| {
                let dictionary = piece.as_any_dictionary();
                arrow_select::take::take(dictionary.values(), dictionary.keys(), None)
            };
            chunks = pieces(&chunks).into_par_iter().map(decode).collect::<Result<_>>()?;
        }
        let convert = converter(chunks[0].data_type()).expect("the type was checked");
        let (nulls, options) = (nulls(&chunks), self.options);
        let key = |values| HostKey { values, nulls: nulls.clone(), options };
        Ok(convert(&chunks).into_iter().map(key).collect())
    }
}

/// Whether a column of this type can be sorted by. Columns of any type can move with the rows.
pub fn is_supported(data_type: &DataType) -> bool {
    match data_type {
        DataType::Dictionary(_, values) => is_supported(values),
        _ => converter(data_type).is_some(),
    }
}

/// About how much host memory a copy of the array's rows takes, with any dictionary decoded. A sort makes
/// one such copy of each key column, and [`Reordered`](crate::Reordered) one of every column.
pub fn copy_bytes(array: &dyn Array) -> usize {
    if let Some(dictionary) = array.as_any_dictionary_opt() {
        let values = dictionary.values();
        return array.len() * copy_bytes(values).div_ceil(values.len().max(1));
    }
    let long_strings = match array.data_type() {
        DataType::Utf8View => array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => array.as_binary_view().total_buffer_bytes_used(),
        _ => 0,
    };
    let sliced = array.to_data().get_slice_memory_size();
    long_strings + sliced.unwrap_or_else(|_| array.get_buffer_memory_size())
}

/// One key column of gpusort, in host memory.
pub(crate) struct HostKey {
    values: Box<dyn HostValues>,
    nulls: Option<NullBuffer>,
    options: SortOptions,
}

/// The same on the device.
pub(crate) struct DeviceKey {
    values: Box<dyn DeviceValues>,
    /// The bitmap, and the offset of its first bit.
    validity: Option<(Buffer<u8>, usize)>,
    options: SortOptions,
}

impl HostKey {
    /// The device memory that it will take.
    pub fn bytes(&self) -> usize {
        self.values.bytes() + self.nulls.as_ref().map_or(0, |nulls| nulls.validity().len())
    }

    pub fn upload(&self, gpu: &Gpu) -> gpusort::Result<DeviceKey> {
        let upload = |nulls: &NullBuffer| Ok((gpu.upload(nulls.validity())?, nulls.offset()));
        let validity = self.nulls.as_ref().map(upload).transpose()?;
        Ok(DeviceKey { values: self.values.upload(gpu)?, validity, options: self.options })
    }
}

impl DeviceKey {
    pub fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>) -> ArgsortColumns<'a> {
        let argsort = self.values.add_to(argsort, self.options.descending);
        match (&self.validity, self.options.nulls_first) {
            (None, _) => argsort,
            (Some((bitmap, offset)), true) => argsort.nulls_first(bitmap, *offset),
            (Some((bitmap, offset)), false) => argsort.nulls_last(bitmap, *offset),
        }
    }
}

trait HostValues {
    fn bytes(&self) -> usize;
    fn upload(&self, gpu: &Gpu) -> gpusort::Result<Box<dyn DeviceValues>>;
}

trait DeviceValues {
    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a>;
}

impl<K: Key + ArrowNativeType> HostValues for ScalarBuffer<K> {
    fn bytes(&self) -> usize {
        self.inner().len()
    }

    fn upload(&self, gpu: &Gpu) -> gpusort::Result<Box<dyn DeviceValues>> {
        Ok(Box::new(gpu.upload::<K>(self)?))
    }
}

impl<K: Key> DeviceValues for Buffer<K> {
    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a> {
        if descending { argsort.descending(self) } else { argsort.ascending(self) }
    }
}

/// Byte strings, as offsets and bytes.
struct Strings<O, B>(O, B);

impl HostValues for Strings<Vec<u64>, Vec<u8>> {
    fn bytes(&self) -> usize {
        size_of_val(&self.0[..]) + self.1.len()
    }

    fn upload(&self, gpu: &Gpu) -> gpusort::Result<Box<dyn DeviceValues>> {
        Ok(Box::new(Strings(gpu.upload(&self.0)?, gpu.upload(&self.1)?)))
    }
}

impl DeviceValues for Strings<Buffer<u64>, Buffer<u8>> {
    fn add_to<'a>(&'a self, argsort: ArgsortColumns<'a>, descending: bool) -> ArgsortColumns<'a> {
        match descending {
            true => argsort.descending_strings(&self.0, &self.1),
            false => argsort.ascending_strings(&self.0, &self.1),
        }
    }
}

/// The values of the keys that stand for one column.
type Converted = Vec<Box<dyn HostValues>>;

fn converter(data_type: &DataType) -> Option<fn(&[ArrayRef]) -> Converted> {
    use DataType::*;
    Some(match data_type {
        Null => |chunks| vec![mapped(chunks, |_, _: &mut [u8]| {})],
        Boolean => booleans,
        Int8 => numbers::<i8>,
        Int16 => numbers::<i16>,
        Int32 | Date32 | Time32(_) | Decimal32(..) | Interval(IntervalUnit::YearMonth) => {
            numbers::<i32>
        }
        Int64 | Date64 | Time64(_) | Decimal64(..) | Timestamp(..) | Duration(_) => numbers::<i64>,
        Decimal128(..) => numbers::<i128>,
        Decimal256(..) => wide_decimals,
        UInt8 => numbers::<u8>,
        UInt16 => numbers::<u16>,
        UInt32 => numbers::<u32>,
        UInt64 => numbers::<u64>,
        Float16 => numbers::<half::f16>,
        Float32 => numbers::<f32>,
        Float64 => numbers::<f64>,
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => {
            strings
        }
        _ => return None,
    })
}

fn numbers<K: Key + ArrowNativeType>(chunks: &[ArrayRef]) -> Converted {
    let values = |chunk: &dyn Array| {
        let data = chunk.to_data();
        ScalarBuffer::<K>::new(data.buffers()[0].clone(), data.offset(), data.len())
    };
    match chunks {
        [chunk] => vec![Box::new(values(chunk))],
        _ => vec![mapped(chunks, |piece, to| to.copy_from_slice(&values(piece)))],
    }
}

fn booleans(chunks: &[ArrayRef]) -> Converted {
    let unpack = |piece: &dyn Array, to: &mut [u8]| {
        to.iter_mut().zip(piece.as_boolean().values()).for_each(|(to, bit)| *to = bit.into());
    };
    vec![mapped(chunks, unpack)]
}

/// A 256-bit integer is two keys: its signed high half, and its unsigned low half.
fn wide_decimals(chunks: &[ArrayRef]) -> Converted {
    fn halves<K>(piece: &dyn Array, to: &mut [K], half: fn((u128, i128)) -> K) {
        let values = piece.as_primitive::<Decimal256Type>().values();
        to.iter_mut().zip(values).for_each(|(to, value)| *to = half(value.to_parts()));
    }
    vec![
        mapped(chunks, |piece, to| halves(piece, to, |(_, high)| high)),
        mapped(chunks, |piece, to| halves(piece, to, |(low, _)| low)),
    ]
}

/// A number for each row. `fill` writes those of one piece of the column.
fn mapped<K: Key + ArrowNativeType>(
    chunks: &[ArrayRef],
    fill: impl Fn(&dyn Array, &mut [K]) + Sync,
) -> Box<dyn HostValues> {
    let (pieces, mut numbers) = (pieces(chunks), Vec::new());
    let parts = allocate(&mut numbers, 0, pieces.iter().map(|piece| piece.len()));
    parts.into_par_iter().zip(&pieces).for_each(|(to, piece)| fill(piece, to));
    Box::new(ScalarBuffer::from(numbers))
}

fn strings(chunks: &[ArrayRef]) -> Converted {
    let pieces = pieces(chunks);
    let text_len = |piece: &ArrayRef| {
        let mut len = 0;
        for_each_string(piece, |string| len += string.len());
        len
    };
    let lens: Vec<usize> = pieces.par_iter().map(text_len).collect();
    let starts = lens.iter().scan(0, |end, len| Some(std::mem::replace(end, *end + len)));

    let (mut offsets, mut text) = (Vec::new(), Vec::new());
    let ends = allocate(&mut offsets, 1, pieces.iter().map(|piece| piece.len()));
    let texts = allocate(&mut text, 0, lens.iter().copied());
    (&pieces, Vec::from_iter(starts), ends, texts).into_par_iter().for_each(
        |(piece, start, ends, text)| {
            let (mut row, mut used) = (0, 0);
            for_each_string(piece, |string| {
                text[used..][..string.len()].copy_from_slice(string);
                used += string.len();
                ends[row] = (start + used) as u64;
                row += 1;
            });
        },
    );
    vec![Box::new(Strings(offsets, text))]
}

/// Visits the bytes of each row of an array of strings or binaries. A null has none.
fn for_each_string(array: &dyn Array, mut visit: impl FnMut(&[u8])) {
    let mut binary = |bytes: Option<&[u8]>| visit(bytes.unwrap_or_default());
    let mut text = |text: Option<&str>| binary(text.map(str::as_bytes));
    match array.data_type() {
        DataType::Utf8 => array.as_string::<i32>().iter().for_each(&mut text),
        DataType::LargeUtf8 => array.as_string::<i64>().iter().for_each(&mut text),
        DataType::Utf8View => array.as_string_view().iter().for_each(&mut text),
        DataType::Binary => array.as_binary::<i32>().iter().for_each(binary),
        DataType::LargeBinary => array.as_binary::<i64>().iter().for_each(binary),
        DataType::BinaryView => array.as_binary_view().iter().for_each(binary),
        _ => array.as_fixed_size_binary().iter().for_each(binary),
    }
}

/// The nulls of all chunks, unless there are none.
fn nulls(chunks: &[ArrayRef]) -> Option<NullBuffer> {
    let mut all = NullBufferBuilder::new(chunks.iter().map(|chunk| chunk.len()).sum());
    for chunk in chunks {
        match chunk.logical_nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => all.append_buffer(&nulls),
            None => all.append_n_non_nulls(chunk.len()),
        }
    }
    all.finish()
}

fn pieces(chunks: &[ArrayRef]) -> Vec<ArrayRef> {
    let cut = |chunk: &ArrayRef| {
        let piece = |start| chunk.slice(start, PIECE_ROWS.min(chunk.len() - start));
        Vec::from_iter((0..chunk.len()).step_by(PIECE_ROWS).map(piece))
    };
    chunks.iter().flat_map(cut).collect()
}

/// Makes `all` a zeroed vector of `skipped` elements and then parts of the given lengths, and returns the
/// parts. Its pages are first touched by the threads that fill them.
fn allocate<T: Pod>(
    all: &mut Vec<T>,
    skipped: usize,
    lens: impl Iterator<Item = usize> + Clone,
) -> Vec<&mut [T]> {
    *all = bytemuck::zeroed_vec(skipped + lens.clone().sum::<usize>());
    let mut rest = &mut all[skipped..];
    lens.map(|len| rest.split_off_mut(..len).expect("the lengths add up")).collect()
}
