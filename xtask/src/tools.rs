//! Paths in the workspace, and running the CUDA toolkit's programs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn in_root(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(path)
}

/// Writes PTX to `target/sass/NAME.ptx`, and returns that path.
pub fn write_source(name: &str, ptx: &str) -> Result<PathBuf> {
    let folder = in_root("target/sass");
    fs::create_dir_all(&folder)?;
    let path = folder.join(format!("{name}.ptx"));
    fs::write(&path, ptx)?;
    Ok(path)
}

/// Runs a command that must succeed. Returns its standard output, followed by its standard error.
pub fn run(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("running {command:?}"))?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(output.status.success(), "{command:?} failed:\n{text}");
    Ok(text)
}
