//! Reads DLPack capsules. The structs are those of `dlpack.h`.

use std::ffi::c_void;

use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyTuple};

use crate::key::KeyType;

/// `DLTensor`, which is also the start of a `DLManagedTensor`.
#[repr(C)]
struct DlTensor {
    data: *mut c_void,
    device_type: i32,
    device_id: i32,
    ndim: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct DlManagedTensorVersioned {
    version: [u32; 2],
    manager_ctx: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: DlTensor,
}

// The values of `DLDeviceType`.
const CPU: i32 = 1;
const CUDA: i32 = 2;
const CUDA_HOST: i32 = 3;
const CUDA_MANAGED: i32 = 13;

// The values of `DLDataTypeCode`.
const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const BFLOAT: u8 = 4;
const BOOL: u8 = 6;

/// Where an array's memory is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Host,
    Gpu(usize),
}

/// A borrowed array. The capsule is never marked as used, so dropping it releases the array.
pub struct Tensor<'py> {
    _capsule: Bound<'py, PyCapsule>,
    /// Valid for as long as the capsule is.
    raw: *const DlTensor,
    pub device: Device,
    pub key: KeyType,
}

impl<'py> Tensor<'py> {
    /// Reads a capsule, or a pair of a capsule and a type code that replaces its own. NumPy needs the
    /// pair for `bfloat16`, which it can export only as an integer.
    pub fn new(exported: Bound<'py, PyAny>) -> PyResult<Self> {
        let (capsule, code): (Bound<PyCapsule>, _) = match exported.cast_exact::<PyTuple>() {
            Ok(pair) => pair.extract()?,
            Err(_) => (exported.cast_into()?, None),
        };
        let raw = if capsule.is_valid_checked(Some(c"dltensor")) {
            capsule.pointer_checked(Some(c"dltensor"))?.cast::<DlTensor>().as_ptr().cast_const()
        } else {
            let managed = capsule.pointer_checked(Some(c"dltensor_versioned"))?;
            let managed = managed.cast::<DlManagedTensorVersioned>().as_ptr();
            // SAFETY: every version starts with its number, and those of version 1 have this layout.
            unsafe {
                if (*managed).version[0] != 1 {
                    return Err(PyBufferError::new_err("gpusort reads only version 1 of DLPack"));
                }
                &raw const (*managed).tensor
            }
        };
        // SAFETY: a capsule of either name holds a valid tensor.
        let tensor = unsafe { &*raw };
        let device = match tensor.device_type {
            CPU | CUDA_HOST => Device::Host,
            CUDA | CUDA_MANAGED => Device::Gpu(tensor.device_id as usize),
            other => {
                return Err(PyTypeError::new_err(format!(
                    "the array is neither on an NVIDIA GPU nor in host memory: its DLPack device type is {other}"
                )));
            }
        };
        let key = key_type(code.unwrap_or(tensor.code), tensor.bits).filter(|_| tensor.lanes == 1);
        let key = key.ok_or_else(|| {
            PyTypeError::new_err(
                "gpusort takes only booleans, integers of up to 64 bits, and real floats of 16 to 64",
            )
        })?;
        Ok(Self { _capsule: capsule, raw, device, key })
    }

    fn raw(&self) -> &DlTensor {
        // SAFETY: `self` holds the capsule.
        unsafe { &*self.raw }
    }

    pub fn address(&self) -> u64 {
        self.raw().data as u64 + self.raw().byte_offset
    }

    /// The extents. A 0-d array counts as one of a single element.
    pub fn shape(&self) -> &[usize] {
        const { assert!(size_of::<usize>() == size_of::<i64>()) };
        match *self.raw() {
            DlTensor { ndim: 0, .. } => &[1],
            // SAFETY: there are `ndim` extents, and none is negative.
            DlTensor { shape, ndim, .. } => unsafe {
                std::slice::from_raw_parts(shape.cast(), ndim as usize)
            },
        }
    }

    pub fn len(&self) -> usize {
        self.shape().iter().product()
    }

    /// The extent of the last axis.
    pub fn width(&self) -> usize {
        self.shape()[self.shape().len() - 1]
    }

    /// The elements from the start of one row to that of the next, if the array is made of contiguous,
    /// aligned and evenly spaced rows that do not overlap.
    pub fn pitch(&self) -> Option<usize> {
        let (raw, shape, width) = (self.raw(), self.shape(), self.width());
        if !self.address().is_multiple_of(self.key.bytes() as u64) {
            return None;
        }
        if raw.strides.is_null() || self.len() <= 1 {
            return Some(width);
        }
        // SAFETY: there is a stride for each extent.
        let strides = unsafe { std::slice::from_raw_parts(raw.strides, shape.len()) };
        let (&step, strides) = strides.split_last()?;
        // The stride of an axis with one element means nothing.
        let mut outer =
            shape.iter().zip(strides).rev().filter(|(extent, _)| **extent > 1).peekable();
        let pitch = outer.peek().map_or(width as i64, |(_, stride)| **stride);
        outer.try_fold(pitch, |expected, (&extent, &stride)| {
            (stride == expected).then(|| stride.saturating_mul(extent as i64))
        })?;
        ((step == 1 || width == 1) && pitch >= width as i64).then_some(pitch as usize)
    }

    /// Whether the array is contiguous in row-major order, and aligned.
    pub fn is_dense(&self) -> bool {
        self.pitch() == Some(self.width())
    }
}

fn key_type(code: u8, bits: u8) -> Option<KeyType> {
    Some(match (code, bits) {
        (UINT | BOOL, 8) => KeyType::U8,
        (UINT, 16) => KeyType::U16,
        (UINT, 32) => KeyType::U32,
        (UINT, 64) => KeyType::U64,
        (INT, 8) => KeyType::I8,
        (INT, 16) => KeyType::I16,
        (INT, 32) => KeyType::I32,
        (INT, 64) => KeyType::I64,
        (FLOAT, 16) => KeyType::F16,
        (BFLOAT, 16) => KeyType::Bf16,
        (FLOAT, 32) => KeyType::F32,
        (FLOAT, 64) => KeyType::F64,
        _ => return None,
    })
}
