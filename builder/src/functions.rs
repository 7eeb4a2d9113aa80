//! Compiles the crate whose build script is running.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{Error, Functions, TARGET, Toolchain, cargo_for_gpu, ptx, run};

/// Compiles this `no_std` crate for the GPU, for the sake of its `gpusort_kernels::comparator!`,
/// `transform!` and `predicate!` lines. This is all that its build script needs:
///
/// ```no_run
/// gpusort_build::functions();
/// ```
///
/// A failure stops the build, with rustc's message or the command that installs what is missing.
///
/// # Panics
/// If it is not called from a build script.
pub fn functions() {
    let variable = |name| env::var(name).expect("Cargo sets this for a build script");
    // The script runs again within the build that it starts.
    if variable("TARGET") == TARGET {
        return;
    }
    let [manifest, out] =
        ["CARGO_MANIFEST_PATH", "OUT_DIR"].map(|name| PathBuf::from(variable(name)));
    if let Err(error) = build(&manifest, &variable("CARGO_CFG_FEATURE"), &out) {
        error.to_string().lines().for_each(|line| println!("cargo::error={line}"));
    }
}

/// Compiles the crate, and tells Cargo about the result.
fn build(manifest: &Path, features: &str, out: &Path) -> Result<(), Error> {
    let (toolchain, file) = (Toolchain::find()?, out.join("functions.ptx"));
    let Functions { ptx, layouts } = compile_functions(&toolchain, manifest, features, out)?;
    fs::write(&file, ptx)?;
    println!("cargo::rustc-env=GPUSORT_PTX={}", file.display());
    for (symbol, layout) in layouts {
        println!("cargo::rustc-env={symbol}={layout}");
    }
    for input in inputs(&toolchain, manifest, &out.join("target").join(TARGET).join("release"))? {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    Ok(())
}

/// Compiles the functions of the crate with this manifest, with intermediate files in `work`.
#[doc(hidden)]
pub fn compile_functions(
    toolchain: &Toolchain,
    manifest: &Path,
    features: &str,
    work: &Path,
) -> Result<Functions, Error> {
    let raw = work.join("raw.ptx");
    let mut cargo = cargo_for_gpu(toolchain, "rustc", &work.join("target"));
    cargo.arg("--manifest-path").arg(manifest).args([
        "--no-default-features",
        "--features",
        features,
    ]);
    // Optimising all crates as one leaves a single module, with nothing to link.
    cargo.args(["--lib", "--crate-type=staticlib"]);
    let profile = [("LTO", "fat"), ("OPT_LEVEL", "3"), ("DEBUG", "false"), ("CODEGEN_UNITS", "1")];
    cargo.envs(profile.map(|(name, value)| (format!("CARGO_PROFILE_RELEASE_{name}"), value)));
    cargo
        .args(["--", "-Zcrate-attr=feature(abi_ptx)"])
        .arg(format!("--emit=asm={}", raw.display()));
    run(&mut cargo)?;
    ptx::finish_functions(&fs::read_to_string(raw)?)
}

/// The files that the PTX depends on: every local source file, of any crate, and the locked versions.
fn inputs(toolchain: &Toolchain, manifest: &Path, artifacts: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut locate = toolchain.cargo();
    locate.args(["locate-project", "--workspace", "--message-format=plain", "--manifest-path"]);
    let lock = Path::new(run(locate.arg(manifest))?.trim()).with_extension("lock");
    let mut inputs = vec![manifest.into(), lock];
    for file in fs::read_dir(artifacts)? {
        let path = file?.path();
        if path.extension().is_some_and(|extension| extension == "d") {
            // One rule of a makefile, in which a backslash escapes a space.
            let rule = fs::read_to_string(path)?.replace("\\ ", "\0");
            inputs
                .extend(rule.split_whitespace().skip(1).map(|path| path.replace('\0', " ").into()));
        }
    }
    Ok(inputs)
}
