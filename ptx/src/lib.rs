//! Compiles the kernels to PTX modules, keeps those in folders, and assembles them. It has no stable API.
//!
//! The build script of `gpusort` reaches the kernels only through this crate. As a direct build
//! dependency they would inherit the `emulator` feature, and be compiled for the CPU twice.

mod assemble;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub use assemble::{Assembler, Cubin};
use gpusort_build::{Build, Entry, Error, Toolchain};
use gpusort_kernels::kernel::Info;
use gpusort_kernels::kernel::module::{BASELINE, ModuleId};
use gpusort_kernels::{SOURCE_FOLDER, SOURCE_HASH, tuning};

/// The PTX text of some modules.
pub type Modules = BTreeMap<ModuleId, String>;

/// The shipped kernels, and under the `candidates` feature those for tuning too.
pub fn all_kernels() -> Vec<&'static Info> {
    let kernels = tuning::SHIPPED.kernels();
    #[cfg(feature = "candidates")]
    let kernels = [kernels, tuning::CANDIDATES.kernels()].concat();
    kernels
}

/// Compiles `kernels`, with intermediate files in `work`.
pub fn compile<'a>(
    toolchain: &Toolchain,
    work: &Path,
    kernels: impl IntoIterator<Item = &'a Info>,
) -> Result<Modules, Error> {
    let distinct: BTreeMap<_, _> = kernels.into_iter().map(|info| (info.module(), info)).collect();
    let entry = |(module, info): (String, &Info)| Entry {
        module,
        function: format!("gpusort_kernels::kernel::start::<{}>", info.name.path()),
        params: format!("<{} as gpusort_kernels::kernel::Kernel>::Params", info.name.path()),
        params_bytes: info.params_bytes,
        registers: info.registers,
    };
    let entries: Vec<_> = distinct.into_iter().map(entry).collect();

    let source = Path::new(SOURCE_FOLDER);
    let build = Build { package: "gpusort-kernels", source, work };
    let texts = build.compile(toolchain, &entries)?;
    let id = |entry: Entry| ModuleId { name: entry.module, capability: BASELINE };
    Ok(entries.into_iter().map(id).zip(texts).collect())
}

/// A folder of compressed modules.
pub struct Folder(pub PathBuf);

impl Folder {
    /// Holds the hash of the source that all the folder's modules were compiled from.
    const HASH_FILE: &str = "source-hash";

    /// Whether the folder holds a complete set of modules, compiled from the present source.
    pub fn is_fresh(&self) -> bool {
        fs::read_to_string(self.0.join(Self::HASH_FILE)).is_ok_and(|hash| hash == SOURCE_HASH)
    }

    /// The modules in the folder, in order.
    pub fn list(&self) -> io::Result<Vec<ModuleId>> {
        let mut ids = Vec::new();
        for file in fs::read_dir(&self.0)? {
            ids.extend(ModuleId::of_file(&file?.file_name().to_string_lossy()));
        }
        ids.sort();
        Ok(ids)
    }

    /// The path of a module's file.
    pub fn path(&self, id: &ModuleId) -> PathBuf {
        self.0.join(id.file_name())
    }

    /// The text of a module.
    pub fn read(&self, id: &ModuleId) -> io::Result<String> {
        let text = miniz_oxide::inflate::decompress_to_vec(&fs::read(self.path(id))?);
        String::from_utf8(text.map_err(|error| io::Error::other(error.to_string()))?)
            .map_err(io::Error::other)
    }

    /// Adds or replaces some modules, after which the folder is not fresh. A file whose text is
    /// unchanged keeps its bytes, whichever version of the compressor wrote them.
    pub fn update(&self, modules: &Modules) -> io::Result<()> {
        fs::create_dir_all(&self.0)?;
        fs::write(self.0.join(Self::HASH_FILE), "")?;
        for (id, text) in modules {
            if !self.read(id).is_ok_and(|old| old == *text) {
                fs::write(
                    self.path(id),
                    miniz_oxide::deflate::compress_to_vec(text.as_bytes(), 9),
                )?;
            }
        }
        Ok(())
    }

    /// Makes `modules` the folder's only modules, and marks it fresh.
    pub fn replace(&self, modules: &Modules) -> io::Result<()> {
        self.update(modules)?;
        for file in fs::read_dir(&self.0)? {
            let name = file?.file_name().to_string_lossy().into_owned();
            let is_wanted = ModuleId::of_file(&name).is_some_and(|id| modules.contains_key(&id));
            if name.ends_with(".deflate") && !is_wanted {
                fs::remove_file(self.0.join(name))?;
            }
        }
        fs::write(self.0.join(Self::HASH_FILE), SOURCE_HASH)
    }
}
