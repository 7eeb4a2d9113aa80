//! Users' own PTX.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytemuck::Pod;

use crate::driver::{ForeignLaunch, Handle};
use crate::queue::Call;
use crate::runtime::Context;
use crate::{Data, DataMut, Error, Gpu, Result};

/// Compiled PTX, from [`Gpu::module`]. It stays loaded until the process ends.
#[derive(Clone)]
pub struct Module {
    context: Arc<Context>,
    handle: Handle,
    /// The name that follows each `.entry` in its text.
    names: Vec<String>,
}

/// A kernel of a [`Module`], for [`Gpu::launch`].
#[derive(Clone)]
pub struct Kernel {
    context: Arc<Context>,
    handle: Handle,
}

/// A launch of a [`Kernel`], begun by [`Gpu::launch`].
#[must_use = "nothing is launched until `run` is called"]
pub struct Launch<'a> {
    call: Call<'a>,
    kernel: &'a Kernel,
    launch: ForeignLaunch,
    shared_bytes: Option<u32>,
}

impl Gpu {
    /// Compiles PTX. The same text gives the same module, and is compiled once for each device.
    /// If it is bad, the error has the driver's log. The emulator runs no PTX.
    pub fn module(&self, ptx: &str) -> Result<Module> {
        self.named_module("from a string", ptx)
    }

    /// Like [`module`](Self::module), for the text in a file.
    pub fn module_from_file(&self, path: impl AsRef<Path>) -> Result<Module> {
        let path = path.as_ref();
        let unreadable =
            |error: std::io::Error| Error::File { path: path.into(), reason: error.to_string() };
        self.named_module(
            &path.to_string_lossy(),
            &std::fs::read_to_string(path).map_err(unreadable)?,
        )
    }

    fn named_module(&self, name: &str, ptx: &str) -> Result<Module> {
        // Some editors start a file with a byte order mark, and NVRTC ends its output with a zero.
        let (context, ptx) = (self.stream.context.clone(), ptx.trim_matches(['\u{feff}', '\0']));
        let name_in =
            |text: &str| text.split(['(', '{']).next()?.split_whitespace().next().map(String::from);
        let names = ptx.split(".entry").skip(1).filter_map(name_in).collect();
        Ok(Module { handle: context.module(name, ptx)?, context, names })
    }

    /// Begins a launch of `kernel`, with a grid of `blocks` that have `threads` each. To time it,
    /// run it within [`time`](Self::time).
    ///
    /// ```no_run
    /// # let gpu = gpusort::Gpu::new(0)?;
    /// // __global__ void scale(float *data, float factor)
    /// let scale = gpu.module_from_file("scale.ptx")?.kernel("scale")?;
    /// let mut data = gpu.upload(&[1.0f32; 1024])?;
    /// let launch = gpu.launch(&scale, [4], [256]).buffer_mut(&mut data).value(2.0f32);
    /// // SAFETY: these are the kernel's parameters, and it has a thread for each element.
    /// let ((), time) = gpu.time(|| unsafe { launch.run() })?;
    /// # Ok::<(), gpusort::Error>(())
    /// ```
    pub fn launch<'a, const GRID: usize, const BLOCK: usize>(
        &'a self,
        kernel: &'a Kernel,
        blocks: [u32; GRID],
        threads: [u32; BLOCK],
    ) -> Launch<'a> {
        const { assert!(GRID <= 3 && BLOCK <= 3, "there are at most three dimensions") };
        let [grid, block] = [&blocks[..], &threads[..]]
            .map(|sizes| std::array::from_fn(|axis| *sizes.get(axis).unwrap_or(&1)));
        let launch = ForeignLaunch {
            function: kernel.handle,
            grid,
            block,
            shared_bytes: 0,
            params: Vec::new(),
        };
        Launch { call: Call::new(self), kernel, launch, shared_bytes: None }
    }
}

impl Module {
    /// The kernel of that name. If there is none, the error lists those that there are.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let load = |name: &str| self.context.backend.load_foreign(self.handle, name);
        // A name may come from an `.entry` in a comment, so list only those that the driver finds.
        let available = || self.names.iter().filter(|name| load(name).is_ok()).cloned().collect();
        let handle =
            self.names.iter().find(|known| *known == name).and_then(|name| load(name).ok());
        let handle = handle
            .ok_or_else(|| Error::NoSuchKernel { name: name.into(), available: available() })?;
        Ok(Kernel { context: self.context.clone(), handle })
    }
}

impl<'a> Launch<'a> {
    /// Gives each block this much dynamic shared memory.
    pub fn shared_bytes(mut self, bytes: u32) -> Self {
        self.call.conflict.set_once("shared_bytes", &mut self.shared_bytes, bytes);
        self
    }

    /// Passes the next parameter by value.
    pub fn value<T: Pod>(mut self, value: T) -> Self {
        self.launch.params.push(bytemuck::bytes_of(&value).into());
        self
    }

    /// Passes the address of a buffer that the kernel only reads.
    pub fn buffer<T>(mut self, buffer: &'a impl Data<T>) -> Self {
        let array = self.call.input("buffer", buffer.lend());
        self.value(array.start.address())
    }

    /// Passes the address of a buffer that the kernel may write.
    pub fn buffer_mut<T>(mut self, buffer: &'a mut impl DataMut<T>) -> Self {
        let array = self.call.output("buffer", buffer.lend_mut());
        self.value(array.start.address())
    }

    /// Queues the launch. Like any operation, it can be captured.
    ///
    /// # Safety
    /// The parameters are those that the kernel takes, in number and size. It stays within the
    /// buffers, writes only those that were lent for that, and ends.
    pub unsafe fn run(self) -> Result<()> {
        let Self { call, kernel, launch, shared_bytes } = self;
        call.gpu.stream.context.check_same(&kernel.context, "kernel")?;
        // SAFETY: the caller's promise.
        unsafe { call.launch(&ForeignLaunch { shared_bytes: shared_bytes.unwrap_or(0), ..launch }) }
    }
}

macro_rules! handles {
    ($($name:ident),*) => {$(
        impl PartialEq for $name {
            fn eq(&self, other: &Self) -> bool {
                self.handle == other.handle
            }
        }

        impl Eq for $name {}

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                write!(f, "{}({:#x})", stringify!($name), self.handle.0)
            }
        }
    )*};
}
handles!(Module, Kernel);

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Launch").field("kernel", self.kernel).finish_non_exhaustive()
    }
}
