//! Finds and installs the pinned Rust toolchain.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use crate::{Error, run};

/// The PTX is reproducible only with one compiler.
const VERSION: &str = "1.96.0";

const RUSTUP_INSTALL: [&str; 7] = [
    "toolchain",
    "install",
    VERSION,
    "--profile=minimal",
    "--no-self-update",
    "--component",
    "rust-src",
];

/// The Rust toolchain that compiles kernels.
#[derive(Clone, Debug)]
pub struct Toolchain {
    root: PathBuf,
}

impl Toolchain {
    /// Finds the toolchain where [`Toolchain::install`] puts it.
    pub fn find() -> Result<Self, Error> {
        let mut sysroot = Command::new("rustup");
        sysroot
            .args(["run", VERSION, "rustc", "--print", "sysroot"])
            .env("RUSTUP_AUTO_INSTALL", "0");
        let from_rustup = run(&mut sysroot).ok().map(|root| PathBuf::from(root.trim()));
        let mut found = from_rustup.into_iter().chain([conda_prefix()]).map(|root| Self { root });
        found.find(Self::is_complete).ok_or_else(|| Error::MissingToolchain {
            command: format!("rustup {}", RUSTUP_INSTALL.join(" ")),
        })
    }

    /// Finds the toolchain, or installs it: with rustup, or from conda-forge with micromamba where
    /// rustup cannot download.
    pub fn install() -> Result<Self, Error> {
        Self::find().or_else(|_| {
            if let Err(rustup) = run(Command::new("rustup").args(RUSTUP_INSTALL)) {
                let mut create = Command::new("micromamba");
                create.args(["create", "--yes", "--channel", "conda-forge", "--prefix"]);
                create.arg(conda_prefix());
                create.args([format!("rust={VERSION}"), format!("rust-src={VERSION}")]);
                run(&mut create).map_err(|conda| Error::Command {
                    program: "toolchain installation".into(),
                    message: format!("{rustup}\n{conda}"),
                })?;
            }
            Self::find()
        })
    }

    fn is_complete(&self) -> bool {
        self.root.join("lib/rustlib/src/rust/library").exists()
    }

    /// Its `cargo`, free of the settings of any build that called us.
    pub(crate) fn cargo(&self) -> Command {
        let mut cargo = Command::new(self.root.join("bin/cargo"));
        for (name, _) in env::vars_os() {
            let inherited =
                ["RUSTC", "RUSTFLAGS", "CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_FEATURE_"];
            if inherited.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                cargo.env_remove(name);
            }
        }
        cargo.env_remove("LD_LIBRARY_PATH").env("CARGO_INCREMENTAL", "0");
        // Inline PTX and building `core` are unstable, and a release is easier to pin than a nightly.
        cargo.env("RUSTC", self.root.join("bin/rustc")).env("RUSTC_BOOTSTRAP", "1");
        cargo
    }
}

fn conda_prefix() -> PathBuf {
    env::home_dir().unwrap_or_default().join(format!(".cache/gpusort/rust-{VERSION}"))
}
