//! What the build tools and the host agree on about PTX modules: their files, and how they load.

/// The oldest supported compute capability, as ten times its major number plus its minor number.
/// Every kernel has a module for it, which the driver can compile for any newer card.
pub const BASELINE: u32 = 75;

/// Identifies a PTX module. Its file holds the text as a raw DEFLATE stream.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ModuleId {
    /// See [`Name::module`](super::Name::module).
    pub name: String,
    /// The oldest compute capability that can run it.
    pub capability: u32,
}

impl ModuleId {
    /// The name of the module's file.
    pub fn file_name(&self) -> String {
        format!("{}.sm_{}.deflate", self.name, self.capability)
    }

    /// The module that a file of this name holds, if it holds one.
    pub fn of_file(file_name: &str) -> Option<Self> {
        let (name, capability) = file_name.strip_suffix(".deflate")?.rsplit_once(".sm_")?;
        Some(Self { name: name.into(), capability: capability.parse().ok()? })
    }
}

/// How the driver turns PTX into machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loading {
    /// `cuModuleLoadDataEx`, which is like plain `ptxas`. It compiles one module at a time.
    WholeProgram,
    /// The driver's linker, which is like `ptxas -c`. It compiles on many threads at once.
    Linker,
}

impl Loading {
    /// How the library's own kernels load on a card of this compute capability.
    ///
    /// Before Hopper, each shuffle or vote that the assembler cannot prove convergent gets a slow
    /// path that calls a helper function. In the linker's relocatable code that is a full ABI call,
    /// around which a whole tile is spilled. From Hopper on there are no such calls.
    pub fn for_capability(capability: u32) -> Self {
        if capability >= 90 { Self::Linker } else { Self::WholeProgram }
    }
}

/// The first line of a trial module, which is one that is compiled for a developer and not shipped.
pub mod stamp {
    use crate::SOURCE_HASH;
    use crate::kernel::Info;

    /// The start of the line. A module that differs here cannot be launched as `kernel`.
    pub fn interface(kernel: &Info) -> String {
        let (params, shared) = (kernel.params_bytes, (kernel.shared_bytes)());
        format!("// {params} bytes of parameters, {shared} of shared memory,")
    }

    /// The whole line, which also identifies the source.
    pub fn line(kernel: &Info) -> String {
        format!("{} source {SOURCE_HASH}\n", interface(kernel))
    }
}
