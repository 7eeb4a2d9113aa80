//! Embeds the PTX modules, and under the `assemble` feature their cubins too.
//!
//! A released crate embeds the shipped ones. While those are stale, a release build compiles the
//! kernels from source. A debug build then embeds none, so that `cargo check` and the tests on the
//! emulator stay quick. A build with `GPUSORT_MODULES` set embeds none either: see `src/ptx.rs`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use gpusort_ptx::{Assembler, Cubin, Folder, all_kernels, compile};

const ARCHITECTURES: &str = "GPUSORT_ARCHITECTURES";

fn main() {
    println!("cargo::rerun-if-changed=ptx");
    println!("cargo::rerun-if-env-changed=GPUSORT_MODULES");
    if let Err(error) = embed() {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

fn embed() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let row = |name: &str, capability: u32, path: &Path| {
        format!("({name:?}, {capability}, include_bytes!({path:?})),\n")
    };
    let (mut modules, mut cubins) = (String::new(), String::new());
    if let Some(folder) = choose_modules(&out)? {
        for id in folder.list()? {
            modules += &row(&id.name, id.capability, &folder.path(&id));
        }
        if cfg!(feature = "assemble") {
            for Cubin { id, path } in assemble(&folder, &out)? {
                // The crate must still compile if the cache is deleted.
                let copy = out.join(id.file_name());
                fs::copy(path, &copy)?;
                cubins += &row(&id.name, id.capability, &copy);
            }
        }
    }
    fs::write(out.join("modules.rs"), format!("&[\n{modules}]"))?;
    Ok(fs::write(out.join("cubins.rs"), format!("&[\n{cubins}]"))?)
}

/// A folder in `target`, which builds with different features share with each other and `cargo xtask`.
fn shared_folder(out: &Path, name: &str) -> PathBuf {
    // `OUT_DIR` is `target/PROFILE/build/PACKAGE/out`.
    out.ancestors().nth(4).unwrap_or(out).join(name)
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
    let (folder, work) = (Folder(out.join("ptx")), shared_folder(out, "ptx"));
    folder.replace(&compile(&gpusort_build::Toolchain::find()?, &work, all_kernels())?)?;
    Ok(folder)
}

/// Assembles for the architectures that the user names, which is an error without `ptxas`. If the
/// variable is not set, it assembles for every generation, provided that `ptxas` is there.
fn assemble(folder: &Folder, out: &Path) -> Result<Vec<Cubin>, Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed={ARCHITECTURES}");
    let named = env::var_os(ARCHITECTURES);
    if named.as_ref().is_some_and(|list| list.is_empty()) {
        return Ok(Vec::new());
    }
    let assembler = match Assembler::find() {
        Err(error) if named.is_none() => {
            println!("cargo::warning=the driver will compile the kernels at run time: {error}");
            return Ok(Vec::new());
        }
        found => found?,
    };
    let capabilities = match named {
        Some(list) => assembler.parse(&list.to_string_lossy())?,
        None => assembler.generations(),
    };
    let (cache, threads) = (shared_folder(out, "cubins"), env::var("NUM_JOBS")?.parse()?);
    Ok(assembler.assemble(folder, &capabilities, &cache, threads)?)
}
