//! Finds or builds the shared libraries that wrap CUB and FlashInfer.
//!
//! A library's file name has a hash of its source, so a stale one is never found, and is rebuilt.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

const TOP_K_SOURCE: &str = include_str!("../../peers/top_k.cu");

/// Where a copy of CUB comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CubSource {
    /// The CUDA toolkit that `nvcc` belongs to.
    Toolkit,
    /// A release of CCCL, which is newer.
    Cccl,
}

/// The command-line options that say where the peers are.
#[derive(clap::Args)]
pub struct PeerOptions {
    /// The folder of compiled peers. `nvcc` builds any that is missing or stale.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/peers"))]
    peers: PathBuf,
    /// The include folder of the newest CCCL, such as `cuda/cccl/headers/include` in the PyPI wheel
    /// `cuda-cccl`. It is needed only to build that peer.
    #[arg(long)]
    cccl: Option<PathBuf>,
    /// The folder `flashinfer/data/include` of the PyPI wheel `flashinfer-python`. It is needed only
    /// to build the peers for top-k.
    #[arg(long)]
    flashinfer: Option<PathBuf>,
    /// The architecture to build peers for, such as `sm_90`.
    #[arg(long, default_value = "native")]
    peer_arch: String,
}

impl PeerOptions {
    /// The path of an up-to-date library of CUB's sorts, which this builds if there is none.
    pub fn library(&self, source: CubSource) -> Result<PathBuf> {
        self.library_of("cub", include_str!("../../peers/cub.cu"), source)
    }

    /// The same for any `code`, whose libraries have names that start with `stem`.
    pub(super) fn library_of(&self, stem: &str, code: &str, source: CubSource) -> Result<PathBuf> {
        let suffix = format!("-{:08x}.so", crc32fast::hash(code.as_bytes()));
        let (name, include) = match (source, &self.cccl) {
            (CubSource::Toolkit, _) => (format!("{stem}-toolkit{suffix}"), None),
            (CubSource::Cccl, Some(include)) => {
                (format!("{stem}-cccl-{}{suffix}", cub_version(include)?), Some(include.as_path()))
            }
            (CubSource::Cccl, None) => (self.newest_built(&suffix)?, None),
        };
        let path = std::path::absolute(self.peers.join(name))?;
        if !path.exists() {
            self.build(&path, code, include.as_slice(), &[])?;
        }
        Ok(path)
    }

    /// Like [`library`](Self::library), for the top-k of the newest CUB and of FlashInfer.
    pub fn top_k_library(&self) -> Result<PathBuf> {
        let name = format!("top-k-{:08x}.so", crc32fast::hash(TOP_K_SOURCE.as_bytes()));
        let path = std::path::absolute(self.peers.join(name))?;
        if !path.exists() {
            let includes = self.cccl.as_deref().zip(self.flashinfer.as_deref()).context(
                "the peers for top-k are missing or stale: pass `--cccl DIR` and `--flashinfer DIR`",
            )?;
            let flags = ["-std=c++17", "--expt-relaxed-constexpr", "-DFLASHINFER_ENABLE_BF16"];
            self.build(&path, TOP_K_SOURCE, &[includes.0, includes.1], &flags)?;
        }
        Ok(path)
    }

    fn newest_built(&self, suffix: &str) -> Result<String> {
        let files = fs::read_dir(&self.peers).into_iter().flatten().flatten();
        let names = files.filter_map(|file| file.file_name().into_string().ok());
        names.filter(|name| name.contains("-cccl-") && name.ends_with(suffix)).max().context(
            "the peer with the newest CUB is missing or stale: pass `--cccl DIR`, or `--toolkit-cub`",
        )
    }

    fn build(&self, library: &Path, code: &str, includes: &[&Path], flags: &[&str]) -> Result<()> {
        eprintln!("compiling a peer to {}", library.display());
        let (source, unfinished) = (library.with_extension("cu"), library.with_extension("part"));
        fs::create_dir_all(&self.peers)?;
        fs::write(&source, code)?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args([
            "-O3",
            "-arch",
            &self.peer_arch,
            "-shared",
            "-Xcompiler",
            "-fPIC",
            "-Xlinker",
            "-s",
        ]);
        for include in includes {
            nvcc.arg("-I").arg(include);
        }
        let status = nvcc.args(flags).arg("-o").arg(&unfinished).arg(&source).status();
        ensure!(status.context("running `nvcc` from the CUDA toolkit")?.success(), "nvcc failed");
        fs::remove_file(source)?;
        Ok(fs::rename(unfinished, library)?)
    }
}

/// The `CUB_VERSION` of the headers in `include`.
fn cub_version(include: &Path) -> Result<u32> {
    let path = include.join("cub/version.cuh");
    let header =
        fs::read_to_string(&path).with_context(|| format!("reading {}", path.display()))?;
    let version =
        |line: &str| line.strip_prefix("#define CUB_VERSION ")?.split(' ').next()?.parse().ok();
    header.lines().find_map(version).with_context(|| format!("{} has no version", path.display()))
}
