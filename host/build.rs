//! Embeds the PTX modules.
//!
//! A released crate embeds the shipped ones. While those are stale, a release build compiles the
//! kernels from source. A debug build then embeds none, so that `cargo check` and the tests on the
//! emulator stay quick. A build with `GPUSORT_MODULES` set embeds none either: see `src/ptx.rs`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use gpusort_ptx::{Folder, all_kernels, compile};

fn main() {
    println!("cargo::rerun-if-changed=ptx");
    println!("cargo::rerun-if-env-changed=GPUSORT_MODULES");
    if let Err(error) = embed() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn embed() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut rows = String::new();
    if let Some(folder) = choose_modules(&out)? {
        for id in folder.list()? {
            let (name, capability, path) = (&id.name, id.capability, folder.path(&id));
            rows += &format!("({name:?}, {capability}, include_bytes!({path:?})),\n");
        }
    }
    Ok(fs::write(out.join("modules.rs"), format!("&[\n{rows}]"))?)
}

fn choose_modules(out: &Path) -> Result<Option<Folder>, Box<dyn Error>> {
    let shipped = Folder(PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("ptx"));
    let must_rebuild = cfg!(feature = "rebuild-ptx");
    if env::var_os("GPUSORT_MODULES").is_some() {
        Ok(None)
    } else if shipped.is_fresh() && !must_rebuild {
        Ok(Some(shipped))
    } else if must_rebuild || env::var("PROFILE")? == "release" {
        compile_from_source(out).map(Some)
    } else {
        println!(
            "cargo::warning=the shipped PTX is stale, so only a release build has GPU kernels"
        );
        Ok(None)
    }
}

fn compile_from_source(out: &Path) -> Result<Folder, Box<dyn Error>> {
    // `OUT_DIR` is `target/PROFILE/build/PACKAGE/out`. Builds with different features, and
    // `cargo xtask`, share their work in `target/ptx`.
    let work = out.ancestors().nth(4).unwrap_or(out).join("ptx");
    let folder = Folder(out.join("ptx"));
    folder.replace(&compile(&gpusort_build::Toolchain::find()?, &work, all_kernels())?)?;
    Ok(folder)
}
