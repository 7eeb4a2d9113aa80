//! Embeds the PTX modules: the shipped ones, or under `rebuild-ptx` freshly compiled ones.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    println!("cargo::rerun-if-changed=ptx");
    if let Err(error) = embed() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn embed() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut rows = Vec::new();
    for file in fs::read_dir(modules(&out)?)? {
        let path = file?.path();
        if let Some(name) =
            path.file_name().and_then(|name| name.to_str()?.strip_suffix(".deflate"))
        {
            rows.push(format!("({name:?}, include_bytes!({path:?})),\n"));
        }
    }
    rows.sort();
    Ok(fs::write(out.join("modules.rs"), format!("&[\n{}]", rows.concat()))?)
}

#[cfg(not(feature = "rebuild-ptx"))]
fn modules(out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    let folder = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("ptx");
    if fs::read_to_string(folder.join("source-hash"))? != gpusort_kernels::SOURCE_HASH {
        println!("cargo::warning=the shipped PTX is stale: run `cargo xtask ptx`");
        return Ok(out.into());
    }
    Ok(folder)
}

#[cfg(feature = "rebuild-ptx")]
fn modules(out: &Path) -> Result<PathBuf, Box<dyn Error>> {
    use gpusort_kernels::kernel::compile::compile;
    use gpusort_kernels::tuning;

    let folder = out.join("ptx");
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir(&folder)?;
    let kernels = tuning::SHIPPED.kernels();
    #[cfg(feature = "tune")]
    let kernels = [kernels, tuning::CANDIDATES.kernels()].concat();
    let toolchain = gpusort_build::Toolchain::find()?;
    for (name, module) in compile(&toolchain, &out.join("work"), kernels)? {
        fs::write(folder.join(format!("{name}.deflate")), module)?;
    }
    Ok(folder)
}
