//! Writes the Cargo workspace whose members are the kernels' entry points.
//!
//! Each member is a library that rustc emits as assembly. Everything is inlined into it, so there
//! is nothing to link.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::{Build, ENTRY_NAME, Entry};

/// Where the PTX of `entry` is written.
pub(crate) fn output(build: &Build, entry: &Entry) -> PathBuf {
    build.work.join(&entry.module).join("out.ptx")
}

pub(crate) fn write(build: &Build, entries: &[Entry]) -> io::Result<()> {
    let (library, source) = (build.package, std::path::absolute(build.source)?);
    let members: Vec<_> = entries.iter().map(|entry| &entry.module).collect();
    let mut workspace = format!(
        r#"cargo-features = ["profile-rustflags"]

[workspace]
resolver = "3"
members = {members:?}

[profile.release]
codegen-units = 1
"#
    );
    for entry in entries {
        let (module, folder) = (&entry.module, build.work.join(&entry.module));
        workspace += &format!("package.{module}.rustflags = [\"--emit=asm={module}/out.ptx\"]\n");
        let manifest = format!(
            r#"[package]
name = "{module}"
edition = "2024"

[lib]
path = "entry.rs"

[dependencies]
{library} = {{ path = {source:?}, default-features = false }}
"#
        );
        fs::create_dir_all(&folder)?;
        write_if_changed(&folder.join("Cargo.toml"), &manifest)?;
        write_if_changed(&folder.join("entry.rs"), &entry_point(entry))?;
    }
    write_if_changed(&build.work.join("Cargo.toml"), &workspace)
}

fn entry_point(Entry { function, params, params_bytes, .. }: &Entry) -> String {
    format!(
        r#"#![no_std]
#![feature(abi_ptx)]

const _: () = assert!(size_of::<{params}>() == {params_bytes});

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn {ENTRY_NAME}(params: {params}) {{
    {function}(&params)
}}
"#
    )
}

/// Cargo rebuilds by modification time.
fn write_if_changed(path: &Path, text: &str) -> io::Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        Ok(())
    } else {
        fs::write(path, text)
    }
}
