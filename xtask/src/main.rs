//! Maintenance commands, run as `cargo xtask`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Parser;
use gpusort_build::Toolchain;
use gpusort_kernels::SOURCE_HASH;
use gpusort_kernels::kernel::compile::compile;
use gpusort_kernels::tuning::SHIPPED;
use rayon::prelude::*;

/// Each module's name, and its compressed PTX.
type Modules = BTreeMap<String, Vec<u8>>;

#[derive(Parser)]
enum Task {
    /// Regenerate the shipped PTX, installing the kernel toolchain if need be.
    Ptx {
        /// Change nothing, and fail unless the shipped PTX is what the source compiles to.
        #[arg(long)]
        check: bool,
        /// For a quick trial, regenerate only modules whose names contain one of these.
        #[arg(conflicts_with = "check")]
        only: Vec<String>,
    },
    /// Assemble the shipped PTX with `ptxas`, into `target/sass`, and report registers and spills.
    Assemble {
        /// The architectures.
        #[arg(long, value_delimiter = ',', default_value = "sm_90")]
        arch: Vec<String>,
        /// Assemble only modules whose names contain one of these.
        only: Vec<String>,
    },
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Ptx { check: true, .. } => check(),
        Task::Ptx { only, .. } => regenerate(&only),
        Task::Assemble { arch, only } => assemble(&arch, &only),
    }
}

fn in_root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

fn module_path(name: &str) -> PathBuf {
    in_root(&format!("host/ptx/{name}.deflate"))
}

fn is_chosen(name: &str, only: &[String]) -> bool {
    only.is_empty() || only.iter().any(|part| name.contains(part))
}

fn fresh(only: &[String]) -> Result<Modules> {
    let kernels = SHIPPED.kernels().into_iter().filter(|info| is_chosen(&info.module(), only));
    Ok(compile(&Toolchain::install()?, &in_root("target/ptx"), kernels)?)
}

fn shipped(only: &[String]) -> Result<Modules> {
    let mut modules = Modules::new();
    for file in fs::read_dir(in_root("host/ptx"))? {
        let file = file?.file_name().to_string_lossy().into_owned();
        if let Some(name) = file.strip_suffix(".deflate").filter(|name| is_chosen(name, only)) {
            modules.insert(name.into(), fs::read(module_path(name))?);
        }
    }
    Ok(modules)
}

fn inflate(module: &[u8]) -> Result<Vec<u8>> {
    miniz_oxide::inflate::decompress_to_vec(module).map_err(|error| anyhow!("{error}"))
}

fn regenerate(only: &[String]) -> Result<()> {
    let modules = fresh(only)?;
    shipped(only)?.keys().try_for_each(|name| fs::remove_file(module_path(name)))?;
    modules.iter().try_for_each(|(name, module)| fs::write(module_path(name), module))?;
    fs::write(in_root("host/ptx/source-hash"), SOURCE_HASH)?;
    let bytes: usize = modules.values().map(Vec::len).sum();
    println!("wrote {} modules, {} KiB", modules.len(), bytes >> 10);
    Ok(())
}

fn check() -> Result<()> {
    let (fresh, shipped) = (fresh(&[])?, shipped(&[])?);
    for name in fresh.keys().chain(shipped.keys()) {
        let text = |modules: &Modules| modules.get(name).map(|module| inflate(module)).transpose();
        ensure!(text(&fresh)? == text(&shipped)?, "{name} is stale: run `cargo xtask ptx`");
    }
    println!("all {} modules match the source", fresh.len());
    Ok(())
}

fn assemble(architectures: &[String], only: &[String]) -> Result<()> {
    let folder = in_root("target/sass");
    fs::create_dir_all(&folder)?;
    shipped(only)?.par_iter().try_for_each(|(name, module)| {
        let source = folder.join(format!("{name}.ptx"));
        fs::write(&source, inflate(module)?)?;
        for arch in architectures {
            let mut ptxas = Command::new("ptxas");
            ptxas
                .args(["-v", "--compile-only", "-arch", arch, "-o"])
                .arg(folder.join(format!("{name}.{arch}.cubin")));
            let output =
                ptxas.arg(&source).output().context("running `ptxas` from the CUDA toolkit")?;
            let report = String::from_utf8_lossy(&output.stderr);
            ensure!(output.status.success(), "{name} does not assemble for {arch}:\n{report}");
            let figure =
                |unit| report.split_once(unit).and_then(|(before, _)| before.rsplit(' ').next());
            let [registers, stack] =
                [" registers", " bytes stack"].map(|unit| figure(unit).unwrap_or("?"));
            println!("{name:60} {arch:6} {registers:>3} registers {stack:>4} bytes of stack");
        }
        Ok(())
    })
}
