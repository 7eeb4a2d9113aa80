//! Compiles the kernels to compressed PTX modules.

use std::collections::BTreeMap;
use std::path::Path;

use gpusort_build::{Build, Entry, Error, Toolchain};

use crate::kernel::Info;

/// Compiles `kernels`, with intermediate files in `work`. Returns each module's name and its PTX,
/// as a raw DEFLATE stream.
pub fn compile<'a>(
    toolchain: &Toolchain,
    work: &Path,
    kernels: impl IntoIterator<Item = &'a Info>,
) -> Result<BTreeMap<String, Vec<u8>>, Error> {
    let distinct: BTreeMap<_, _> = kernels.into_iter().map(|info| (info.module(), info)).collect();
    let entry = |(module, info): (String, &Info)| Entry {
        module,
        function: format!("gpusort_kernels::kernel::start::<{}>", info.name.path()),
        params: format!("<{} as gpusort_kernels::kernel::Kernel>::Params", info.name.path()),
        params_bytes: info.params_bytes,
        registers: info.registers,
    };
    let entries: Vec<_> = distinct.into_iter().map(entry).collect();

    let source = Path::new(env!("CARGO_MANIFEST_DIR"));
    let modules =
        Build { package: env!("CARGO_PKG_NAME"), source, work }.compile(toolchain, &entries)?;
    let compressed =
        modules.iter().map(|ptx| miniz_oxide::deflate::compress_to_vec(ptx.as_bytes(), 9));
    Ok(entries.into_iter().map(|entry| entry.module).zip(compressed).collect())
}
