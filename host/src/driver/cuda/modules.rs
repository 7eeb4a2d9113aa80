//! Compiles PTX, and finds the kernels in it.

use std::ffi::{CStr, c_int, c_void};
use std::ptr::{null, null_mut};

use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::Loading;

use super::status::check;
use super::sys::{self, CUjit_option as JitOption};
use super::{Cuda, raw};
use crate::driver::Handle;
use crate::{Error, Result};

/// Compiles `ptx` with the driver's linker, and loads the result into `module`.
///
/// # Safety
/// The context is current, `ptx` ends in a zero, and each value is valid for its option.
unsafe fn link(
    module: &mut sys::CUmodule,
    ptx: &mut [u8],
    options: &mut [JitOption; 2],
    values: &mut [*mut c_void; 2],
) -> Result<()> {
    let (mut linker, mut image) = (null_mut(), null_mut());
    let (kind, text) = (sys::CUjitInputType::CU_JIT_INPUT_PTX, ptx.as_mut_ptr().cast());
    // SAFETY: the options outlive the linker, and the linker outlives the use of its image.
    unsafe {
        call!(cuLinkCreate_v2(2, options.as_mut_ptr(), values.as_mut_ptr(), &mut linker))?;
        let loaded = call!(cuLinkAddData_v2(
            linker,
            kind,
            text,
            ptx.len(),
            null(),
            0,
            null_mut(),
            null_mut()
        ))
        .and_then(|()| call!(cuLinkComplete(linker, &mut image, &mut 0)))
        .and_then(|()| call!(cuModuleLoadData(module, image)));
        sys::cuLinkDestroy(linker);
        loaded
    }
}

impl Cuda {
    /// Compiles and loads a module. `name` is for the error, which also has the compiler's log.
    pub(super) fn load_module(&self, name: &str, image: &[u8], loading: Loading) -> Result<Handle> {
        let mut image = [image, &[0]].concat();
        let mut log = vec![0u8; 16 << 10];
        let mut options =
            [JitOption::CU_JIT_ERROR_LOG_BUFFER, JitOption::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), (log.len() - 1) as *mut c_void];
        // SAFETY: the image ends in a zero, and the log is as long as its option says.
        let module = self.create(|module| unsafe {
            match loading {
                Loading::Linker => link(module, &mut image, &mut options, &mut values),
                Loading::WholeProgram => call!(cuModuleLoadDataEx(
                    module,
                    image.as_ptr().cast(),
                    2,
                    options.as_mut_ptr(),
                    values.as_mut_ptr()
                )),
            }
        });
        module.map_err(|error| {
            if let Error::OutOfMemory { .. } = error {
                return error;
            }
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            Error::ModuleLoad { module: name.into(), log: format!("{error}\n{log}") }
        })
    }

    /// Finds one of the library's kernels.
    pub(super) fn prepare(&self, kernel: &Info, module: Handle) -> Result<Handle> {
        let name = kernel.user.map_or("kernel", |(_, name)| name);
        self.function(module, name, |_| (kernel.shared_bytes)())
    }

    /// Finds a kernel, and sets its limit of dynamic shared memory to `limit(static_bytes)`.
    pub(super) fn function(
        &self,
        module: Handle,
        name: &str,
        limit: impl Fn(u32) -> u32,
    ) -> Result<Handle> {
        use sys::CUfunction_attribute::{
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES as DYNAMIC_BYTES,
            CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES as STATIC_BYTES,
        };
        let (name, mut fixed) = ([name, "\0"].concat(), 0);
        // SAFETY: the module is never unloaded, and the name ends in a zero.
        self.create(|function| unsafe {
            call!(cuModuleGetFunction(function, raw(module), name.as_ptr().cast()))?;
            call!(cuFuncGetAttribute(&mut fixed, STATIC_BYTES, *function))?;
            call!(cuFuncSetAttribute(*function, DYNAMIC_BYTES, limit(fixed as u32) as c_int))
        })
    }
}
