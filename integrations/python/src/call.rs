//! The arrays, the stream and the scratch of one operation.

use bytemuck::Pod;
use gpusort::{Buffer, Error, Gpu, RawSlice};
use pyo3::exceptions::{PyBufferError, PyValueError};
use pyo3::intern;
use pyo3::prelude::*;

use crate::dlpack::{Device, Tensor};
use crate::error::exception;
use crate::{host, streams};

/// An object of Python: an array of a framework, or the library of that framework.
pub type Object<'py> = Bound<'py, PyAny>;

/// Device memory that stays valid until the work of its [`Call`] has run.
#[derive(Clone, Copy, Default)]
pub struct Memory {
    address: u64,
    bytes: usize,
}

impl Memory {
    /// The memory of `buffer`, which must be of the call's stream.
    pub fn of<T: Pod>(buffer: &Buffer<T>) -> Self {
        Self { address: buffer.address(), bytes: buffer.len() * size_of::<T>() }
    }

    pub fn slice<T: Pod>(self) -> RawSlice<T> {
        // SAFETY: the call holds the memory until its work is queued. Its owner frees it in the order
        // of the call's stream, on which the framework orders all other uses too.
        unsafe { RawSlice::new(self.address, self.bytes / size_of::<T>()) }
    }
}

/// One operation. Arrays on a GPU are used where they are, on their framework's stream. Arrays in host
/// memory are copied to buffers of GPU 0, and [`finish`](Self::finish) copies the results back.
pub struct Call<'a, 'py> {
    library: &'a Object<'py>,
    /// The first argument, beside which the scratch is allocated.
    keys: &'a Object<'py>,
    pub device: Device,
    pub gpu: &'static Gpu,
    /// The outputs and the scratch, if they are on the GPU.
    held: Vec<Tensor<'py>>,
    /// The device's copies of arrays in host memory, and the scratch for those.
    buffers: Vec<Buffer<u8>>,
    downloads: Vec<Download<'py>>,
}

/// A copy of the first `len` elements of a buffer, to an output in host memory.
struct Download<'py> {
    from: Buffer<u8>,
    to: Tensor<'py>,
    len: usize,
}

fn export<'py>(library: &Object<'py>, array: &Object<'py>) -> PyResult<Tensor<'py>> {
    Tensor::new(library.call_method1(intern!(library.py(), "export"), (array,))?)
}

/// Borrows `array` if `is_usable` accepts its layout, and otherwise a dense copy of it.
pub fn borrow<'py>(
    library: &Object<'py>,
    array: &Object<'py>,
    is_usable: impl Fn(&Tensor<'py>) -> bool,
) -> PyResult<Tensor<'py>> {
    let tensor = export(library, array)?;
    if is_usable(&tensor) {
        return Ok(tensor);
    }
    dense(library, &library.call_method1(intern!(library.py(), "dense_copy"), (array,))?)
}

/// Borrows an array that the library has just made.
pub fn dense<'py>(library: &Object<'py>, array: &Object<'py>) -> PyResult<Tensor<'py>> {
    Some(export(library, array)?).filter(Tensor::is_dense).ok_or_else(|| {
        PyBufferError::new_err("the array's framework does not lay it out in row-major order")
    })
}

impl<'a, 'py> Call<'a, 'py> {
    pub fn new(library: &'a Object<'py>, keys: &'a Object<'py>, device: Device) -> PyResult<Self> {
        let gpu = match device {
            Device::Host => streams::for_host(library.py())?,
            Device::Gpu(device) => {
                let stream = library.call_method1(intern!(library.py(), "stream"), (device,))?;
                streams::on(device, stream.extract()?)?
            }
        };
        Ok(Self {
            library,
            keys,
            device,
            gpu,
            held: Vec::new(),
            buffers: Vec::new(),
            downloads: Vec::new(),
        })
    }

    /// The elements of `tensor` on the device, from its first to its last. It must have a
    /// [pitch](Tensor::pitch), and must outlive the call.
    pub fn input(&mut self, tensor: &Tensor<'py>) -> PyResult<Memory> {
        let memory = self.memory_of(tensor)?;
        if self.device != Device::Host {
            return Ok(memory);
        }
        let mut copy = self.allocate(memory.bytes)?;
        host::upload(self.library.py(), tensor, &mut copy)?;
        Ok(self.keep(copy))
    }

    /// The device memory for a new, dense array of results.
    pub fn output(&mut self, array: &Object<'py>) -> PyResult<Memory> {
        let tensor = dense(self.library, array)?;
        let memory = self.memory_of(&tensor)?;
        if self.device == Device::Host {
            let from = self.allocate(memory.bytes)?;
            let memory = Memory::of(&from);
            self.downloads.push(Download { from, len: tensor.len(), to: tensor });
            return Ok(memory);
        }
        self.held.push(tensor);
        Ok(memory)
    }

    pub fn optional_output(&mut self, array: Option<&Object<'py>>) -> PyResult<Option<Memory>> {
        array.map(|array| self.output(array)).transpose()
    }

    fn memory_of(&self, tensor: &Tensor) -> PyResult<Memory> {
        if tensor.device != self.device {
            return Err(PyValueError::new_err(format!(
                "the arrays are on different devices: {:?} and {:?}",
                self.device, tensor.device
            )));
        }
        let len = match (tensor.len(), tensor.width(), tensor.pitch()) {
            (len @ 1.., width, Some(pitch)) => (len / width - 1) * pitch + width,
            _ => 0,
        };
        Ok(Memory { address: tensor.address(), bytes: len * tensor.key.bytes() })
    }

    fn allocate(&self, bytes: usize) -> PyResult<Buffer<u8>> {
        let gpu = self.gpu;
        self.library.py().detach(|| gpu.zeros(bytes)).map_err(exception)
    }

    fn keep(&mut self, buffer: Buffer<u8>) -> Memory {
        let memory = Memory::of(&buffer);
        self.buffers.push(buffer);
        memory
    }

    /// Runs `operation` with the scratch that it needs, and without the GIL.
    ///
    /// The first attempt has no scratch, because short sorts need none. An operation that needs some
    /// says how much, before it has queued anything.
    pub fn run(
        &mut self,
        operation: &(dyn Fn(&Gpu, &mut RawSlice<u8>) -> gpusort::Result<()> + Sync),
    ) -> PyResult<()> {
        let (py, gpu) = (self.library.py(), self.gpu);
        let attempt = |scratch: Memory| py.detach(|| operation(gpu, &mut scratch.slice()));
        match attempt(Memory::default()) {
            Err(Error::ScratchTooSmall { needed, .. }) => attempt(self.scratch(needed)?),
            outcome => outcome,
        }
        .map_err(exception)
    }

    fn scratch(&mut self, bytes: usize) -> PyResult<Memory> {
        if self.device == Device::Host {
            return self.allocate(bytes).map(|scratch| self.keep(scratch));
        }
        let name = intern!(self.library.py(), "scratch");
        self.output(&self.library.call_method1(name, (self.keys, bytes))?)
    }

    /// Notes that only the first `len` elements of `output` are results.
    pub fn truncate(&mut self, output: Memory, len: usize) {
        let is_output = |download: &&mut Download| download.from.address() == output.address;
        self.downloads.iter_mut().filter(is_output).for_each(|download| download.len = len);
    }

    /// Completes the outputs that are in host memory.
    pub fn finish(mut self) -> PyResult<()> {
        let py = self.library.py();
        let copy = |Download { from, to, len }: &mut Download| host::download(py, from, to, *len);
        self.downloads.iter_mut().try_for_each(copy)
    }
}
